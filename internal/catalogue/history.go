package catalogue

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/records/ledger"
)

// A setup's history is cut to these sizes.
const (
	maxReleases       = 12
	maxReleaseRecords = 100
)

// history finds the setups that differ from one in nothing that a row shows but their engine's version.
// Their records are those with its suite, protocol and level of evidence, so that the figures can be set side by side.
func (c *Catalogue) history(ctx context.Context, s api.Setup) ([]api.Release, error) {
	n := s.Latest.Names
	if n.Model.Key == "" || n.Engine.Key == "" || n.Hardware.Key == "" {
		return nil, nil
	}
	type release struct {
		api.Release
		places []int64
	}
	like := (&Entry{Listed: s.Latest}).terms()
	bySetup := map[string]*release{}
	for k := range c.matches(Query{Filters: map[string]string{filters[state]: ledger.Current, filters[submitter]: s.Publisher, filters[model]: n.Model.Key}}) {
		id, version := c.text(k, setup), c.text(k, engineVersion)
		differs := func(of column) bool { return c.text(k, of) != like[of].first() }
		if id == "" || version == "" || slices.ContainsFunc([]column{engine, hardware, quantisation, suite, protocol, evidence}, differs) {
			continue
		}
		if bySetup[id] == nil && (len(bySetup) < maxReleases || id == s.ID) {
			bySetup[id] = &release{Release: api.Release{Version: version, Setup: id}}
		}
		if r := bySetup[id]; r != nil && len(r.places) < maxReleaseRecords {
			r.places = append(r.places, int64(k))
		}
	}

	var history []api.Release
	for _, r := range slices.SortedFunc(maps.Values(bySetup), func(a, b *release) int {
		return cmp.Or(compareVersions(a.Version, b.Version), cmp.Compare(a.places[0], b.places[0]))
	}) {
		var err error
		if r.Records, err = c.Listed(ctx, r.places); err != nil {
			return nil, err
		}
		history = append(history, r.Release)
	}
	return history, nil
}

var (
	digits = regexp.MustCompile(`\d+`)
	commit = regexp.MustCompile(`\bg?[0-9a-f]{7,}\b`)
)

// compareVersions orders versions by the numbers in them, so that 0.9 comes before 0.10, and b999 before b1000.
func compareVersions(a, b string) int {
	return slices.CompareFunc(numbersOf(a), numbersOf(b), func(a, b string) int {
		return compareNumerals(strings.TrimLeft(a, "0"), strings.TrimLeft(b, "0"))
	})
}

// numbersOf leaves out a commit's hash, whose digits say nothing of its age.
func numbersOf(version string) []string {
	return digits.FindAllString(commit.ReplaceAllStringFunc(version, func(word string) string {
		if strings.ContainsAny(word, "abcdefg") {
			return ""
		}
		return word
	}), -1)
}

// compareNumerals orders whole numbers of any length that have no leading zeros.
func compareNumerals(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) }
