package records

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// maxNewCorrections bounds the work of checking one correction, which rewrites the record for each field.
const maxNewCorrections = 100

var correctionSchema = compiled("correction.schema.json")

// A Correction is an item of history.corrections: one field, changed for a stated reason.
type Correction struct {
	Field  string         `json:"field"` // a dotted path: "system.hardware", "metrics[3].value"
	Was    jsontext.Value `json:"was"`
	Now    jsontext.Value `json:"now"`
	Reason string         `json:"reason"`
	Date   string         `json:"date"`
}

// A Change asks for a field to have a new value.
type Change struct {
	Field string
	Now   jsontext.Value
}

// ParseCorrections reads a history's corrections. Its error is an [Invalid], which is no fault in
// a foreign record: other harnesses have forms of their own.
func (h History) ParseCorrections() ([]Correction, error) {
	var items []jsontext.Value
	data, err := json.Marshal(h.Corrections)
	if err == nil {
		err = json.Unmarshal(data, &items)
	}
	if err != nil {
		return nil, err
	}
	return parseCorrections(items, 0)
}

func parseCorrections(items []jsontext.Value, from int) ([]Correction, error) {
	corrections := make([]Correction, len(items)-from)
	for i := range corrections {
		err := decode(items[from+i], MaxRecordBytes, correctionSchema(), &corrections[i])
		if invalid, ok := errors.AsType[Invalid](err); ok {
			return nil, Invalidf(correctionAt(from+i)+invalid[0].Pointer, "%s; a correction has field, was, now, reason and date", invalid[0].Detail)
		} else if err != nil {
			return nil, err
		}
	}
	return corrections, nil
}

func correctionAt(i int) string { return fmt.Sprintf("/history/corrections/%d", i) }

// apply makes a correction to a record's JSON. Its error points into the correction.
func (c Correction) apply(record jsontext.Value) (jsontext.Value, *FieldError) {
	path := fieldPath(c.Field)
	if path[0] == "id" || path[0] == "history" {
		return nil, &FieldError{"/field", fmt.Sprintf("%s cannot be corrected, since a correction sets it", clip(c.Field))}
	}
	corrected, was := swap(record, path, c.Now)
	switch {
	case corrected == nil:
		return nil, &FieldError{"/field", fmt.Sprintf("the record has no field %s; write it as in system.hardware or metrics[3].value", clip(c.Field))}
	case !same(was, c.Was):
		return nil, &FieldError{"/was", fmt.Sprintf("is %s, but %s was %s", showValue(c.Was), clip(c.Field), showValue(was))}
	case same(was, c.Now):
		return nil, &FieldError{"/now", fmt.Sprintf("%s is %s already, so there is nothing to correct", clip(c.Field), showValue(c.Now))}
	}
	return corrected, nil
}

// rawHistory is a record's history with each correction as it was written.
type rawHistory struct {
	Corrections []jsontext.Value `json:"corrections"`
	Supersedes  []string         `json:"supersedes"`
}

func historyOf(record []byte) (rawHistory, error) {
	var r struct {
		History rawHistory `json:"history"`
	}
	if err := json.Unmarshal(record, &r); err != nil {
		return r.History, syntaxError(record, err)
	}
	return r.History, nil
}

// into puts a history in a record that has passed [Parse].
func (h rawHistory) into(record jsontext.Value) jsontext.Value {
	record = with(record, h.Corrections, "history", "corrections")
	return with(record, h.Supersedes, "history", "supersedes")
}

func with(record jsontext.Value, v any, path ...string) jsontext.Value {
	value, _ := json.Marshal(v, jsontext.AllowInvalidUTF8(true)) // of strings and parsed JSON
	record, _ = swap(record, path, value)
	return record
}

