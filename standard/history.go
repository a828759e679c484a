package standard

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/assaybench/assay/records"
)

// descriptive are the fields of a measured record that name things, and from which no figure follows.
// Records that correct them are published, so the list can only grow.
func descriptive(r *records.Record) map[string]**string {
	return map[string]**string{
		"engine.name":              &r.Engine.Name,
		"engine.recipe":            &r.Engine.Recipe,
		"engine.version":           &r.Engine.Version,
		"licence_class":            &r.LicenceClass,
		"model.publisher_repo":     &r.Model.PublisherRepo,
		"model.publisher_revision": &r.Model.PublisherRevision,
		"model.variant":            &r.Model.Variant,
		"model.weights_dtype":      &r.Model.WeightsDtype,
		"model.weights_format":     &r.Model.WeightsFormat,
		"reproduce.driver":         &r.Reproduce.Driver,
		"reproduce.os":             &r.Reproduce.OS,
		"system.driver":            &r.System.Driver,
		"system.hardware":          &r.System.Hardware,
		"system.os":                &r.System.OS,
	}
}

// Correctable lists the fields of a measured record that a correction may change. Each is text or null.
func Correctable() []string { return slices.Sorted(maps.Keys(descriptive(new(records.Record)))) }

func notCorrectable(pointer, field string) error {
	return records.Invalidf(pointer, "%.100s of a measured record cannot be corrected; measure the cell again or withdraw it, or correct one of %s",
		field, strings.Join(Correctable(), ", "))
}

func isMeasured(r *records.Record) bool {
	return protocolSuite(records.OrZero(r.Methodology.ProtocolSHA256)) != ""
}

// applyHistory finishes a derived record: its corrections in order, then its history and the id that follows.
func applyHistory(r *records.Record, history records.History) error {
	if len(history.Corrections)+len(history.Supersedes) == 0 {
		return nil
	}
	if n := len(history.Supersedes); n > records.MaxTargets || n != 1 && len(history.Corrections) > 0 {
		return records.Invalidf("/history/supersedes", "names %d records; a correction names one, and a new measurement up to %d", n, records.MaxTargets)
	}
	corrections, err := history.ParseCorrections()
	if err != nil {
		return err
	}
	fields := descriptive(r)
	for i, c := range corrections {
		var was, now *string
		at := fmt.Sprintf("/history/corrections/%d", i)
		field, ok := fields[c.Field]
		switch {
		case !ok:
			return notCorrectable(at+"/field", c.Field)
		case json.Unmarshal(c.Was, &was) != nil || (was == nil) != (*field == nil) || records.OrZero(was) != records.OrZero(*field):
			truth, _ := json.Marshal(*field)
			return records.Invalidf(at+"/was", "is %.200s, but %s was %.200s", string(c.Was), c.Field, truth)
		case json.Unmarshal(c.Now, &now) != nil || now != nil && strings.TrimSpace(*now) == "":
			return records.Invalidf(at+"/now", "is %.200s; %s takes text, or null for unknown", string(c.Now), c.Field)
		}
		*field = now
	}
	r.History = history
	r.ID, err = r.ContentID()
	return err
}

// Correct is [records.Correct] within the standard's rules. It needs no evidence.
// The corrected record is submitted with its predecessor's artifacts.
func Correct(predecessor []byte, reference string, changes []records.Change, reason string, date time.Time) ([]byte, error) {
	r, err := records.Parse(predecessor)
	if err != nil {
		return nil, err
	}
	for _, change := range changes {
		if isMeasured(r) && descriptive(r)[change.Field] == nil {
			return nil, notCorrectable("", change.Field)
		}
	}
	return records.Correct(predecessor, reference, changes, reason, date)
}

// Corrects reports whether a record that has passed [Check] is a correction, given its file and those
// that it replaces on a server. One that lists new corrections and breaks their rules is a [records.Invalid].
// The predecessors are of no account if the record lists no corrections.
func (c *Checked) Corrects(data []byte, predecessors [][]byte) (bool, error) {
	carried := func(predecessor []byte) bool { return records.SameCorrections(predecessor, data) }
	switch {
	case len(c.Record.History.Corrections) == 0:
		return false, nil
	case !isMeasured(c.Record) && (len(predecessors) == 0 || !statesChange(c.Record.History.Corrections) || slices.ContainsFunc(predecessors, carried)):
		return false, nil // another harness's account of its own past
	case len(predecessors) != 1:
		return false, records.Invalidf("/history/supersedes", "names %d record files, and a correction has one predecessor; name it by its SHA-256", len(predecessors))
	}
	before, err := records.Parse(predecessors[0])
	if err != nil {
		return false, err
	}
	if isMeasured(before) != isMeasured(c.Record) {
		return false, notCorrectable("/methodology/protocol_sha256", "the protocol")
	}
	err = records.CheckCorrection(predecessors[0], data)
	return err == nil, err
}

// statesChange reports whether the latest of some corrections says what a field was or is now, and so can be checked.
func statesChange(corrections []any) bool {
	members, _ := corrections[len(corrections)-1].(map[string]any)
	_, was := members["was"]
	_, now := members["now"]
	return was || now
}

// Declared lists the fields of a measured or imported record that are its publisher's word and were not
// detected or in the file: those typed for the run or the import, and those corrected since.
func (c *Checked) Declared() []string {
	var fields []string
	switch {
	case isMeasured(c.Record):
		fields = slices.Clone(records.OrZero(c.Evidence).Setup.Declared)
	case c.Record.SourceDigest() != "":
		fields = c.Record.DeclaredOnImport()
	default:
		return nil
	}
	corrections, _ := c.Record.History.ParseCorrections() // another harness's have forms of their own
	for _, correction := range corrections {
		fields = append(fields, correction.Field)
	}
	slices.Sort(fields)
	return slices.Compact(fields)
}
