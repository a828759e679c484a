// Package logstate is a [ledger.State] in a scratch file. It also keeps the entries, and where each thing happened.
package logstate

import (
	"iter"
	"slices"

	"github.com/assaybench/assay/client/internal/scratch"
	"github.com/assaybench/assay/records/ledger"
)

// A State is what follows from a log's entries, from the first on. What it returns are copies.
type State struct {
	size int64
	last ledger.Entry

	// Each int64 is an entry's index.
	entries    scratch.Table[ledger.Entry]
	keys       scratch.Table[Key]
	records    scratch.Table[history] // by file
	ids        scratch.Groups[int64]  // by id and file, the first to give it that id
	outcomes   scratch.Table[string]  // the latest file of each root
	takedowns  scratch.Table[int64]
	carried    scratch.Table[int64] // the first to list each artifact
	statements scratch.Table[bool]
	touched    scratch.Table[int64] // the last about each key, record file or removed file
}

// A Key is an enrolled key, with the index of its enrolment.
type Key struct {
	ledger.Key
	Index int64
}

// A history is the entries about one submission of a record file. Zero is none, since a log begins with a key.
type history struct {
	Published  int64
	Successor  string   `json:",omitzero"`
	Superseded int64    `json:",omitzero"`
	Withdrawn  int64    `json:",omitzero"`
	Earlier    *history `json:",omitzero"` // a third party's
}

// New returns the state of an empty log.
func New(f *scratch.File) *State {
	return &State{
		entries: scratch.New[ledger.Entry](f), keys: scratch.New[Key](f), records: scratch.New[history](f),
		ids: scratch.NewGroups[int64](f), outcomes: scratch.New[string](f), takedowns: scratch.New[int64](f),
		carried: scratch.New[int64](f), statements: scratch.New[bool](f), touched: scratch.New[int64](f),
	}
}

// Apply adds the next entry, as [ledger.State.Apply] does.
func (s *State) Apply(e ledger.Entry) error {
	hasFile := func(digest string) bool { return s.records.Has(digest) || s.carried.Has(digest) }
	if err := s.view(e).CheckAt(e, ledger.Place{Index: s.size, Last: s.last, HasFile: hasFile, HasStatement: s.statements.Has}); err != nil {
		return err
	}
	switch e.Kind {
	case ledger.KindEnrol:
		s.keys.Put(e.Subject, Key{ledger.Key{Digest: e.Subject, Publisher: e.Publisher, EnrolledAt: e.Time}, s.size})
	case ledger.KindRevoke:
		k := s.keys.At(e.Subject)
		if k.CompromisedAt = e.CompromisedAt; k.RevokedAt.IsZero() {
			k.RevokedAt = e.Time
		}
		s.keys.Put(e.Subject, k)
	case ledger.KindRecord:
		s.addRecord(e)
	case ledger.KindWithdraw:
		h := s.records.At(e.Subject)
		h.Withdrawn = s.size
		s.records.Put(e.Subject, h)
	case ledger.KindTakedown:
		s.takedowns.Put(e.Subject, s.size)
	}
	if e.Statement != "" {
		s.statements.Put(e.Statement, true)
	}
	if e.Kind != ledger.KindAnnounce {
		s.touched.Put(e.Subject, s.size)
	}
	s.entries.Put(scratch.Number(s.size), e)
	s.size, s.last = s.size+1, e
	return nil
}

// view is as much of the state as an entry mentions.
func (s *State) view(e ledger.Entry) *ledger.View {
	v := &ledger.NewState().View
	for _, digest := range []string{e.Key, e.Subject} {
		if k, enrolled := s.keys.Get(digest); enrolled {
			v.Keys[digest] = &k.Key
		}
	}
	v.Outcomes[e.Outcome] = s.outcomes.At(e.Outcome)
	for _, digest := range append([]string{e.Subject, v.Outcomes[e.Outcome]}, e.Supersedes...) {
		v.Records[digest] = s.Record(digest)
	}
	for _, digest := range append(e.Files(), e.Subject) {
		if index, removed := s.takedowns.Get(digest); removed {
			v.Takedowns[digest] = s.Entry(index)
		}
	}
	return v
}

