package catalogue

import (
	"cmp"
	"iter"
	"math/bits"
	"slices"
)

// A row is a record's place, and so its index in every column. Most of a log is records, so few rows are empty.
type row int64

// blockRows are selected and counted at once, as the bits of a word.
const blockRows = 64

func (r row) block() (at int, bit uint64) { return int(r / blockRows), 1 << (r % blockRows) }

// put lengthens a column by whole blocks.
func put[T any](column *[]T, r row, value T) {
	if at, _ := r.block(); int(r) >= len(*column) {
		*column = append(*column, make([]T, (at+1)*blockRows-len(*column))...)
	}
	(*column)[r] = value
}

// A posting is the rows that have something in common, in order. It has no block where it never had a row, so a
// column's postings together are no longer than the column, and far shorter since like records are published together.
type posting []block

type block struct {
	at   int
	rows uint64
}

func (p posting) find(at int) (i int, found bool) {
	if last := len(p) - 1; last >= 0 && p[last].at == at { // as for most new records
		return last, true
	}
	return slices.BinarySearchFunc(p, at, func(b block, at int) int { return cmp.Compare(b.at, at) })
}

func (p *posting) add(r row) {
	at, bit := r.block()
	i, found := p.find(at)
	if !found {
		*p = slices.Insert(*p, i, block{at: at})
	}
	(*p)[i].rows |= bit
}

func (p posting) remove(r row) {
	at, bit := r.block()
	if i, found := p.find(at); found {
		p[i].rows &^= bit
	}
}

func (p posting) has(r row) bool {
	at, bit := r.block()
	i, found := p.find(at)
	return found && p[i].rows&bit != 0
}

// count is how many of its rows are in a mask.
func (p posting) count(m mask) (n int) {
	for _, b := range p {
		n += bits.OnesCount64(b.rows & m[b.at])
	}
	return n
}

// newest yields those of its rows that are in a mask, the last first.
func (p posting) newest(m mask) iter.Seq[row] {
	return func(yield func(row) bool) {
		for _, b := range slices.Backward(p) {
			for left := b.rows & m[b.at]; left != 0; {
				i := bits.Len64(left) - 1
				if left &^= 1 << i; !yield(row(b.at*blockRows + i)) {
					return
				}
			}
		}
	}
}

// oldest yields those of its rows that are in a mask, in order.
func (p posting) oldest(m mask) iter.Seq[row] {
	return func(yield func(row) bool) {
		for _, b := range p {
			for left := b.rows & m[b.at]; left != 0; left &= left - 1 {
				if !yield(row(b.at*blockRows + bits.TrailingZeros64(left))) {
					return
				}
			}
		}
	}
}

// A mask is the rows that a query has selected, with a word for every block. It is good while the catalogue is locked.
type mask []uint64

// maskOf has the rows of any of some postings.
func (c *Catalogue) maskOf(postings ...posting) mask {
	m := make(mask, len(c.ids)/blockRows)
	for _, p := range postings {
		m.include(p)
	}
	return m
}

func (m mask) include(p posting) {
	for _, b := range p {
		m[b.at] |= b.rows
	}
}

func (m mask) add(r row) {
	at, bit := r.block()
	m[at] |= bit
}

// and keeps the rows that another has too, and returns m.
func (m mask) and(other mask) mask {
	for at, rows := range other {
		m[at] &= rows
	}
	return m
}

// keep leaves the rows that a posting has too.
func (m mask) keep(p posting) {
	next := 0
	for _, b := range p {
		if next < b.at {
			clear(m[next:b.at])
		}
		m[b.at] &= b.rows
		next = b.at + 1
	}
	clear(m[next:])
}

func (m mask) empty() bool {
	return !slices.ContainsFunc(m, func(rows uint64) bool { return rows != 0 })
}

// bound keeps the rows whose value is from least to most, which NaN never is.
func (m mask) bound(values []float64, least, most float64) {
	for at, rows := range m {
		if rows == 0 {
			continue
		}
		var within uint64
		for i, value := range (*[blockRows]float64)(values[at*blockRows:]) {
			within |= (bit(value >= least) & bit(value <= most)) << i
		}
		m[at] &= within
	}
}

// bit compiles to no branch, which the processor would guess wrong for every other row.
func bit(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}
