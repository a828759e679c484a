package catalogue

import "slices"

// A shortlist keeps the first few of the items that it is offered, in memory for twice as many.
type shortlist[T any] struct {
	limit   int // 0 is none
	compare func(a, b T) int

	items []T
	more  bool // some have been dropped
}

func (s *shortlist[T]) offer(item T) {
	if s.more && s.compare(item, *s.last()) > 0 {
		return
	}
	if s.items = append(s.items, item); len(s.items) == 2*s.limit {
		s.sorted()
	}
}

// last is an item that no later one can be kept after. There is one once there are more.
func (s *shortlist[T]) last() *T { return &s.items[s.limit-1] }

// sorted drops the items beyond its limit, and gives the rest.
func (s *shortlist[T]) sorted() []T {
	if slices.SortFunc(s.items, s.compare); s.limit > 0 && len(s.items) > s.limit {
		s.items, s.more = s.items[:s.limit], true
	}
	return s.items
}
