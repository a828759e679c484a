package standard

import (
	"math/big"
	"slices"

	"github.com/assaybench/assay/records"
)

const millijoulesPerKWh = 3_600_000_000

// A metered is one meter over a window that its readings cover.
type metered struct {
	*records.Meter
	records.Window
	lo, hi int // the readings at or before the start, and at or after the end
}

// over reports false unless the readings bracket the window without a hole.
// Energy is measured or absent, and reaching across a hole would be an estimate.
func over(meter *records.Meter, window records.Window) (metered, bool) {
	lo, exact := slices.BinarySearch(meter.AtMicros, window.FromMicros)
	if !exact {
		lo--
	}
	hi, _ := slices.BinarySearch(meter.AtMicros, window.ToMicros)
	if window.ToMicros <= window.FromMicros || lo < 0 || hi == len(meter.AtMicros) {
		return metered{}, false
	}
	for i := lo; i < hi; i++ {
		if meter.AtMicros[i+1]-meter.AtMicros[i] > maxReadingGapMicros {
			return metered{}, false
		}
	}
	return metered{meter, window, lo, hi}, true
}

// energyWindow runs from release to the last token, a failed request's included: the machine paid for it.
func energyWindow(sample *records.Sample) records.Window {
	window := records.Window{FromMicros: sample.ReleaseMicros}
	for _, r := range sample.Requests {
		if n := len(r.TokenMicros); n > 0 {
			window.ToMicros = max(window.ToMicros, r.TokenMicros[n-1])
		}
	}
	return window
}

// meters lists a trace's meters that gave two readings or more, widest boundary first.
func meters(trace *records.Trace) []*records.Meter {
	var ordered []*records.Meter
	for _, boundary := range boundaries {
		if i := slices.IndexFunc(trace.Meters, func(m records.Meter) bool { return m.Boundary == boundary && len(m.AtMicros) > 1 }); i >= 0 {
			ordered = append(ordered, &trace.Meters[i])
		}
	}
	return ordered
}

// valueAt interpolates a series at a time between readings i and i+1.
func (m metered) valueAt(series []int64, i int, at int64) *big.Rat {
	return between(count(series[i]), count(series[i+1]), big.NewRat(at-m.AtMicros[i], m.AtMicros[i+1]-m.AtMicros[i]))
}

// counted is the counter's rise in millijoules. Over a short window a counter can stand still,
// which says nothing.
func (m metered) counted() *big.Rat {
	if len(m.Millijoules) == 0 {
		return nil
	}
	rise := m.valueAt(m.Millijoules, m.hi-1, m.ToMicros)
	return positive(rise.Sub(rise, m.valueAt(m.Millijoules, m.lo, m.FromMicros)))
}

// integrated is the trapezoid integral of power, in millijoules.
func (m metered) integrated() *big.Rat {
	if len(m.Milliwatts) == 0 {
		return nil
	}
	sum := new(big.Rat)
	for i := m.lo; i < m.hi; i++ {
		from, to := max(m.AtMicros[i], m.FromMicros), min(m.AtMicros[i+1], m.ToMicros)
		area := new(big.Rat).Add(m.valueAt(m.Milliwatts, i, from), m.valueAt(m.Milliwatts, i, to))
		sum.Add(sum, area.Mul(area, big.NewRat(to-from, 2e6)))
	}
	return positive(sum)
}

func (m metered) kWh() *big.Rat {
	millijoules := m.counted()
	if millijoules == nil {
		millijoules = m.integrated()
	}
	return ratio(millijoules, count(int64(millijoulesPerKWh)))
}

func (m metered) inside(i int) bool {
	return m.AtMicros[i] >= m.FromMicros && m.AtMicros[i] <= m.ToMicros
}

func (m metered) medianWatts() *big.Rat {
	var watts []fraction
	for i := m.lo; i <= m.hi; i++ {
		switch {
		case !m.inside(i):
		case len(m.Milliwatts) > 0:
			watts = append(watts, fraction{m.Milliwatts[i], 1000})
		case i < m.hi && m.inside(i+1):
			watts = append(watts, fraction{(m.Millijoules[i+1] - m.Millijoules[i]) * 1000, m.AtMicros[i+1] - m.AtMicros[i]})
		}
	}
	return positive(quantile(watts, 50))
}

// updates counts the readings inside the window that differ from the one before,
// since a sensor polled faster than it refreshes repeats itself.
func (m metered) updates() int {
	changed := func(series []int64, i int) bool { return len(series) > 0 && series[i] != series[i-1] }
	n := 0
	for i := m.lo + 1; i <= m.hi; i++ {
		if m.inside(i) && (changed(m.Millijoules, i) || changed(m.Milliwatts, i)) {
			n++
		}
	}
	return n
}

// at is the sample's readings at a boundary, if they cover it.
func (w timedWave) at(boundary string) (metered, bool) {
	for _, meter := range meters(w.trace) {
		if meter.Boundary == boundary {
			return over(meter, energyWindow(w.Sample))
		}
	}
	return metered{}, false
}

// meterAll is each sample's readings at the widest boundary that gives the energy of all of them, or nil.
func meterAll(timed []timedWave) []metered {
	for _, boundary := range boundaries {
		var all []metered
		for _, w := range timed {
			if m, covered := w.at(boundary); covered && m.kWh() != nil {
				all = append(all, m)
			}
		}
		if len(all) == len(timed) {
			return all
		}
	}
	return nil
}
