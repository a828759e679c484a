package audittest

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assaybench/assay/client"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/signing"
)

// The model is the rules as the docs give them. It shares no code with the server's, and has no log.
type (
	modelKey struct {
		*signing.Key
		publisher   string
		revoked     bool
		compromised time.Time
	}
	modelRecord struct {
		file
		key       *modelKey
		published time.Time
		trace     string // "" for a foreign record
		successor string
		withdrawn bool
	}
	model struct {
		*site
		t       *testing.T
		random  *rand.Rand
		keys    []*modelKey
		records []*modelRecord
		removed map[string]bool
		replays []func() // of every write that succeeded
		seen    map[string]bool
	}
)

// refusals are the statuses of all the rules that a request breaks. The server may give any of them.
type refusals []int

func (r *refusals) when(broken bool, status int) {
	if broken {
		*r = append(*r, status)
	}
}

// expect reports whether a request succeeded, which it must unless it breaks a rule.
func (m *model) expect(step string, err error, want refusals) bool {
	m.t.Helper()
	status := 0
	if problem, refused := errors.AsType[*client.Problem](err); refused {
		status = problem.Status
	}
	if (err == nil) != (len(want) == 0) || err != nil && !slices.Contains(want, status) {
		m.t.Fatalf("%s: got %v, want the refusals %v", step, err, want)
	}
	m.seen[fmt.Sprint(step, " ", status)] = true
	return err == nil
}

func pick[T any](m *model, from []T) T { return from[m.random.IntN(len(from))] }

// signer is mostly a key that may act for a publisher, and now and then any key.
func (m *model) signer(publisher string) (*modelKey, refusals) {
	key := pick(m, m.keys)
	if fit := slices.DeleteFunc(slices.Clone(m.keys), func(k *modelKey) bool { return k.revoked || k.publisher != publisher }); len(fit) > 0 && m.random.IntN(4) > 0 {
		key = pick(m, fit)
	}
	var want refusals
	want.when(key.revoked, http.StatusUnauthorized)
	return key, want
}

// targets are one or two records of one publisher.
func (m *model) targets() (targets []*modelRecord, digests []string) {
	first, second := pick(m, m.records), pick(m, m.records)
	if first == second || first.key.publisher != second.key.publisher {
		return []*modelRecord{first}, []string{first.digest()}
	}
	return []*modelRecord{first, second}, []string{first.digest(), second.digest()}
}

func (m *model) anyPublisher() string { return pick(m, []string{"North", "South"}) }

func (m *model) enrol() {
	key := &modelKey{publisher: m.anyPublisher()}
	if m.random.IntN(2) == 0 {
		key.Key = m.join(key.publisher)
	} else {
		key.Key = newKey()
		must.OK(m.t, m.admin.Enrol(m.t.Context(), key.publisher, key.Public()))
	}
	m.keys = append(m.keys, key)
}

func (m *model) submit(step string, f file, key *modelKey, want refusals, replaced ...*modelRecord) {
	for _, r := range replaced {
		want.when(r.key.publisher != key.publisher, http.StatusForbidden)
		want.when(r.withdrawn || r.successor != "", http.StatusConflict)
	}
	signed := f.signed(key.Key)
	receipt, err := m.c.Submit(m.t.Context(), signed)
	if !m.expect(step, err, want) {
		return
	}
	record := &modelRecord{file: f, key: key, published: receipt.PublishedAt}
	if f.artifacts != nil {
		record.trace = f.trace()
	}
	for _, r := range replaced {
		r.successor = f.digest()
	}
	m.records, m.replays = append(m.records, record), append(m.replays, func() {
		var want refusals
		want.when(m.removed[f.digest()] || m.removed[record.trace], http.StatusGone)
		if again, err := m.c.Submit(m.t.Context(), signed); m.expect("resubmit", err, want) && (again.Created || again.LogIndex != receipt.LogIndex) {
			m.t.Fatalf("got %+v, then %+v", receipt, again)
		}
	})
}

