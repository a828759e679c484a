package web

import (
	"fmt"
	"slices"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/standard"
	"github.com/assaybench/assay/web/internal/format"
)

// historyView is what has become of a record.
type historyView struct {
	api.History
	This api.Revision
	// Next replaced it, and Latest is the end of the chain if that is another.
	Next, Latest *api.Revision
	// Corrections are those that it lists, and Later those that Next adds.
	Corrections, Later []correction
}

type correction struct{ Field, Was, Now, Reason, Date string }

func newHistoryView(p RecordPage) historyView {
	log := records.OrZero(p.Log)
	v := historyView{History: log.History}
	at := func(digest string) *api.Revision {
		if i := slices.IndexFunc(v.Records, func(r api.Revision) bool { return r.SHA256 == digest }); i >= 0 {
			return &v.Records[i]
		}
		return nil
	}
	v.This = records.OrZero(at(p.Row.SHA256))
	if v.Next = at(v.This.Successor); v.Next != nil && v.Next.Successor != "" {
		v.Latest = &v.Records[len(v.Records)-1]
	}
	if p.Checked != nil {
		own := p.Checked.Record.History.Corrections
		v.Corrections, v.Later = corrections(own), corrections(log.Corrected[min(len(own), len(log.Corrected)):])
	}
	return v
}

// corrections writes the newest of a list. Another harness's may have any form.
func corrections(items []any) (all []correction) {
	for _, item := range items[max(0, len(items)-maxItems):] {
		c, _ := item.(map[string]any)
		if c["field"] == nil {
			c = map[string]any{"reason": item}
		}
		all = append(all, correction{anything(c["field"]), anything(c["was"]), anything(c["now"]), anything(c["reason"]), anything(c["date"])})
	}
	return all
}

// tally reads "It has 6 cells: 3 published, 1 limited, 0 failed and 2 missing."
func tally(t *api.Tally) string {
	text := fmt.Sprintf("It has %s: %s published, %s limited, %s failed and %s missing.",
		format.Count(t.Cells(), "cell", "cells"), whole(t.Published), whole(t.Limited), whole(t.Failed), whole(t.Missing))
	if t.Superseded+t.Withdrawn > 0 {
		text += fmt.Sprintf(" Since then, %s superseded and %s withdrawn.", whole(t.Superseded), whole(t.Withdrawn))
	}
	return text
}

type peerView struct {
	api.Peer
	Badge badge
	Notes []string
}

var gapWords = map[string]string{
	"median_decode_tps":   "One person's speed: %s tok/s there, %s here",
	"machine_decode_tps":  "Total speed: %s tok/s there, %s here",
	"ttft_median_seconds": "Median wait: %s s there, %s here",
}

var differenceWords = map[string]string{"engine_version": "Its engine's version differs.", "settings": "Its engine's settings or recipe differ."}

func peerViews(peers []Peer) (views []peerView, agreeing int) {
	for _, p := range peers {
		v := peerView{Peer: p, Badge: badge{"failed", "Disagrees", ""}}
		if p.Verdict == standard.Agrees {
			v.Badge = badge{"measured", "Agrees", ""}
			agreeing++
		}
		if theirs := status(p.Record.Summary); !p.SameOutcome {
			v.Notes = append(v.Notes, "Its outcome differs: "+join(", ", theirs.Label, theirs.Why)+".")
		}
		for _, g := range p.Gaps {
			note := fmt.Sprintf(gapWords[g.Figure], format.Figure(g.Other), format.Figure(g.This))
			if !g.Within {
				note += ", which is too far apart"
			}
			v.Notes = append(v.Notes, note+".")
		}
		for _, d := range p.Differences {
			v.Notes = append(v.Notes, differenceWords[d])
		}
		views = append(views, v)
	}
	return views, agreeing
}
