package catalogue

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/standard"
	"github.com/assaybench/assay/standard/names"
)

// A column is one thing that records are told apart by.
type column int

const (
	model column = iota
	engine
	hardware
	quantisation
	publisher
	suite
	protocol
	users
	contextTokens
	cache
	document
	cellStatus
	evidence
	state
	powerBasis
	finding

	setup
	experiment
	submitter
	key

	series // the cells that a capacity question weighs together
	engineVersion
	setupText
	cellText

	columnCount
	facetCount = setup // those before it have few enough values to count by
)

// filters names the columns that a query can select by.
var filters = [...]string{
	model: "model", engine: "engine", hardware: "hardware", quantisation: "quantisation", publisher: "publisher",
	suite: "suite", protocol: "protocol", users: "users", contextTokens: "context", cache: "cache", document: "document",
	cellStatus: "cell_status", evidence: "evidence", state: "state", powerBasis: "power_basis", finding: "finding",
	setup: "setup", experiment: "experiment", submitter: "submitted_by", key: "key",
}

// Filters lists the keys of [Query.Filters].
func Filters() []string { return slices.Clone(filters[:]) }

var nameKinds = map[column]names.Kind{model: names.Model, engine: names.Engine, hardware: names.Hardware, quantisation: names.Quantisation}

// A term is what one record has in one column: no value, one, or for publishers and findings several.
type term []names.Name

func plain(values ...string) (t term) {
	for _, value := range values {
		t = t.with(names.Name{Key: value, Label: value})
	}
	return t
}

func people(spellings ...string) (t term) {
	for _, name := range spellings {
		t = t.with(names.Name{Key: api.Fold(name), Label: name})
	}
	return t
}

func number(n *int) term {
	if n == nil {
		return nil
	}
	return plain(strconv.Itoa(*n))
}

func (t term) with(value names.Name) term {
	if value.Key == "" || slices.ContainsFunc(t, func(held names.Name) bool { return held.Key == value.Key }) {
		return t
	}
	return append(t, value)
}

// first is the term's first key, or "".
func (t term) first() string {
	if len(t) == 0 {
		return ""
	}
	return t[0].Key
}

// terms gives each column of an entry that has its names.
func (e *Entry) terms() [columnCount]term {
	searched := func(texts ...string) term { return term{{Key: api.Fold(strings.Join(texts, " "))}} }
	n := e.Names
	return [columnCount]term{
		model: term{}.with(n.Model), engine: term{}.with(n.Engine), hardware: term{}.with(n.Hardware), quantisation: term{}.with(n.Quantisation),
		publisher: people(e.SubmittedBy, e.Publisher), submitter: people(e.SubmittedBy), key: plain(e.KeyDigest),
		suite: plain(e.Suite), users: number(e.Users), contextTokens: number(e.Context), cache: plain(e.Cache), document: plain(e.Document),
		cellStatus: plain(e.CellStatus), evidence: plain(e.Evidence), state: plain(e.State),
		powerBasis: plain(e.Figures[standard.Energy].Basis), finding: plain(codes(e.Findings)...), setup: plain(e.Setup), experiment: plain(e.Experiment.ID),
		engineVersion: plain(e.Version), series: plain(e.series()),

		protocol: term{}.with(names.Name{Key: cmp.Or(e.Protocol, e.Revision), Label: e.Revision}),

		setupText: searched(e.Model, e.Quantisation, e.Engine, e.Version, e.Hardware, e.Publisher, e.SubmittedBy, e.Suite,
			n.Model.Label, n.Engine.Label, n.Hardware.Label, e.Experiment.Title, e.Experiment.Arm),
		cellText: searched(e.cellName()),
	}
}

// codes has each finding's code once.
func codes(findings []standard.Finding) (all []string) {
	for _, f := range findings {
		all = insert(all, &f.Code)
	}
	return all
}

// A measure is a number that records are ordered and bounded by. The figures come first.
type measure int

const (
	figureCount measure = 6

	usersMeasure = figureCount + iota - 1
	contextMeasure
	publishedMeasure // these two are in microseconds, which a float64 holds exactly until the year 2255
	measuredMeasure
	measureCount
)

var figures = [figureCount]standard.Figure(standard.Figures())

var measureNames = func() (all []string) {
	for _, figure := range figures {
		all = append(all, string(figure))
	}
	return append(all, "users", "context", "published", "measured")
}()

func (e *Entry) measures() (m [measureCount]float64) {
	for i := range m {
		m[i] = math.NaN()
	}
	for i, figure := range figures {
		if v, known := e.Figures[figure]; known {
			m[i] = v.Value
		}
	}
	if e.Users != nil {
		m[usersMeasure] = float64(*e.Users)
	}
	if e.Context != nil {
		m[contextMeasure] = float64(*e.Context)
	}
	m[publishedMeasure] = Instant(e.PublishedAt)
	if !e.Measured.IsZero() {
		m[measuredMeasure] = Instant(e.Measured)
	}
	return m
}

// Instant is a time as a bound of a [Query].
func Instant(t time.Time) float64 { return float64(t.UnixMicro()) }
