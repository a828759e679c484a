package publish

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/assaybench/assay/internal/suggest"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/standard"
)

// An assignment is FIELD=VALUE as someone typed it.
type assignment struct{ field, value string }

func parseAssignments(texts []string) (all []assignment, err error) {
	if len(texts) == 0 {
		return nil, inputf("nothing is corrected; add --set FIELD=VALUE, such as --set system.hardware='NVIDIA H100'")
	}
	for _, text := range texts {
		field, value, found := strings.Cut(text, "=")
		a := assignment{strings.TrimSpace(field), strings.TrimSpace(value)}
		switch {
		case !found || a.field == "":
			return nil, inputf("--set is %.100q; write FIELD=VALUE, such as system.hardware='NVIDIA H100'", text)
		case !utf8.ValidString(text):
			return nil, inputf("--set %.100q is not UTF-8 text; check the terminal's encoding", text)
		case a.value == "":
			return nil, inputf("--set gives %.100s no value; write null for unknown", a.field)
		case slices.ContainsFunc(all, func(b assignment) bool { return a.field == b.field }):
			return nil, inputf("--set gives %.100s twice; give one value", a.field)
		}
		all = append(all, a)
	}
	return all, nil
}

// change reads the value as what the field holds, so that a version of 1.10 stays text and a figure is a number.
// null, and text in double quotes, are JSON in any field.
func (a assignment) change(record []byte, checked *standard.Checked) (records.Change, error) {
	fields := standard.Correctable()
	if checked.Level == standard.Recomputed && !slices.Contains(fields, a.field) {
		if guess := suggest.Closest(a.field, fields); guess != "" {
			return records.Change{}, inputf("%.100s of a measured record cannot be corrected; did you mean %s?", a.field, guess)
		}
		return records.Change{Field: a.field}, nil // for the standard to refuse
	}
	if i := slices.IndexFunc(checked.Record.Metrics, func(m records.Metric) bool { return m.SourceField == a.field }); i >= 0 && records.FieldValue(record, a.field) == nil {
		a.field = fmt.Sprintf("metrics[%d].value", i)
	}

	text, _ := json.Marshal(a.value) // it is UTF-8
	asText, asJSON := records.Change{Field: a.field, Now: text}, records.Change{Field: a.field, Now: literal(a.value)}
	switch was, now := records.FieldValue(record, a.field).Kind(), asJSON.Now.Kind(); {
	case now == 'n' || now == '"':
		return asJSON, nil
	case was == '"':
		return asText, nil
	case was == 'n' || was == 0:
		// Only the format knows what an unknown field would hold.
		if _, err := records.Correct(record, checked.Record.ID, []records.Change{asJSON}, "trial", time.Time{}); err != nil {
			return asText, nil
		}
	case asJSON.Now == nil:
		kinds := map[jsontext.Kind]string{'0': "a number, such as 1250.5", 't': "true or false", 'f': "true or false", '[': `a JSON list, such as ["a", "b"]`, '{': "a JSON object"}
		return asText, inputf("%.100s is given %.100q; it takes %s", a.field, a.value, kinds[was])
	}
	return asJSON, nil
}

// literal is a value as JSON, allowing for True, +5 and .5, or nil if it can only be text.
func literal(value string) jsontext.Value {
	if lower := strings.ToLower(value); lower == "true" || lower == "false" {
		value = lower
	}
	if v := jsontext.Value(value); v.IsValid() && v.Kind() != '0' {
		return v
	}
	number, err := strconv.ParseFloat(value, 64)
	switch {
	case err != nil || math.IsInf(number, 0) || math.IsNaN(number):
		return nil
	case jsontext.Value(value).IsValid():
		return jsontext.Value(value)
	}
	return strconv.AppendFloat(nil, number, 'f', -1, 64)
}