func (m *model) perform(step string, act records.Act, key *modelKey, successor *signing.Key, want refusals) bool {
	receipt, err := m.c.Act(m.t.Context(), act, key.Key, successor)
	if !m.expect(step, err, want) {
		return false
	}
	m.replays = append(m.replays, func() {
		if again, err := m.c.Act(m.t.Context(), act, key.Key, successor); m.expect("replay", err, nil) && (again.Created || again.LogIndex != receipt.LogIndex) {
			m.t.Fatalf("got %+v, then %+v", receipt, again)
		}
	})
	return true
}

func (m *model) measure() {
	key, want := m.signer(m.anyPublisher())
	if m.random.IntN(4) == 0 {
		m.submit("import", foreign("Elsewhere"), key, want)
		return
	}
	f := measured(m.t, key.publisher)
	if len(m.records)%2 == 0 {
		m.perform("announce", announcement(f), key, nil, want)
	}
	m.submit("measure", f, key, want)
}

func (m *model) supersede() {
	targets, digests := m.targets()
	key, want := m.signer(targets[0].key.publisher)
	m.submit("supersede", measured(m.t, key.publisher).superseding(digests...), key, want, targets...)
}

func (m *model) correct() {
	r := pick(m, m.records)
	if i := slices.IndexFunc(m.records, func(r *modelRecord) bool { return m.fate(r).state == "current" }); i >= 0 && m.random.IntN(2) == 0 {
		r = m.records[i] // or most would be refused for their state alone
	}
	key, want := m.signer(r.key.publisher)
	want.when(m.removed[r.digest()] || m.removed[r.trace], http.StatusGone)
	m.submit("correct", r.corrected(records.NewID()), key, want, r)
}

func (m *model) withdraw() {
	targets, digests := m.targets()
	key, want := m.signer(targets[0].key.publisher)
	for _, r := range targets {
		want.when(r.key.publisher != key.publisher, http.StatusForbidden)
		want.when(r.withdrawn, http.StatusConflict)
	}
	if m.perform("withdraw", withdrawal(digests...), key, nil, want) {
		for _, r := range targets {
			r.withdrawn = true
		}
	}
}

func (m *model) revoke() {
	target := pick(m, m.keys)
	key, want := m.signer(target.publisher)
	act := &records.Revocation{Revoked: target.Public().Digest()}
	if m.random.IntN(3) > 0 {
		act.CompromisedAt = pick(m, m.records).published
	}
	earlier := !act.CompromisedAt.IsZero() && (target.compromised.IsZero() || act.CompromisedAt.Before(target.compromised))
	want.when(target.publisher != key.publisher, http.StatusForbidden)
	want.when(target.revoked && !earlier, http.StatusConflict)
	if m.perform("revoke", act, key, nil, want) {
		target.revoked, target.compromised = true, act.CompromisedAt
	}
}

func (m *model) rotate() {
	key, want := m.signer(m.anyPublisher())
	next := &modelKey{Key: newKey(), publisher: key.publisher}
	if m.perform("rotate", rotation(next.Key), key, next.Key, want) {
		key.revoked, m.keys = true, append(m.keys, next)
	}
}

func (m *model) remove() {
	r := pick(m, m.records)
	if digest := pick(m, []string{r.digest(), r.trace}); digest != "" && !m.removed[digest] {
		m.takeDown(digest)
		m.removed[digest] = true
	}
}

func (m *model) replay() { pick(m, m.replays)() }

// fate is what a reader can learn of a record.
type fate struct {
	state, successor, evidence, owner string
	doubted                           bool
}