// Correct returns the record that corrects predecessor, with an id of its own. reference is what it
// calls the predecessor: its id, or its file's SHA-256. Which fields may change is the standard's to say.
func Correct(predecessor []byte, reference string, changes []Change, reason string, date time.Time) ([]byte, error) {
	parsed, err := Parse(predecessor)
	if err != nil {
		return nil, err
	}
	declared, err := json.Marshal(parsed)
	if err != nil {
		return nil, err
	}
	history, err := historyOf(predecessor)
	if err != nil {
		return nil, err
	}
	record := jsontext.Value(predecessor)
	for _, change := range changes {
		if !change.Now.IsValid() {
			return nil, Invalidf("", "the new value of %s is not JSON", clip(change.Field))
		}
		_, was := swap(record, fieldPath(change.Field), null)
		// A member may be added only if the format has it, so that a typing slip adds none.
		if _, known := swap(declared, fieldPath(change.Field), null); was == nil && known == nil {
			return nil, Invalidf("", "the record has no field %s; write it as in system.hardware or metrics[3].value", clip(change.Field))
		}
		c := Correction{change.Field, normal(was), normal(change.Now), reason, date.UTC().Format(time.DateOnly)}
		var fault *FieldError
		if record, fault = c.apply(record); fault != nil {
			return nil, Invalidf("", "%s", fault.Detail)
		}
		item, err := json.Marshal(c)
		if err != nil {
			return nil, err
		}
		history.Corrections = append(history.Corrections, item)
	}
	history.Supersedes = []string{reference}
	corrected, err := finish(history.into(record), true)
	if err != nil {
		return nil, err
	}
	return corrected, CheckCorrection(predecessor, corrected)
}

// Supersede returns a record that also replaces those named, each by its id or its file's SHA-256.
// If the record's id follows from its content then it changes too; another harness's id is kept.
func Supersede(record []byte, references ...string) ([]byte, error) {
	parsed, err := Parse(record)
	if err != nil {
		return nil, err
	}
	names := slices.Clone(parsed.History.Supersedes)
	for _, reference := range references {
		if !slices.Contains(names, reference) {
			names = append(names, reference)
		}
	}
	if len(names) == len(parsed.History.Supersedes) {
		return record, nil
	}
	id, err := contentID(record)
	if err != nil {
		return nil, err
	}
	return finish(with(record, names, "history", "supersedes"), id == parsed.ID)
}

// finish writes an edited record as [Record.Encode] would.
func finish(record jsontext.Value, newID bool) ([]byte, error) {
	if newID {
		id, err := contentID(record)
		if err != nil {
			return nil, err
		}
		record = with(record, id, "id")
	}
	record = normal(record)
	if err := record.Indent(jsontext.WithIndent("  ")); err != nil {
		return nil, err
	}
	_, err := Parse(record)
	return record, err
}

// SameCorrections reports whether two records that have passed [Parse] list the same corrections.
func SameCorrections(a, b []byte) bool {
	first, err1 := historyOf(a)
	second, err2 := historyOf(b)
	return err1 == nil && err2 == nil && slices.EqualFunc(first.Corrections, second.Corrections, same)
}

// CheckCorrection checks that successor is predecessor with the corrections that it adds, and no
// other change. Both have passed [Parse]. Its error is an [Invalid] that points into successor.
func CheckCorrection(predecessor, successor []byte) error {
	before, err := historyOf(predecessor)
	if err != nil {
		return err
	}
	after, err := historyOf(successor)
	if err != nil {
		return err
	}
	kept := len(before.Corrections)
	switch added := len(after.Corrections) - kept; {
	case len(after.Supersedes) != 1:
		return Invalidf("/history/supersedes", "names %d records, and a correction has one predecessor", len(after.Supersedes))
	case added < 0 || !slices.EqualFunc(before.Corrections, after.Corrections[:kept], same):
		return Invalidf("/history/corrections", "must begin with the %d of its predecessor, unchanged", kept)
	case added == 0 || added > maxNewCorrections:
		return Invalidf("/history/corrections", "adds %d to those of its predecessor, and a correction adds 1 to %d", added, maxNewCorrections)
	}
	corrections, err := parseCorrections(after.Corrections, kept)
	if err != nil {
		return err
	}
	want := jsontext.Value(predecessor)
	for i, c := range corrections {
		var fault *FieldError
		if want, fault = c.apply(want); fault != nil {
			return Invalidf(correctionAt(kept+i)+fault.Pointer, "%s", fault.Detail)
		}
	}

	var unlisted Invalid
	differences("", normal(successor), normal(after.into(want)), func(at jsontext.Pointer, got, want jsontext.Value) bool {
		if at != "/id" {
			unlisted = append(unlisted, FieldError{clip(string(at)), fmt.Sprintf(
				"is %s, but the predecessor and the corrections give %s; list every field that changes", showValue(got), showValue(want))})
		}
		return len(unlisted) < maxFieldErrors
	})
	if unlisted != nil {
		return unlisted
	}
	return nil
}
