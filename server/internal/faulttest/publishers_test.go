package faulttest

import (
	"errors"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/assaybench/assay/client"
	"github.com/assaybench/assay/internal/evidencetest"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/signing"
)

const machines = 4

// A lab submits from several machines without a pause. Each sends a record again until it has a receipt.
type lab struct {
	*site
	key      *signing.Key
	sample   *records.Record
	seeds    atomic.Uint64
	stopping atomic.Bool
	working  sync.WaitGroup

	mu       sync.Mutex
	receipts []client.Receipt
}

func (s *site) publish() *lab {
	l := &lab{site: s, key: s.join("Lab"), sample: must.Get(records.Parse(must.Get(os.ReadFile("../../../examples/samples/olir-record.json"))))}
	for range machines {
		// It pins the log, and so refuses any receipt that does not extend the ones before.
		machine := must.Get(client.New(s.url))
		machine.Remember(s.t.TempDir(), nil)
		l.working.Go(func() {
			for !l.stopping.Load() && s.t.Context().Err() == nil {
				l.submit(machine, l.next())
			}
		})
	}
	s.t.Cleanup(l.working.Wait)
	return l
}

// next is now and then a record with evidence, which fills more tables. The small ones between keep a commit always under way.
func (l *lab) next() *client.Signed {
	signed := new(client.Signed)
	if seed := l.seeds.Add(1); seed%8 == 1 {
		run := evidencetest.NewRun(l.t, seed)
		run.Plan.Samples = 1
		signed.Record, signed.Artifacts = run.Record(run.Cell(evidencetest.Cold(1, 1000)), "Lab")
	} else {
		r := *l.sample
		r.ID, r.Publisher.Name, r.Metrics = records.NewID(), new("Lab"), r.Metrics[:1]
		signed.Record = must.Get(r.Encode())
	}
	signed.ID, signed.Bundle = must.Get(records.Parse(signed.Record)).ID, must.Get(l.key.SignRecord(signed.Record))
	return signed
}

func (l *lab) submit(machine *client.Client, signed *client.Signed) {
	for ctx := l.t.Context(); ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		receipt, err := machine.Submit(ctx, signed)
		if err == nil {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.receipts = append(l.receipts, receipt)
			return
		}
		if ctx.Err() == nil && !isOutage(err) {
			l.t.Errorf("an outage was reported as: %v", err)
			l.stopping.Store(true)
			return
		}
	}
}

func isOutage(err error) bool {
	if problem, ok := errors.AsType[*client.Problem](err); ok && problem.Status == http.StatusServiceUnavailable {
		return true
	}
	return strings.Contains(err.Error(), "HTTP 502") || strings.Contains(err.Error(), "cut short")
}

func (l *lab) published() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.receipts)
}

func (l *lab) awaitReceipts(n int) {
	l.t.Helper()
	n += l.published()
	eventually(l.t, "more records are published", func() bool { return l.published() >= n })
}

// settle ends the work, and checks that the site holds what its receipts say and nothing else.
func (l *lab) settle() {
	t := l.t
	l.stopping.Store(true)
	l.working.Wait()
	reader := must.Get(client.New(l.url))
	audit, err := reader.Mirror(t.Context(), t.TempDir(), client.MirrorOptions{})
	if must.OK(t, err); len(audit.Faults) > 0 {
		t.Errorf("the audit found:\n%s", strings.Join(audit.Faults, "\n"))
	}
	// The one other entry is the lab's enrolment.
	if n := len(l.receipts); audit.States["current"] != n || audit.Log.Size != int64(n+1) {
		t.Errorf("%d receipts were given, and the log has %d entries for the records %v", n, audit.Log.Size, audit.States)
	}
	unknown := 0
	for _, receipt := range l.receipts {
		v, err := reader.Verify(t.Context(), receipt.ID)
		if must.OK(t, err); v.SHA256 != receipt.SHA256 || v.Log.Index != receipt.LogIndex {
			t.Errorf("%s is entry %d, and its receipt says %d", receipt.ID, v.Log.Index, receipt.LogIndex)
		}
		if !receipt.Created {
			unknown++
		}
	}
	t.Logf("%d receipts, of which %d were for a commit that had been reported as a failure", len(l.receipts), unknown)
}
