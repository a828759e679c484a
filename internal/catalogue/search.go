package catalogue

import (
	"bytes"
	"iter"
	"slices"
	"strings"
)

// A lexicon has the rows of each word in the records' texts, and of each pair of bytes in their ids.
// Records share most of their words, so a search reads far fewer of them than there are records.
type lexicon map[string]*posting

// A span is where a folded id is in [Catalogue.idText].
type span struct{ from, to int }

func (c *Catalogue) id(r row) []byte { return c.idText[c.ids[r].from:c.ids[r].to] }

func (c *Catalogue) putID(r row, id string) {
	if int(r) >= len(c.ids) || string(c.id(r)) != id {
		put(&c.ids, r, span{len(c.idText), len(c.idText) + len(id)})
		c.idText = append(c.idText, id...)
	}
}

// pairs yields each two bytes in a row of a text, or all of a shorter one.
func pairs(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range max(len(text)-1, 1) {
			if !yield(text[i:min(i+2, len(text))]) {
				return
			}
		}
	}
}

// postingsOf yields the lexicon's postings that a row belongs in, and starts any that it lacks.
func (c *Catalogue) postingsOf(r row) iter.Seq[*posting] {
	return func(yield func(*posting) bool) {
		for _, keys := range []iter.Seq[string]{strings.FieldsSeq(c.text(r, setupText)), strings.FieldsSeq(c.text(r, cellText)), pairs(string(c.id(r)))} {
			for key := range keys {
				if c.lexicon[key] == nil {
					c.lexicon[key] = new(posting)
				}
				if !yield(c.lexicon[key]) {
					return
				}
			}
		}
	}
}

// search keeps the rows whose texts or id contain a word. Having no space in it, it must lie within one of the texts' words.
func (c *Catalogue) search(m mask, word string) {
	found := c.maskOf()
	for key, rows := range c.lexicon {
		if strings.Contains(key, word) {
			found.include(*rows)
		}
	}
	if wanted := []byte(word); len(word) > 2 {
		for r := range c.all.newest(c.withPairs(m, word)) {
			if bytes.Contains(c.id(r), wanted) {
				found.add(r)
			}
		}
	}
	m.and(found)
}

// withPairs gives the rows of a mask whose ids may contain a word, since they have its pairs.
func (c *Catalogue) withPairs(m mask, word string) mask {
	m = slices.Clone(m)
	for pair := range pairs(word) {
		rows := c.lexicon[pair]
		if rows == nil {
			clear(m)
			break
		}
		m.keep(*rows)
	}
	return m
}
