package web

import (
	"fmt"
	"math"
	"slices"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/standard"
	"github.com/assaybench/assay/web/internal/chart"
	"github.com/assaybench/assay/web/internal/format"
)

const maxReleaseCells = 5

// A releaseHistory follows the speed of a few cells from one version of an engine to the next.
type releaseHistory struct {
	Cells []listedRow // this setup's
	Rows  []releaseRow
	Plot  chart.Plot
}

type releaseRow struct {
	Version, Link, Compare string
	This                   bool
	Speeds                 []releaseSpeed
}

type releaseSpeed struct {
	Row    *listedRow // nil if the release has no record like this setup's
	Change string     // from the last release that has one
}

// newReleaseHistory is nil for a setup with no relatives.
func newReleaseHistory(setup string, own []listedRow, releases []api.Release) *releaseHistory {
	if len(releases) < 2 {
		return nil
	}
	byCell := make([]map[string]listedRow, len(releases))
	for i, release := range releases {
		byCell[i] = map[string]listedRow{}
		for _, r := range slices.Backward(rowsOf(release.Records)) { // so that the newest stays
			if key := comparableCell(r); key != "" {
				byCell[i][key] = r
			}
		}
	}
	h := &releaseHistory{Cells: sharedCells(own, byCell)}
	h.Plot.X.Label, h.Plot.Y.Label = "Engine version", quantities[standard.Decode].axis
	for _, release := range releases {
		row := releaseRow{Version: word(release.Version), This: release.Setup == setup}
		if !row.This && len(release.Records) > 0 {
			row.Link = listedRow{&release.Records[0]}.SetupLink()
			row.Compare = compareSetups(release.Records[0].SubmittedBy, release.Setup, setup)
		}
		h.Rows, h.Plot.X.Names = append(h.Rows, row), append(h.Plot.X.Names, format.Clip(row.Version, 10))
	}
	for style, cell := range h.Cells {
		series := chart.Series{Style: style, Joined: true}
		var last float64
		for i := range releases {
			var speed releaseSpeed
			if r, ok := byCell[i][comparableCell(cell)]; ok {
				point := pointOf(r, standard.Decode)
				point.X, point.Y = float64(i), r.Figures[standard.Decode].Value
				series.Points, speed.Row = append(series.Points, point), &r
				if !point.Hollow {
					speed.Change, last = percentChange(last, point.Y), point.Y
				}
			}
			h.Rows[i].Speeds = append(h.Rows[i].Speeds, speed)
		}
		h.Plot.Series = append(h.Plot.Series, series)
	}
	return h
}

// comparableCell is the same for one workload whose speed was had in one way, and "" if there is no speed.
func comparableCell(r listedRow) string {
	l, known := likenessOf(r, standard.Decode)
	if !known {
		return ""
	}
	return fmt.Sprintf("%s %q %v %d %q %q", l.Key, r.Experiment.Cell, r.sizes(), records.OrZero(r.OutputTokens), r.Cache, r.Document)
}

// sharedCells picks from the cells that another release has too, evenly from the lightest to the heaviest.
func sharedCells(own []listedRow, byCell []map[string]listedRow) (picked []listedRow) {
	shared := slices.DeleteFunc(slices.Clone(own), func(r listedRow) bool {
		key := comparableCell(r)
		return !slices.ContainsFunc(byCell, func(cells map[string]listedRow) bool {
			other, ok := cells[key]
			return ok && other.Setup != r.Setup
		})
	})
	if len(shared) <= maxReleaseCells {
		return shared
	}
	for i := range maxReleaseCells {
		picked = append(picked, shared[i*(len(shared)-1)/(maxReleaseCells-1)])
	}
	return picked
}

func percentChange(from, to float64) string {
	percent := (to/from - 1) * 100
	if from <= 0 || math.Abs(percent) > 1e6 {
		return ""
	}
	return fmt.Sprintf("%+.1f%%", percent)
}
