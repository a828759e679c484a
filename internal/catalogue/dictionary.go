package catalogue

import "strings"

// A dictionary is a column whose terms are numbered. Number 0 is the empty term.
type dictionary struct {
	held    []uint32 // by row, its term's number
	terms   []term
	rows    []posting // by number
	numbers map[string]uint32
	holders map[string][]uint32 // by key, the terms that have it
}

func newDictionary() dictionary {
	return dictionary{terms: []term{nil}, rows: []posting{nil}, numbers: map[string]uint32{"": 0}, holders: map[string][]uint32{}}
}

func (d *dictionary) at(r row) term { return d.terms[d.held[r]] }

func (d *dictionary) put(r row, t term) {
	if int(r) < len(d.held) {
		d.rows[d.held[r]].remove(r)
	}
	n := d.number(t)
	d.rows[n].add(r)
	put(&d.held, r, n)
}

func (d *dictionary) number(t term) uint32 {
	var whole strings.Builder
	for _, value := range t {
		whole.WriteString(value.Key + "\x00" + value.Label + "\x00")
	}
	n, known := d.numbers[whole.String()]
	if !known {
		n = uint32(len(d.terms))
		d.terms, d.rows, d.numbers[whole.String()] = append(d.terms, t), append(d.rows, nil), n
		for _, value := range t {
			d.holders[value.Key] = append(d.holders[value.Key], n)
		}
	}
	return n
}