func (s *State) addRecord(e ledger.Entry) {
	h := history{Published: s.size}
	if earlier, held := s.records.Get(e.Subject); held {
		h.Earlier = &earlier
	}
	s.records.Put(e.Subject, h)
	if files := s.ids.Of(e.ID); !files.Has(e.Subject) {
		files.Put(e.Subject, s.size)
	}
	if e.Outcome != "" {
		s.outcomes.Put(e.Outcome, e.Subject)
	}
	for _, digest := range e.Supersedes {
		h := s.records.At(digest)
		h.Successor, h.Superseded = e.Subject, s.size
		s.records.Put(digest, h)
		s.touched.Put(digest, s.size)
	}
	for _, digest := range e.Files() {
		if !s.carried.Has(digest) {
			s.carried.Put(digest, s.size)
		}
	}
}

// Size is the number of entries applied.
func (s *State) Size() int64 { return s.size }

// Entry returns the entry at an index, which is zero outside the log.
func (s *State) Entry(index int64) ledger.Entry { return s.entries.At(scratch.Number(index)) }

// Key returns an enrolled key.
func (s *State) Key(digest string) (k Key, enrolled bool) { return s.keys.Get(digest) }

// Keys yields the enrolled keys, by digest.
func (s *State) Keys() iter.Seq2[string, Key] { return s.keys.All() }

// Doubted reports whether an entry is from after the stated compromise of the key that made it.
func (s *State) Doubted(e ledger.Entry) bool { return s.keys.At(e.Key).Doubted(e.Time) }

// Record returns a record by its file, or nil.
func (s *State) Record(digest string) *ledger.Record { return s.recordBefore(s.size, digest) }

// Records yields every record, by its file.
func (s *State) Records() iter.Seq[*ledger.Record] {
	return func(yield func(*ledger.Record) bool) {
		for digest := range s.records.All() {
			if !yield(s.Record(digest)) {
				return
			}
		}
	}
}

func (s *State) recordBefore(index int64, digest string) *ledger.Record {
	h, held := s.records.Get(digest)
	if h.Published >= index && h.Earlier != nil {
		h = *h.Earlier
	}
	if !held || h.Published >= index {
		return nil
	}
	r := &ledger.Record{Entry: s.Entry(h.Published), Index: h.Published, Withdrawn: h.Withdrawn > 0 && h.Withdrawn < index}
	if h.Superseded < index {
		r.Successor = h.Successor
	}
	return r
}

// NamedBefore is [ledger.State.Named] as it was before an entry, in no set order.
func (s *State) NamedBefore(index int64, reference string) []*ledger.Record {
	var named []*ledger.Record
	if r := s.recordBefore(index, reference); r != nil {
		named = append(named, r)
	}
	for digest, since := range s.ids.Of(reference).All() {
		if since < index {
			named = append(named, s.recordBefore(index, digest))
		}
	}
	return named
}

// Withdrawal returns the index of the entry that withdrew a record file.
func (s *State) Withdrawal(digest string) (index int64, withdrawn bool) {
	index = s.records.At(digest).Withdrawn
	return index, index > 0
}

// Takedown returns the index of the entry that removed a file.
func (s *State) Takedown(digest string) (index int64, removed bool) { return s.takedowns.Get(digest) }

// Takedowns yields all that was removed, by digest.
func (s *State) Takedowns() iter.Seq2[string, int64] { return s.takedowns.All() }

// Removed reports whether a file has been taken down.
func (s *State) Removed(digest string) bool { return s.takedowns.Has(digest) }

// Unavailable reports whether a record's file, or an artifact that it relied on, has been taken down.
func (s *State) Unavailable(r *ledger.Record) bool {
	return slices.ContainsFunc(append(r.Files(), r.Subject), s.Removed)
}

// FirstCarried is the index of the first entry to list an artifact.
func (s *State) FirstCarried(digest string) int64 { return s.carried.At(digest) }

// Touched reports whether the log says anything of these keys and files from an index on.
func (s *State) Touched(since int64, digests ...string) bool {
	return slices.ContainsFunc(digests, func(digest string) bool {
		index, logged := s.touched.Get(digest)
		return logged && index >= since
	})
}
