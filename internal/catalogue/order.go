package catalogue

import (
	"cmp"
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Newest is the [Query.Sort] that "" stands for.
const Newest = "-published"

// A position is where a record stands in one order. It depends on no other record,
// so paging from one neither skips nor repeats while records arrive.
type position struct {
	ranking string  // "" is none, and comes last
	value   float64 // NaN is unknown, and comes last
	place   int64
}

// An order is a [Query.Sort].
type order struct {
	measure    measure
	descending bool
}

func orderOf(sort string) order {
	name, descending := strings.CutPrefix(sort, "-")
	if m := slices.Index(measureNames, name); m >= 0 {
		return order{measure(m), descending}
	}
	return order{publishedMeasure, true}
}

func (o order) String() string {
	if o.descending {
		return "-" + measureNames[o.measure]
	}
	return measureNames[o.measure]
}

// A tier is rows that are ordered by their values alone: those of one ranking, or else all.
type tier struct {
	ranking string
	rows    posting
	values  []float64 // by row; nil where all have the same, so that the rows are already in order
	value   float64   // that one
}

// tiers gives an order's tiers, the first first.
func (c *Catalogue) tiers(o order) (all []tier) {
	values := c.measures[o.measure]
	switch {
	case o.measure == publishedMeasure:
		return []tier{{rows: c.all}} // a copy that its author takes over gets a later time, and keeps its place
	case o.measure >= figureCount:
		return []tier{{rows: c.all, values: values}}
	}
	d := &c.rankings[o.measure]
	for n := 1; n < len(d.terms); n++ {
		all = append(all, tier{ranking: d.terms[n].first(), rows: d.rows[n], values: values})
	}
	slices.SortFunc(all, func(a, b tier) int { return strings.Compare(a.ranking, b.ranking) })
	return append(all, tier{rows: d.rows[0], value: math.NaN()}) // or the unlike and the doubted would be ranked after all
}

func (t *tier) position(r row) position {
	if t.values == nil {
		return position{t.ranking, t.value, int64(r)}
	}
	return position{t.ranking, t.values[r], int64(r)}
}

// compare puts the newest first among equals.
func (o order) compare(a, b position) int {
	if a.ranking != b.ranking {
		return cmp.Or(lastIf(a.ranking == "", b.ranking == ""), strings.Compare(a.ranking, b.ranking))
	}
	byValue, byPlace := cmp.Compare(a.value, b.value), cmp.Compare(b.place, a.place)
	if o.descending {
		byValue = -byValue
	} else if o.measure == publishedMeasure {
		byPlace = -byPlace
	}
	return cmp.Or(lastIf(math.IsNaN(a.value), math.IsNaN(b.value)), byValue, byPlace)
}

// trails is the quick part of compare: whether a record is sure to follow another of its tier, by their values.
func (o order) trails(value, other float64, newer bool) bool {
	if o.descending {
		value, other = -value, -other
	}
	return value > other || !newer && (value == other || math.IsNaN(value))
}

func lastIf(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

// A Cursor is the end of a page. Its zero value comes before the first.
type Cursor struct {
	set bool
	position
}

// cursor is the bare place in the default order, and otherwise "sort~ranking~value~place".
func (o order) cursor(p position) string {
	place := strconv.FormatInt(p.place, 10)
	if o.String() == Newest {
		return place
	}
	value := strings.Replace(strconv.FormatFloat(p.value, 'g', -1, 64), "+", "", 1) // so that nothing needs escaping in a URL
	return strings.Join([]string{o.String(), p.ranking, value, place}, "~")
}

var cursorForm = regexp.MustCompile(`^(?:([a-z-]+)~([a-z0-9-]*)~([^~]+)~)?\+?(\d+)$`)

// ParseCursor reads the Next of a page that had the same sort.
func ParseCursor(text, sort string) (Cursor, error) {
	parts := cursorForm.FindStringSubmatch(text)
	if parts == nil {
		return Cursor{}, errCursor
	}
	value, valueErr := strconv.ParseFloat(cmp.Or(parts[3], "0"), 64)
	place, placeErr := strconv.ParseInt(parts[4], 10, 64)
	if valueErr != nil || placeErr != nil || cmp.Or(parts[1], Newest) != orderOf(sort).String() {
		return Cursor{}, errCursor
	}
	return Cursor{true, position{parts[2], value, place}}, nil
}

var errCursor = errors.New(`the "next" of an earlier page with the same sort`)
