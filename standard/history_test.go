package standard_test

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assaybench/assay/internal/evidencetest"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/standard"
)

func sure[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func correct(predecessor []byte, field, now string) ([]byte, error) {
	changes := []records.Change{{Field: field, Now: []byte(now)}}
	return standard.Correct(predecessor, sure(records.Parse(predecessor)).ID, changes, "A slip.", time.Date(2026, 3, 4, 5, 0, 0, 0, time.UTC))
}

func corrects(data []byte, artifacts records.Artifacts, predecessors ...[]byte) (bool, error) {
	checked, err := standard.Check(data, artifacts.Get)
	if err != nil {
		return false, err
	}
	return checked.Corrects(data, predecessors)
}

func replaced(data []byte, old, with string) []byte {
	if !bytes.Contains(data, []byte(old)) {
		panic(old + " is not in the record")
	}
	return bytes.Replace(data, []byte(old), []byte(with), 1)
}

func TestAMeasuredRecordIsItsEvidenceAndItsCorrections(t *testing.T) {
	run := evidencetest.NewRun(t, 1)
	first, artifacts := run.Record(run.Cell(evidencetest.Cold(2, 1000)), "Lab")
	first = sure(records.Supersede(first, "one", "two"))
	last, ids := first, map[string]bool{}
	for _, field := range standard.Correctable() {
		next := sure(correct(last, field, `"Né <2>"`))
		checked := sure(standard.Check(next, artifacts.Get))
		if !sure(checked.Corrects(next, [][]byte{last})) || !slices.Contains(checked.Declared(), field) || ids[checked.Record.ID] {
			t.Errorf("%s: declared %v, id %s", field, checked.Declared(), checked.Record.ID)
		}
		if !bytes.Equal(sure(checked.Record.Encode()), next) || !slices.Equal(checked.Record.Caveats, sure(records.Parse(first)).Caveats) {
			t.Errorf("%s: the file is not as a record is written, or its caveats changed", field)
		}
		last, ids[checked.Record.ID] = next, true
	}

	second := sure(correct(first, "system.hardware", `"Other"`))
	for name, c := range map[string]struct {
		data []byte
		says string
	}{
		"a false was":        {replaced(second, `"was": "`, `"was": "not `), "corrections[0].was"},
		"an unlisted change": {replaced(second, `"licence_class": null`, `"licence_class": "free"`), "licence_class"},
		"an unmade change":   {replaced(second, `"now": "Other"`, `"now": "Third"`), "system.hardware"},
		"no reason":          {replaced(second, `"A slip."`, `" "`), "corrections[0].reason"},
		"no date":            {replaced(second, `"2026-03-04"`, `"today"`), "corrections[0].date"},
		"blank text":         {sure(correct(first, "system.hardware", `" "`)), "takes text"},
		"two predecessors":   {sure(records.Supersede(second, "three")), "a correction names one"},
		"a figure":           {sure(records.Correct(first, "one", []records.Change{{Field: "metrics[0].value", Now: []byte("1e9")}}, "Faster.", time.Now())), "cannot be corrected"},
		"the old id":         {replaced(second, sure(records.Parse(second)).ID, "0123"), "id: is"},
	} {
		_, err := standard.Check(c.data, artifacts.Get)
		refused(t, name, err, c.says)
	}
	_, err := correct(first, "workload.users", "64")
	refused(t, "the workload", err, "measure the cell again", "system.hardware")
	_, err = corrects(sure(correct(first, "system.os", `"Other"`)), artifacts, second)
	refused(t, "a dropped correction", err, "must begin with the 1")

	disguised := sure(records.Correct(first, "one", []records.Change{{Field: "methodology", Now: []byte("{}")}}, "Free of the rules.", time.Now()))
	_, err = corrects(disguised, nil, first)
	refused(t, "a measured record made foreign", err, "cannot be corrected")
}

func TestAForeignRecordIsCorrectedOnItsJSON(t *testing.T) {
	first := replaced(sure(os.ReadFile("../examples/samples/olir-record.json")), `"caveats"`, `"theirs": {"big": 9007199254740993, "list": [1, 2]}, "caveats"`)
	second := sure(correct(first, "metrics[3].value", "1.50"))
	third := sure(correct(second, "theirs.list.1", `{"a": null}`))
	if !sure(corrects(second, nil, first)) || !sure(corrects(third, nil, second)) || !bytes.Contains(third, []byte("9007199254740993")) {
		t.Errorf("not corrections that keep what is unknown: %s", third[len(third)-600:])
	}
	if r := sure(records.Parse(third)); len(r.ID) != 24 || r.ID == r.History.Supersedes[0] || len(r.History.Corrections) != 2 || *r.Metrics[3].Value != 1.5 {
		t.Errorf("got %s with %+v", r.ID, r.History)
	}

	for name, c := range map[string]struct {
		data []byte
		says string
	}{
		"a false was":      {replaced(third, `"was": 2`, `"was": 3`), "is 3, but theirs.list.1 was 2"},
		"a last digit":     {replaced(third, "9007199254740993", "9007199254740992"), "theirs.big"},
		"a new member":     {replaced(third, `"big"`, `"new": null, "big"`), "theirs.new"},
		"a rewritten past": {replaced(third, "A slip.", "No slip."), "must begin with"},
		"another form":     {replaced(third, `"field": "theirs`, `"path": "theirs`), "a correction has field"},
	} {
		_, err := corrects(c.data, nil, second)
		refused(t, name, err, c.says)
		if is, err := corrects(c.data, nil); is || err != nil {
			t.Errorf("%s, with its predecessor elsewhere: %t, %v", name, is, err)
		}
	}
	if is, err := corrects(replaced(second, `"big"`, `"other"`), nil, second); is || err != nil {
		t.Errorf("a successor that only carries its predecessor's corrections: %t, %v", is, err)
	}
	for field, says := range map[string]string{
		"system.hardwre": "no field", "metrics[9999].value": "no field", "system.os.name": "no field", "": "no field",
		"id": "cannot be corrected", "history.supersedes": "cannot be corrected", "system.os": "null already", "format": "format",
	} {
		_, err := correct(first, field, "null")
		refused(t, field, err, says)
	}

	again := sure(records.Supersede(first, "old"))
	if r := sure(records.Parse(again)); r.ID != sure(records.Parse(first)).ID || strings.Join(r.History.Supersedes, ",") != "old" {
		t.Errorf("another harness's record became %s, superseding %v", r.ID, r.History.Supersedes)
	}
	if !bytes.Equal(sure(records.Supersede(again, "old")), again) {
		t.Error("naming a record twice changed the file")
	}
}
