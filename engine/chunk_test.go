package engine

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/assaybench/assay/internal/must"
)

// plainEvents are a real vLLM's, and one that has every field of a chunk, however many it gains.
func plainEvents() (events [][]byte) {
	for _, path := range must.Get(filepath.Glob("vllm/testdata/*/*.sse")) {
		for line := range bytes.Lines(must.Get(os.ReadFile(path))) {
			if event, ok := bytes.CutPrefix(bytes.TrimSpace(line), []byte("data: ")); ok && bytes.Contains(event, []byte(`"choices"`)) {
				events = append(events, event)
			}
		}
	}
	var full chunk
	fill(reflect.ValueOf(&full).Elem(), new(0))
	full.Progress, full.Choices[0].Delta.ToolCalls = nil, nil
	return append(events, must.Get(json.Marshal(full, json.FormatNilSliceAsNull(true))))
}

// fill gives every field a value of its own.
func fill(v reflect.Value, count *int) {
	switch *count++; v.Kind() {
	case reflect.Struct:
		for _, field := range v.Fields() {
			fill(field, count)
		}
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), count)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), count)
	case reflect.String:
		v.SetString("\"€\n" + string(rune('a'+*count)))
	case reflect.Int:
		v.SetInt(int64(*count))
	case reflect.Float64:
		v.SetFloat(float64(*count) + 0.1)
	default:
	}
}

// skims reports whether an event can be skimmed, and fails the test if the full parser then reads it otherwise.
func skims(t *testing.T, reused *chunk, event []byte) bool {
	if !reused.skim(event) {
		return false
	}
	var parsed chunk
	if err := json.Unmarshal(event, &parsed, lenient); err != nil {
		t.Fatalf("skimmed %s: %v", event, err)
	}
	// Written out, a nil list and an empty one are the same.
	if got, want := must.Get(json.Marshal(reused)), must.Get(json.Marshal(parsed)); !bytes.Equal(got, want) {
		t.Fatalf("%s\nwas skimmed as %s\nand parsed as  %s", event, got, want)
	}
	return true
}

func TestSkimmingAgreesWithParsing(t *testing.T) {
	var c chunk
	events := plainEvents()
	for _, event := range events {
		if !skims(t, &c, event) {
			t.Errorf("gave up on %s", event)
		}
	}
	pieces := []string{
		"", `"`, `\`, `\u0061`, `\ud800`, "\xff", "\t", " ", ",", ":", "{", "}", "[", "]", "0", "-", ".", "e9", "99999999999999999999", "null",
		`"x":[[true,false],{"y":{}},0.5],`, `"usage":null,`, `"choices":[{}],`, `"c\u006fntent":"b",`, `"error":"e",`, `"tool_calls":[1],`, `"prompt_progress":{},`,
	}
	random, skimmed := rand.New(rand.NewPCG(1, 2)), 0
	const tries = 40_000
	for i := range tries {
		event := events[len(events)-1]
		if i%2 == 0 {
			event = events[random.IntN(len(events))]
		}
		at := random.IntN(len(event))
		if skims(t, &c, slices.Concat(event[:at], []byte(pieces[random.IntN(len(pieces))]), event[min(at+random.IntN(3), len(event)):])) {
			skimmed++
		}
	}
	if skimmed < tries/10 || skimmed > tries*9/10 {
		t.Errorf("skimmed %d of %d damaged events, so one outcome is hardly tried", skimmed, tries)
	}
}

func FuzzSkim(f *testing.F) {
	events := plainEvents()
	f.Add(events[1])
	f.Add(events[len(events)-1])
	f.Fuzz(func(t *testing.T, event []byte) { skims(t, new(chunk), event) })
}

func BenchmarkChunk(b *testing.B) {
	event := plainEvents()[1]
	var c chunk
	b.Run("skimmed", func(b *testing.B) {
		for b.Loop() {
			must.OK(b, c.parse(event))
		}
	})
	b.Run("parsed", func(b *testing.B) {
		for b.Loop() {
			must.OK(b, json.Unmarshal(event, new(chunk), lenient))
		}
	})
}
