package ledger

import (
	"fmt"
	"slices"
)

// A State is what follows from a log's entries, from the first on. Read its [View], and change it only with [State.Apply].
type State struct {
	View
	size int64
	last Entry
	ids  map[string][]string // record files
	// The same bytes can be both a record file and a statement, and neither is then a repeat of the other.
	files, statements map[string]bool
}

// NewState returns the state of an empty log.
func NewState() *State {
	return &State{
		View:  View{map[string]*Key{}, map[string]*Record{}, map[string]string{}, map[string]Entry{}},
		ids:   map[string][]string{},
		files: map[string]bool{}, statements: map[string]bool{},
	}
}

// Size is the number of entries applied.
func (s *State) Size() int64 { return s.size }

// Named returns the records with an id or a file digest, for [Link].
func (s *State) Named(reference string) []*Record {
	var named []*Record
	for _, digest := range append([]string{reference}, s.ids[reference]...) {
		if r := s.Records[digest]; r != nil {
			named = append(named, r)
		}
	}
	return named
}

// Unavailable reports whether a record's file, or an artifact that it relied on, has been taken down.
func (s *State) Unavailable(r *Record) bool {
	return s.CheckKept(r.Subject) != nil || s.CheckKept(r.Files()...) != nil
}

// Apply adds the next entry, as [ParseEntry] returned it. One that no honest server could have
// written changes nothing, and its error wraps a [*Refusal].
func (s *State) Apply(e Entry) error {
	at := Place{s.size, s.last, func(digest string) bool { return s.files[digest] }, func(digest string) bool { return s.statements[digest] }}
	if err := s.CheckAt(e, at); err != nil {
		return err
	}
	switch e.Kind {
	case KindEnrol:
		s.Keys[e.Subject] = &Key{Digest: e.Subject, Publisher: e.Publisher, EnrolledAt: e.Time}
	case KindRevoke:
		k := s.Keys[e.Subject]
		if k.CompromisedAt = e.CompromisedAt; k.RevokedAt.IsZero() {
			k.RevokedAt = e.Time
		}
	case KindRecord:
		s.addRecord(e)
	case KindWithdraw:
		s.Records[e.Subject].Withdrawn = true
	case KindTakedown:
		s.Takedowns[e.Subject] = e
	}
	if e.Statement != "" {
		s.statements[e.Statement] = true
	}
	s.size, s.last = s.size+1, e
	return nil
}

// A Place is where an entry stands in a log, with what came before it that a [View] does not hold.
type Place struct {
	Index        int64
	Last         Entry                    // the one before, or zero
	HasFile      func(digest string) bool // as a record file, or among a record's Files
	HasStatement func(digest string) bool
}

// CheckAt is the check of [State.Apply], for an auditor whose log is too large for memory.
func (v *View) CheckAt(e Entry, at Place) error {
	err := at.checkSequence(e)
	if err == nil {
		err = v.Check(e)
	}
	if err != nil {
		return fmt.Errorf("log entry %d (%s) is impossible: %w", at.Index, e.Kind, err)
	}
	return nil
}

// checkSequence holds the rules that a server keeps by construction.
func (at Place) checkSequence(e Entry) error {
	last := at.Last
	continues := e.Statement == last.Statement && e.Key == last.Key
	rotating := last.Kind == KindEnrol && !last.Operator && last.Key != last.Subject
	switch {
	case e.Time.Before(last.Time):
		return refuse(Conflict, "", "its time is before that of the entry before it")
	case rotating && (!continues || e.Kind != KindRevoke || e.Subject != e.Key):
		return refuse(Conflict, "", "it follows a rotation that did not revoke the old key")
	case at.HasStatement(e.Statement) && !rotating && (!continues || e.Kind != KindWithdraw || last.Kind != KindWithdraw):
		return refuse(Conflict, "", "statement %s has been used before", e.Statement)
	case e.Kind == KindTakedown && e.Source != "" && e.Source != e.Subject:
		return refuse(Conflict, "", "it takes down %s, and names another file as the source", e.Subject)
	case e.Kind == KindTakedown && !at.HasFile(e.Subject) && !at.HasStatement(e.Subject):
		return refuse(Unknown, "", "no record file, artifact or statement has the SHA-256 %s", e.Subject)
	}
	return nil
}

func (s *State) addRecord(e Entry) {
	s.Records[e.Subject] = &Record{Entry: e, Index: s.size}
	if !slices.Contains(s.ids[e.ID], e.Subject) {
		s.ids[e.ID] = append(s.ids[e.ID], e.Subject)
	}
	if e.Outcome != "" {
		s.Outcomes[e.Outcome] = e.Subject
	}
	for _, digest := range e.Supersedes {
		s.Records[digest].Successor = e.Subject
	}
	s.files[e.Subject] = true
	for _, digest := range e.Files() {
		s.files[digest] = true
	}
}
