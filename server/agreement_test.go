package server

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/assaybench/assay/internal/evidencetest"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
)

func (s *site) wantPeers(t *testing.T, id string, want ...string) {
	t.Helper()
	var got []string
	for _, p := range s.detail(t, id).Agreement {
		got = append(got, strings.TrimSpace(fmt.Sprintln(p.Record.SubmittedBy, p.Verdict, strings.Join(p.Differences, " "))))
	}
	wantSame(t, "peers", got, want)
}

func TestPublishersRecordsAreLinkedWhileTheyStand(t *testing.T) {
	s := newSite(t)
	a, b, c, d := s.publisher(t, "A"), s.publisher(t, "B"), s.publisher(t, "C"), s.publisher(t, "D")
	run := evidencetest.NewRun(t, 9)
	run.Setup.Engine.Version, run.Setup.Engine.Settings.Threads = "2", 1
	slow := resultOf(run.Record(run.Cell(evidencetest.Cold(2, 1000), func(trace *records.Trace) {
		for _, sample := range trace.Samples {
			for user := range sample.Requests {
				r := &sample.Requests[user]
				r.EndMicros += 1e6
				r.TokenMicros[len(r.TokenMicros)-1] += 1e6
			}
		}
	}), "C"))
	mine, second := s.publish(t, a, measured(t, 1, "A")), measured(t, 3, "B")
	s.publish(t, a, measured(t, 2, "A"))
	s.wantPeers(t, mine.ID)
	theirs := s.publish(t, b, second)
	s.publish(t, c, slow)
	s.wantPeers(t, mine.ID, "B agrees", "C disagrees engine_version settings")
	s.wantPeers(t, theirs.ID, "A agrees", "A agrees", "C disagrees engine_version settings")
	s.get(t, "/records/"+mine.ID).want(t, http.StatusOK, "1 record agrees, 1 disagrees", "/records/"+theirs.ID, "too far apart")

	s.act(t, c, withdrawal(slow.digest())).want(t, http.StatusCreated)
	s.wantPeers(t, slow.digest())
	s.publish(t, b, second.corrected("system.os", `"Another"`))
	s.wantPeers(t, mine.ID, "B agrees")
	s.wantPeers(t, theirs.ID)
	s.takeDown(t, *second.parsed().AdaptiveCell.Attempts[0].SHA256)
	s.wantPeers(t, mine.ID)

	first := s.publish(t, d, measured(t, 10, "D"))
	for seed := range uint64(5) {
		s.publish(t, d, measured(t, 11+seed, "D"))
	}
	if n := len(s.detail(t, mine.ID).Agreement); n != 5 {
		t.Errorf("one publisher has %d links", n)
	}
	must.Get(s.admin.Revoke(t.Context(), Revocation{Key: first.KeyDigest, CompromisedAt: first.PublishedAt}))
	s.wantPeers(t, mine.ID)
	s.wantPeers(t, first.ID)
}

func TestAClaimIsNoSecondOpinion(t *testing.T) {
	s := newSite(t)
	named := func(id, publisher string) result {
		return sample().edited(func(r *records.Record) { r.ID, r.Publisher.Name = id, &publisher })
	}
	a, b := s.publisher(t, "A"), s.publisher(t, "B")
	s.publish(t, a, named("own", "A"))
	s.publish(t, b, named("claimed", "a"))
	s.wantPeers(t, "own")
	s.wantPeers(t, "claimed")
	s.publish(t, b, named("theirs", "B"))
	s.wantPeers(t, "own", "B agrees")

	// A copy counts once, and then for the publisher that takes it over.
	s.publish(t, b, named("copied", "C"))
	s.wantPeers(t, "own", "B agrees", "B agrees")
	s.publish(t, s.publisher(t, "C"), named("copied", "C"))
	s.wantPeers(t, "own", "B agrees", "C agrees")
	s.wantPeers(t, "copied", "A agrees", "B agrees", "B agrees")
}
