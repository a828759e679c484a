package server

import (
	"fmt"
	"math"
	"net/http"
	"testing"

	"github.com/assaybench/assay/client"
	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/internal/evidencetest"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
)

func (s *site) enquire(t *testing.T, query string) api.Capacity {
	t.Helper()
	return as[api.Capacity](s.get(t, "/api/v1/capacity?"+query).want(t, http.StatusOK))
}

// wantAnswer checks the records that each list cites.
func (s *site) wantAnswer(t *testing.T, query string, meets, misses, unmeasured []string) api.Capacity {
	t.Helper()
	answer := s.enquire(t, query)
	var got [3][]string
	for i, list := range [][]api.Judged{answer.Meets, answer.Misses, answer.Unmeasured} {
		for _, j := range list {
			got[i] = append(got[i], j.ID)
		}
	}
	if want := [3][]string{meets, misses, unmeasured}; fmt.Sprint(got) != fmt.Sprint(want) {
		t.Fatalf("%s:\n got %v\nwant %v", query, got, want)
	}
	return answer
}

func only(r api.Receipt) []string { return []string{r.ID} }

func TestCapacityRestsOnCurrentRecordsThatCoverTheLoad(t *testing.T) {
	s, run := newSite(t), evidencetest.NewRun(t, 1)
	wantText(t, s.wantAnswer(t, "users=2&context=1000&min_tps=15", nil, nil, nil).YAML, "users: 2", "min_decode_tps: 15")

	key := s.publisher(t, "Lab")
	cell := func(users int) api.Receipt {
		return s.publish(t, key, resultOf(run.Record(run.Cell(evidencetest.Cold(users, 1000)), "Lab")))
	}
	renamed := resultOf(run.Record(run.Cell(evidencetest.Cold(1, 1000)), "Lab"))
	s.publish(t, key, renamed)
	one := s.publish(t, key, renamed.corrected("system.hardware", `"The same machine"`)) // it must stay in its setup
	two, eight, reported := cell(2), cell(8), s.publish(t, key, sample())

	miss := s.wantAnswer(t, "users=32&context=4k&min_tps=15", nil, only(reported), only(eight)).Misses[0]
	if miss.Reason != "11 of 32 reached 15 tok/s." || miss.Evidence != "reported" || miss.Plan != nil {
		t.Errorf("the sample's answer is %+v", miss.Answer)
	}
	answer := s.wantAnswer(t, "users=3&context=1,000&cache=warm&min_tps=15&machine_per_hour=1", only(eight), only(reported), nil)
	if !answer.Meets[0].Heavier || answer.Misses[0].Plan == nil {
		t.Errorf("a heavier cell is not said to be one, or its miss offers no plan: %+v", answer)
	}
	wantText(t, answer.Meets[0].Cost.Note, "under the heavier load")
	s.wantAnswer(t, "users=32&context=4000&min_tps=5&max_ttft=1m&hardware=gb10", only(reported), nil, nil)
	s.wantAnswer(t, "users=33&context=4000&model=qwen3.6-35b-a3b", nil, nil, only(reported))
	if answer = s.wantAnswer(t, "users=2&context=1000&limit=1", only(two), nil, nil); answer.Counts["meets"] != 2 {
		t.Errorf("the counts stop at the limit: %v", answer.Counts)
	}

	const ours = "users=2&context=1000&evidence=recomputed"
	s.act(t, key, withdrawal(two.SHA256)).want(t, http.StatusCreated)
	s.wantAnswer(t, ours, only(eight), nil, nil)
	s.takeDown(t, eight.SHA256)
	s.wantAnswer(t, "users=2&context=1000", only(reported), nil, only(one))
	must.Get(s.admin.Revoke(t.Context(), Revocation{Key: reported.KeyDigest, CompromisedAt: reported.PublishedAt}))
	s.wantAnswer(t, "users=2&context=1000", nil, nil, only(one))
}

func TestStrangerCannotSpoilAnothersSetup(t *testing.T) {
	s := newSite(t)
	own := s.publish(t, s.publisher(t, "Lab"), sample())
	slow := s.publish(t, s.publisher(t, "Rival"), sample().edited(func(r *records.Record) {
		r.ID = "rival"
		for i, m := range r.Metrics {
			if m.Name == "ttft_max_seconds" {
				r.Metrics[i].Value = new(100.0)
			}
		}
	}))
	s.wantAnswer(t, "users=32&context=4000&max_ttft=30", only(own), only(slow), nil)
}

func TestCapacityPricesTokensThroughTheClient(t *testing.T) {
	s, run := newSite(t), evidencetest.NewRun(t, 1)
	e := run.Cell(evidencetest.Cold(2, 1000), func(trace *records.Trace) {
		evidencetest.Metered("wall", 360_000)(trace)
		for i := range trace.Meters[0].Milliwatts {
			trace.Meters[0].Milliwatts[i] += int64(i % 2) // a meter that never changes is doubted
		}
	})
	s.publish(t, s.publisher(t, "Lab"), resultOf(run.Record(e, "Lab")))
	var hours float64 // for a million tokens, in the slowest sample
	for _, sample := range e.Attempts[0].Trace.Samples {
		var last int64
		for _, r := range sample.Requests {
			last = max(last, r.TokenMicros[len(r.TokenMicros)-1])
		}
		hours = max(hours, float64(last-sample.ReleaseMicros)/3600/float64(2*run.Plan.OutputTokens))
	}

	query := map[string][]string{"users": {"2"}, "context": {"1000"}, "machine_price": {"17532"}, "machine_years": {"1"}, "electricity_per_kwh": {"0.5"}}
	cost := must.Get(must.Get(client.New(s.url)).Capacity(t.Context(), query)).Meets[0].Cost
	if want := hours * (2 + 0.360*0.5); cost.Total == nil || cost.AtLeast || math.Abs(*cost.Total/want-1) > 0.001 {
		t.Errorf("%s %s Want %v", cost, cost.Note, want)
	}
}

func TestCapacityNamesWhatIsWrongWithAQuestion(t *testing.T) {
	s := newSite(t)
	for query, text := range map[string]string{
		"context=4000":                        `"users" is missing`,
		"users=0&context=4000":                `"users" is "0"`,
		"users=2.5&context=4000":              `"users" is "2.5"`,
		"users=2&context=4.000":               `"context" is "4.000"`,
		"users=2&context=NaN":                 `"context" is "NaN"`,
		"users=2&context=4000&min_tps=1,5":    "a decimal point",
		"users=2&context=4000&max_ttft=-1":    `"max_ttft"`,
		"users=2&context=4000&cache=hot":      "cold, warm",
		"users=2&context=4000&min_decode=15":  `no parameter "min_decode"`,
		"users=2&context=4k&machine_price=-1": `"machine_price"`,

		"users=2&context=4k&machine_price=1&machine_per_hour=1": "two prices",
	} {
		s.get(t, "/api/v1/capacity?"+query).want(t, http.StatusBadRequest, text)
	}
	if q := s.enquire(t, "users=2&context=1.5K&max_ttft=500ms&min_tps=0&model=").Question; q.Context != 1500 || q.MaxTTFT != 0.5 || q.Cache != records.Cold {
		t.Errorf("the question was read as %+v", q)
	}
}
