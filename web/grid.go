package web

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/standard"
	"github.com/assaybench/assay/web/internal/format"
)

// A setup that would take more than these is shown only as a list.
const (
	maxGrids       = 8
	maxGridColumns = 16
	maxGridRows    = 64
)

// shades is how many depths of colour the stylesheet has for a tile's speed.
const shades = 5

// A grid is the cells of one suite and cache state: users down, prompt lengths across.
type grid struct {
	Title, Meaning string
	Columns        []string
	Rows           []gridRow
}

type gridRow struct {
	Label  string
	Places [][]tile // none where nothing was planned, and several where cells differ in another way
}

type tile struct {
	Badge badge
	Shade int
	Name  string // of its cell, if that shares a place
	Why   string // in the record's words
	Row   *listedRow
}

var cacheMeanings = map[string]string{
	records.Cold: "every prompt is read afresh",
	records.Warm: "each person's document is already in the cache",
}

// A gridLoad is a row's place: a rate of arrivals or a number of users, or else its cell's name.
type gridLoad struct {
	arrivals
	users int
}

func loadOf(c api.GridCell) gridLoad {
	l := gridLoad{arrivalsOf(c.Suite, c.Cell), records.OrZero(c.Users)}
	if l == (gridLoad{}) {
		l.pattern = cmp.Or(format.Clip(c.Cell, maxWord), "Unstated")
	}
	return l
}

func (l gridLoad) compare(o gridLoad) int {
	return cmp.Or(cmp.Compare(l.rate, o.rate), cmp.Compare(l.pattern, o.pattern), cmp.Compare(l.users, o.users))
}

func (l gridLoad) String() string {
	return join(", ", l.arrivals.String(), amount(l.users, "user", "users"))
}

// newGrids gives the grids of a suite the same rows and columns, so that cold lines up with warm.
func newGrids(cells []api.GridCell) (grids []grid) {
	type sheet struct{ suite, document, cache string }
	bySheet, bySuite := map[sheet][]api.GridCell{}, map[string][]api.GridCell{}
	var sheets []sheet
	for _, c := range cells {
		s := sheet{c.Suite, c.Document, c.Cache}
		if bySheet[s] == nil {
			sheets = append(sheets, s)
		}
		bySheet[s], bySuite[c.Suite] = append(bySheet[s], c), append(bySuite[c.Suite], c)
	}
	if len(sheets) > maxGrids {
		return nil
	}
	slices.SortFunc(sheets, func(a, b sheet) int {
		return cmp.Or(cmp.Compare(a.suite, b.suite), cmp.Compare(a.document, b.document), cmp.Compare(a.cache, b.cache))
	})
	for _, s := range sheets {
		g, fits := newGrid(bySheet[s], bySuite[s.suite])
		if !fits {
			return nil
		}
		g.Title, g.Meaning = "Cache unstated", cacheMeanings[s.cache]
		if s.cache != "" {
			g.Title = capital(word(s.cache)) + " cache"
		}
		if s.document == records.Shared {
			g.Title += ", one shared document"
		}
		if len(bySuite) > 1 {
			g.Title += " · " + word(s.suite) + " suite"
		}
		grids = append(grids, g)
	}
	return grids
}

func newGrid(cells, suite []api.GridCell) (g grid, fits bool) {
	var loads []gridLoad
	var contexts []int
	fastest := map[string]float64{} // by likeness, since a shade is a comparison
	for _, c := range suite {
		loads, contexts = append(loads, loadOf(c)), append(contexts, lengthOf(c))
		if key, speed := speedOf(c); key != "" {
			fastest[key] = max(fastest[key], speed)
		}
	}
	slices.SortFunc(loads, gridLoad.compare)
	slices.Sort(contexts)
	if loads, contexts = slices.Compact(loads), slices.Compact(contexts); len(loads) > maxGridRows || len(contexts) > maxGridColumns {
		return g, false
	}
	for _, context := range contexts {
		label := format.Count(context, "token", "tokens")
		if context == unknownLength {
			label = "Length unstated"
		}
		g.Columns = append(g.Columns, label)
	}
	for _, load := range loads {
		g.Rows = append(g.Rows, gridRow{load.String(), make([][]tile, len(contexts))})
	}
	for _, c := range cells {
		t := newTile(c)
		if key, speed := speedOf(c); key != "" && len(fastest) == 1 {
			t.Shade = int(math.Ceil(speed / fastest[key] * shades))
		}
		place := &g.Rows[slices.Index(loads, loadOf(c))].Places[slices.Index(contexts, lengthOf(c))]
		*place = append(*place, t)
	}
	return g, true
}

// unknownLength is not zero, which is the length of a test of decoding alone.
const unknownLength = -1

func lengthOf(c api.GridCell) int { return *cmp.Or(c.Context, new(unknownLength)) }

// speedOf is a cell's speed and its likeness, or "" if it has none to be relied on.
func speedOf(c api.GridCell) (key string, speed float64) {
	if c.Record == nil {
		return "", 0
	}
	r := listedRow{c.Record}
	l, known := likenessOf(r, standard.Decode)
	if speed = r.Figures[standard.Decode].Value; !known || !r.sound(standard.Decode) || speed <= 0 {
		return "", 0
	}
	return l.Key, speed
}

func newTile(c api.GridCell) tile {
	t := tile{Name: c.Cell, Why: c.Reason}
	if c.Record == nil {
		t.Badge = badge{"missing", "Missing", "no result"}
		return t
	}
	t.Row = &listedRow{c.Record}
	switch t.Badge = t.Row.Badge(); {
	case c.Inferred:
		t.Badge = badge{"inferred", "Not run", join(" ", limitLabel(c.Limit), lesserLoad(c.LimitedBy))}
	case t.Badge.Class == "failed":
		t.Badge.Why = faultIn(c.Reason)
	}
	return t
}

// lesserLoad reads "at 16 × 4,000" for a cell's name that begins 16x4000.
func lesserLoad(cell string) string {
	var users, context int
	if _, err := fmt.Sscanf(cell, "%dx%d", &users, &context); err != nil {
		return "at a lighter load"
	}
	return fmt.Sprintf("at %s\u00a0×\u00a0%s", whole(users), whole(context))
}

// faultIn puts a failed cell's reason into a few words.
func faultIn(reason string) string {
	for part := range strings.FieldsFuncSeq(reason, func(r rune) bool { return strings.ContainsRune(" :;,.()", r) }) {
		if words, ok := faults[part]; ok {
			return strings.ToLower(words)
		}
	}
	return format.Clip(reason, 2*maxWord)
}
