package catalogue

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/standard"
	"github.com/assaybench/assay/standard/capacity"
)

// capacityOf gives a record's cell, which the index holds, and its whole profile. Both are nil if it bears on no question.
func capacityOf(c *standard.Checked, findings []standard.Finding) (*capacity.Cell, []byte) {
	profile, bears := capacity.ProfileOf(c, findings)
	if !bears {
		return nil, nil
	}
	data, _ := json.Marshal(profile, json.Deterministic(true)) // its numbers are finite, and its text came from JSON
	return new(profile.Cell), data
}

// series is "" for a record that bears on no question, as when the log has put its author or its evidence in doubt.
// Anyone can use a setup's id, so its submitter is part of it.
func (e *Entry) series() string {
	if e.notes.Capacity == nil || e.KeyCompromised || e.Evidence == standard.Unavailable {
		return ""
	}
	return strconv.FormatInt(e.notes.Capacity.Series, 36) + "\n" + e.SubmittedBy + "\n" + cmp.Or(e.Setup, e.SHA256)
}

func (e *Entry) brief() capacity.Brief {
	cell := records.OrZero(e.notes.Capacity)
	cell.Place = e.Place
	return cell.Brief()
}

// An Enquiry is a buyer's question about the records that a query selects.
type Enquiry struct {
	Query // its Limit is of each list
	capacity.Question
	capacity.Prices
}

// A ProfileLoader gives, for those of some places that still have one, the samples that [Note] made.
type ProfileLoader func(ctx context.Context, places []int64) (map[int64][]byte, error)

// Capacity judges every setup from the index alone, and loads only the records that it lists.
func (c *Catalogue) Capacity(ctx context.Context, e Enquiry, load ProfileLoader) (api.Capacity, error) {
	places, counts := c.weigh(e)
	answer := api.Capacity{Question: e.Question, Prices: e.Prices, Counts: map[capacity.Verdict]int{}, Plan: e.Plan("", e.Filters["model"])}
	for verdict, list := range map[capacity.Verdict]*[]api.Judged{
		capacity.Meets: &answer.Meets, capacity.Misses: &answer.Misses, capacity.Unmeasured: &answer.Unmeasured,
	} {
		judged, err := c.judged(ctx, e, places[verdict], load)
		if err != nil {
			return api.Capacity{}, err
		}
		*list, answer.Counts[verdict] = judged, counts[verdict]
	}
	return answer, nil
}

// weigh counts the setups that get each verdict, and finds the witnesses of the first few.
func (c *Catalogue) weigh(e Enquiry) (places map[capacity.Verdict][]int64, counts map[capacity.Verdict]int) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	places, counts = map[capacity.Verdict][]int64{}, map[capacity.Verdict]int{}
	lists, selected := map[capacity.Verdict]*shortlist[*capacity.Brief]{}, c.selected(e.Query)
	var cells []*capacity.Brief
	for _, rows := range slices.Backward(c.dictionaries[series].rows[1:]) { // the newest win ties
		cells = cells[:0]
		for r := range rows.oldest(selected) {
			cells = append(cells, &c.briefs[r])
		}
		if len(cells) == 0 {
			continue
		}
		verdict, witness := e.Weigh(cells)
		if counts[verdict]++; lists[verdict] == nil {
			lists[verdict] = &shortlist[*capacity.Brief]{limit: e.Limit, compare: e.Compare}
		}
		lists[verdict].offer(witness)
	}
	for verdict, list := range lists {
		for _, witness := range list.sorted() {
			places[verdict] = append(places[verdict], witness.Place)
		}
	}
	return places, counts
}

func (c *Catalogue) judged(ctx context.Context, e Enquiry, places []int64, load ProfileLoader) (all []api.Judged, err error) {
	listed, err := c.Listed(ctx, places)
	if err != nil || len(listed) == 0 {
		return nil, err
	}
	profiles, err := load(ctx, places)
	if err != nil {
		return nil, err
	}
	for i, record := range listed {
		data, held := profiles[places[i]]
		if !held {
			continue // taken down since the index was read
		}
		var profile capacity.Profile
		if err := json.Unmarshal(data, &profile); err != nil {
			return nil, fmt.Errorf("the catalogue's samples of record %s cannot be read: %w", record.SHA256, err)
		}
		all = append(all, e.judge(record, profile))
	}
	return all, nil
}

func (e Enquiry) judge(record api.Listed, profile capacity.Profile) api.Judged {
	j := api.Judged{Listed: record, Answer: e.Explain(profile)}
	if e.Prices != (capacity.Prices{}) && j.Verdict != capacity.Unmeasured && profile.Status == standard.Measured {
		if j.Cost = new(profile.Cost(e.Prices)); j.Heavier {
			j.Cost.Note = strings.TrimSpace("That is under the heavier load; fewer people usually cost more for each token. " + j.Cost.Note)
		}
	}
	if j.Verdict == capacity.Unmeasured || j.Verdict == capacity.Misses && j.Heavier {
		j.Plan = new(e.Plan(startable(record)))
	}
	return j
}

// drivers has the driver of each group of engine names that Assay can start.
var drivers = map[string]string{"llama.cpp": "llama.cpp", "vLLM": "vllm", "SGLang": "sglang", "TensorRT-LLM": "trtllm"}

// startable gives a record's engine and model as a plan names them, or "". Another harness's record
// may name the repository that its weights were made from, so only Assay's own are taken at their word.
func startable(r api.Listed) (engine, model string) {
	engine = drivers[r.Names.Engine.Label]
	switch {
	case engine == "" || r.Evidence != standard.Recomputed:
		return "", ""
	case engine == "llama.cpp" && r.Quantisation != "":
		return engine, r.Model + ":" + r.Quantisation
	}
	return engine, r.Model
}