func (m *model) fate(r *modelRecord) fate {
	f := fate{"current", r.successor, "recomputed", r.key.publisher, !r.key.compromised.IsZero() && !r.published.Before(r.key.compromised)}
	if r.withdrawn {
		f.state = "withdrawn"
	} else if r.successor != "" {
		f.state = "superseded"
	}
	if m.removed[r.digest()] || m.removed[r.trace] {
		f.evidence = "unavailable"
	} else if r.trace == "" {
		f.evidence = "reported"
	}
	return f
}

// compare holds the server's list, and a mirror that has followed it, to the model.
func (m *model) compare(dir string) {
	want, got := map[string]fate{}, map[string]fate{}
	counts := map[string]int{"current": 0, "superseded": 0, "withdrawn": 0}
	for _, r := range m.records {
		want[r.digest()] = m.fate(r)
		counts[m.fate(r).state]++
	}
	for _, row := range must.Get(m.c.List(m.t.Context(), url.Values{"state": {"all"}, "limit": {"1000"}})).Records {
		got[row.SHA256] = fate{row.State, row.Successor, row.Evidence, row.SubmittedBy, row.KeyCompromised}
	}
	if mirrored := m.audit(dir); !maps.Equal(got, want) || !maps.Equal(mirrored.States, counts) || mirrored.Keys != len(m.keys) {
		m.t.Fatalf("the server lists %v,\nthe mirror found %+v,\nand the model has %v", got, mirrored, want)
	}
	must.OK(m.t, filepath.WalkDir(dir, func(path string, f fs.DirEntry, err error) error {
		if digest, _, _ := strings.Cut(f.Name(), "."); m.removed[digest] {
			m.t.Errorf("the mirror still holds %s", path)
		}
		return err
	}))
}

// compareZips holds what each record's zip proves offline to the model.
func (m *model) compareZips() {
	key := m.logKey()
	for _, r := range m.records {
		var want refusals
		want.when(m.removed[r.digest()], http.StatusGone)
		zip, _, err := m.c.Get(m.t.Context(), r.digest())
		if !m.expect("get", err, want) {
			continue
		}
		v, err := client.VerifyZip(zip, key, "")
		if v == nil || errors.Is(err, client.ErrUnavailable) != m.removed[r.trace] {
			m.t.Fatalf("the zip of %s: %v", r.digest(), err)
		}
		doubted := strings.Contains(fmt.Sprint(v.Findings()), "key-compromised")
		if got := (fate{v.Log.State, v.Log.Successor, v.Checked.Level, v.SubmittedBy, doubted}); got != m.fate(r) {
			m.t.Errorf("the zip proves %v, and the model has %v", got, m.fate(r))
		}
		m.seen[fmt.Sprint("doubted ", doubted)] = true
	}
}

func TestRandomHistories(t *testing.T) {
	t.Parallel()
	seen := map[string]bool{}
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			m := &model{site: newSite(t), t: t, random: rand.New(rand.NewPCG(seed, 5)), removed: map[string]bool{}, seen: seen}
			steps := []func(){
				m.enrol, m.measure, m.measure, m.supersede, m.supersede, m.correct, m.correct, m.withdraw, m.withdraw, m.revoke, m.rotate, m.remove, m.replay,
			}
			for len(m.records) < 4 {
				m.enrol()
				m.measure()
			}
			dir := t.TempDir()
			for range 2 {
				for range 35 {
					pick(m, steps)()
				}
				m.compare(dir)
			}
			m.compareZips()
			if seed == 0 {
				m.compare(t.TempDir())
			}
		})
	}
	for _, outcome := range []string{
		"import 0", "supersede 0", "supersede 401", "supersede 403", "supersede 409", "correct 0", "correct 409", "correct 410",
		"withdraw 0", "withdraw 403", "withdraw 409", "revoke 0", "rotate 0", "replay 0", "resubmit 0", "get 410", "doubted true",
	} {
		if !seen[outcome] && !t.Failed() {
			t.Errorf("no history had %q; they had %v", outcome, slices.Sorted(maps.Keys(seen)))
		}
	}
}
