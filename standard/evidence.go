package standard

import (
	"errors"
	"fmt"

	"github.com/assaybench/assay/records"
)

// Evidence is a cell's artifacts, parsed. [Load] reads that of a finished cell;
// the agent builds one up with [Evidence.Append].
type Evidence struct {
	Root     string // the digest of Outcome
	Outcome  records.Outcome
	Plan     records.Plan
	Setup    records.Setup
	Attempts []Attempt
	Limit    *Evidence // for a cell that was not run, that of the cell which ruled it out

	// Outside the capacity suite:
	Setups []records.Setup // of each of the plan's arms; Setup is this cell's
	Cited  []*Evidence     // the cells that this one is judged against; what they cite in turn is not loaded
}

// Reached lists this cell and those whose evidence goes with it: the one that ruled it out, or those that it cites.
func (e *Evidence) Reached() []*Evidence {
	switch {
	case e == nil:
		return nil
	case e.Limit != nil:
		return []*Evidence{e, e.Limit}
	}
	return append([]*Evidence{e}, e.Cited...)
}

// RunSetup is the digest of the setup that an announcement of the cell's run names: with arms, the first one's.
// The plan names the others.
func (e *Evidence) RunSetup() string {
	if e.inSuite() {
		return e.Plan.Arms[0].SetupSHA256
	}
	return e.Outcome.SetupSHA256
}

// An Attempt is a trace, the settings that it ran with, and what it shows.
type Attempt struct {
	Trace    *records.Trace
	Settings records.Settings
	Verdict
}

const rootField = "/adaptive_cell/cell_outcome_sha256"

// Load reads everything that a root reaches, and checks that it tells one story that the protocol
// allows. It returns the artifacts that it read. Bad or missing evidence is a [records.Invalid]
// that points at the record's field; any other error is the source's own.
func Load(root string, source records.Source) (*Evidence, records.Artifacts, error) {
	l := loader{source, records.Artifacts{}}
	e, err := l.cell(root, false)
	if err != nil {
		return nil, l.read, err
	}
	return e, l.read, nil
}

type loader struct {
	source records.Source
	read   records.Artifacts
}

// A place is where a record names an artifact, and what people call it.
type place struct{ field, name string }

func tracePlace(attempt int) place {
	return place{fmt.Sprintf("/adaptive_cell/attempts/%d/sha256", attempt), "trace"}
}

func (l loader) bytes(at place, digest string) ([]byte, error) {
	if data, ok := l.read[digest]; ok {
		return data, nil
	}
	data, err := l.source(digest)
	switch {
	case errors.Is(err, records.ErrNoArtifact):
		return nil, records.Invalidf(at.field, "its %s (artifact %s) is missing; a measured record needs the artifacts of its run folder", at.name, digest)
	case err != nil:
		return nil, err
	case records.Digest(data) != digest:
		return nil, records.Invalidf(at.field, "its %s (artifact %s) has been altered; restore it from the original run folder", at.name, digest)
	}
	l.read[digest] = data
	return data, nil
}

func (l loader) parse(at place, digest string, into records.Artifact) error {
	data, err := l.bytes(at, digest)
	if err != nil {
		return err
	}
	return at.invalid(digest, records.ParseArtifact(data, into))
}

func (at place) invalid(digest string, err error) error {
	if err == nil {
		return nil
	}
	return records.Invalidf(at.field, "its %s (artifact %s) is not valid: %v", at.name, digest, err)
}

// cell loads an outcome. cited is true for the one that an inferred cell refers to.
func (l loader) cell(root string, cited bool) (*Evidence, error) {
	e, at := &Evidence{Root: root}, place{rootField, "outcome"}
	if cited {
		at = place{"/adaptive_cell/limit_reference", "limiting cell's outcome"}
	}
	if err := l.parse(at, root, &e.Outcome); err != nil {
		return nil, err
	}
	if err := l.context(e, at); err != nil {
		return nil, err
	}
	if e.inSuite() {
		if cited {
			return nil, at.invalid(root, errors.New("that cell is of another suite"))
		}
		return e, l.suiteCell(e, at)
	}
	if limit := e.Outcome.LimitOutcomeSHA256; limit != "" {
		if cited {
			return nil, at.invalid(root, errors.New("that cell was not run either"))
		}
		var err error
		if e.Limit, err = l.cell(limit, true); err != nil {
			return nil, err
		}
		if err := e.validateLimit(); err != nil {
			return nil, at.invalid(root, err)
		}
	}
	for i, digest := range e.Outcome.TraceSHA256 {
		traceAt := tracePlace(i)
		if cited {
			traceAt = place{at.field, "limiting cell's trace"}
		}
		if err := l.attempt(e, traceAt, digest); err != nil {
			return nil, err
		}
	}
	if step, more := e.Next(); more {
		return nil, at.invalid(root, fmt.Errorf("it stops where the protocol calls for a %s attempt", step.Role))
	}
	return e, nil
}

// context loads what a cell shares with the rest of its run.
func (l loader) context(e *Evidence, at place) error {
	o := &e.Outcome
	suite := protocolSuite(o.ProtocolSHA256)
	if suite == "" {
		return unknownProtocol(o.ProtocolSHA256)
	}
	if _, err := l.bytes(place{"/methodology/protocol_sha256", "protocol"}, o.ProtocolSHA256); err != nil {
		return err
	}
	if _, err := l.bytes(place{"/reproduce/fixture_sha256", "fixture"}, fixtureDigest()); err != nil {
		return err
	}
	if err := l.parse(place{at.field, "plan"}, o.PlanSHA256, &e.Plan); err != nil {
		return err
	}
	if err := e.validateSuite(suite); err != nil {
		return at.invalid(e.Root, err)
	}
	if !inPlan(e.Plan, o.Cell) {
		return at.invalid(e.Root, fmt.Errorf("its plan has no cell %s", o.Cell.ID()))
	}
	return l.parse(place{"/setup_id", "setup"}, o.SetupSHA256, &e.Setup)
}

func (l loader) attempt(e *Evidence, at place, digest string) error {
	var trace records.Trace
	if err := l.parse(at, digest, &trace); err != nil {
		return err
	}
	var variant records.Variant
	if err := l.parse(place{at.field, "variant"}, trace.VariantSHA256, &variant); err != nil {
		return err
	}
	validate := e.validateAttempt
	if e.inSuite() {
		validate = e.validateTurn
	}
	if err := validate(&trace, variant.Settings); err != nil {
		return at.invalid(digest, err)
	}
	e.Append(&trace, variant.Settings)
	return nil
}

func unknownProtocol(digest string) error {
	return records.Invalidf("/methodology/protocol_sha256", "this version of Assay does not know the protocol %q; upgrade it", digest)
}
