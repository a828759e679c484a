package logstate

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assaybench/assay/client/internal/scratch"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records/ledger"
)

// There are few names, so that entries collide. A key's first letter is its publisher.
var (
	keys      = strings.Fields("A1 A2 A3 B1 B2 B3")
	files     = strings.Fields("f1 f2 f3 f4 f5 f6 f7 f8")
	ids       = strings.Fields("id1 id2 f1")
	artifacts = strings.Fields("root1 root2 source")
	stated    = strings.Fields("s1 s2 s3 s4 s5 s6 s7 s8 f2")
	names     = slices.Concat(keys, files, ids, artifacts, stated)
)

func anyEntry(random *rand.Rand, now time.Time) ledger.Entry {
	pick := func(from []string) string { return from[random.IntN(len(from))] }
	oneIn := func(n int) bool { return random.IntN(n) == 0 }
	key := pick(keys)
	e := ledger.Entry{Time: now, Publisher: key[:1], Key: key, Subject: pick(files), Statement: pick(stated)}
	switch n := random.IntN(20); {
	case n < 4:
		e.Kind, e.Subject, e.Key, e.Statement, e.Operator = ledger.KindEnrol, key, "", "", true
	case n < 6:
		e.Kind, e.Subject = ledger.KindRevoke, pick(keys)
		if oneIn(2) {
			e.CompromisedAt = now.Add(-time.Duration(random.IntN(50)) * time.Minute)
		}
	case n < 9:
		e.Kind = ledger.KindWithdraw
	case n < 10:
		e.Kind = ledger.KindAnnounce
	case n < 11:
		e = ledger.Entry{Kind: ledger.KindTakedown, Time: now, Operator: true, Subject: pick(names), Reason: "a secret"}
	default:
		e.Kind, e.Statement, e.ID, e.Own = ledger.KindRecord, "", pick(ids), oneIn(2)
		if oneIn(2) {
			e.Supersedes, e.Correction = []string{pick(files)}, oneIn(2)
		}
		if oneIn(3) {
			e.Outcome = pick(artifacts[:2])
			e.Artifacts = []string{e.Outcome}
		} else if oneIn(3) {
			e.Source = "source"
		}
	}
	if oneIn(30) {
		e.Time = now.Add(-time.Hour)
	}
	return e
}

func values(named []*ledger.Record) (all []ledger.Record) {
	for _, r := range named {
		all = append(all, *r)
	}
	slices.SortFunc(all, func(a, b ledger.Record) int { return cmp.Compare(a.Subject, b.Subject) })
	return all
}

// compare holds a state to the one in memory.
func compare(t *testing.T, s *State, want *ledger.State) {
	t.Helper()
	for _, name := range names {
		k, enrolled := s.Key(name)
		_, removed := want.Takedowns[name]
		_, withdrawn := s.Withdrawal(name)
		switch r := want.Records[name]; {
		case enrolled != (want.Keys[name] != nil) || enrolled && k.Key != *want.Keys[name]:
			t.Fatalf("key %s is %+v, want %+v", name, k, want.Keys[name])
		case !reflect.DeepEqual(s.Record(name), r):
			t.Fatalf("record %s is %+v, want %+v", name, s.Record(name), r)
		case s.Removed(name) != removed, r != nil && (s.Unavailable(r) != want.Unavailable(r) || withdrawn != r.Withdrawn):
			t.Fatalf("%s has another fate", name)
		}
	}
}

func TestItIsTheStateThatMemoryHolds(t *testing.T) {
	seen := map[string]bool{}
	for seed := range uint64(20) {
		must.OK(t, scratch.Run(filepath.Join(t.TempDir(), "scratch"), func(f *scratch.File) error {
			s, want, random := New(f), ledger.NewState(), rand.New(rand.NewPCG(seed, 9))
			var before []map[string][]ledger.Record // what each name named, before each entry
			for step := range 150 {
				e := anyEntry(random, time.Date(2026, 1, 1, 0, step, 0, 0, time.UTC))
				named := map[string][]ledger.Record{}
				for _, name := range slices.Concat(files, ids) {
					named[name] = values(want.Named(name))
				}
				held := want.Records[e.Subject]
				got, due := s.Apply(e), want.Apply(e)
				if fmt.Sprint(got) != fmt.Sprint(due) || s.Size() != want.Size() {
					t.Fatalf("seed %d, %+v: got %v, want %v", seed, e, got, due)
				}
				if refusal, refused := errors.AsType[*ledger.Refusal](got); refused {
					seen[fmt.Sprint("refused ", refusal.Cause)] = true
					continue
				}
				seen[e.Kind], before = true, append(before, named)
				if e.Kind == ledger.KindRecord && held != nil {
					seen["claimed when "+held.State()] = true
				}
				compare(t, s, want)
			}
			for index, named := range before {
				for name, want := range named {
					if got := values(s.NamedBefore(int64(index), name)); !reflect.DeepEqual(got, want) {
						t.Fatalf("seed %d: before entry %d, %s named %+v, want %+v", seed, index, name, got, want)
					}
				}
			}
			return nil
		}))
	}
	// Six kinds of entry, five causes of refusal, and a third party's copy claimed in each of three states.
	if len(seen) != 6+5+3 {
		t.Errorf("the histories had only %v", seen)
	}
}
