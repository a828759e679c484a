package records

import (
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/assaybench/assay/internal/must"
)

func oneOf(random *rand.Rand, choices ...any) any { return choices[random.IntN(len(choices))] }

func randomValue(random *rand.Rand, depth int) any {
	switch kind := random.IntN(4); {
	case depth > 0 && kind == 0:
		list := make([]any, random.IntN(3))
		for i := range list {
			list[i] = randomValue(random, depth-1)
		}
		return list
	case depth > 0 && kind == 1:
		object := map[string]any{}
		for range random.IntN(3) {
			object[oneOf(random, "a", "b", "c").(string)] = randomValue(random, depth-1)
		}
		return object
	}
	return oneOf(random, nil, true, -1.0, 0.0, 0.5, 1.0, 2.0, 3.0, float64(1<<63), "", "a", "éé", "abc")
}

// randomSchema uses keywords that a shortcut does not know only if it is odd.
func randomSchema(random *rand.Rand, depth int, odd bool) map[string]any {
	keywords := []map[string]any{
		{"type": oneOf(random, "integer", "number", "string", "array", "object", "boolean", []string{"integer", "null"})},
		{"minimum": random.IntN(3)}, {"maximum": random.IntN(3)}, {"minLength": random.IntN(3)}, {"maxLength": random.IntN(3)},
		{"minItems": random.IntN(3)}, {"maxItems": random.IntN(3)}, {"pattern": "^a"}, {"required": []string{"a"}}, {"additionalProperties": false},
	}
	if depth > 0 {
		inner := func() any { return randomSchema(random, depth-1, odd) }
		keywords = append(keywords, map[string]any{"items": inner()}, map[string]any{"properties": map[string]any{"a": inner(), "b": inner()}})
	}
	if odd {
		keywords = append(keywords, []map[string]any{
			{"enum": []any{1, "a"}}, {"const": nil}, {"uniqueItems": true}, {"exclusiveMinimum": 0}, {"maximum": uint64(1 << 63)}, {"minimum": 0.75},
			{"not": map[string]any{"type": "null"}}, {"maxProperties": 1}, {"items": false}, {"additionalProperties": map[string]any{"type": "null"}},
		}...)
	}
	schema := map[string]any{}
	for range 3 {
		maps.Copy(schema, keywords[random.IntN(len(keywords))])
	}
	return schema
}

func TestShortcutAgreesWithTheValidator(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for n := range 400 {
		odd := n%2 == 1
		document := randomSchema(random, 2, odd)
		document["$defs"] = map[string]any{"other": randomSchema(random, 1, odd)}
		switch n % 8 {
		case 1:
			document["$ref"] = "#/$defs/other"
		case 2, 3:
			document["items"] = map[string]any{"$ref": "#/$defs/other"}
		}
		text := must.Get(json.Marshal(document))
		schema := jsonschema.MustCompileString("urn:random", string(text))
		quick := newSchema(jsonschema.MustCompileString("urn:random", string(text)))
		for range 50 {
			value := randomValue(random, 2)
			data := must.Get(json.Marshal(value))
			if n%3 == 0 {
				data = []byte(strings.NewReplacer(`"a`, `"\u0061`, ",", " ,\n").Replace(string(data)))
			}
			if valid := schema.Validate(value) == nil; quick.accepts(data) != valid || (quick.validator.Validate(value) == nil) != valid {
				t.Fatalf("for %s in %s, the plain validator says %v", data, text, valid)
			}
		}
	}
}

func TestShortcutAcceptsOnlyOneStrictDocument(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	for _, document := range []string{`{"title": ""}`, `{"items": {"not": false}, "properties": {"a": {"not": false}}}`} {
		quick := newSchema(jsonschema.MustCompileString("urn:any", document))
		if !quick.accepts([]byte(nested(maxDepth))) {
			t.Errorf("%s refuses the greatest depth", document)
		}
		for _, text := range []string{
			"", "[", "[1,]", "[1}", `{"a"}`, `{1:2}`, `{"a":1,}`, "1 2", "[1e400]", `{"a":1,"\u0061":1}`, `{"a":{"b":1,"b":1}}`, "[\"\xff\"]", `["\ud800"]`, nested(maxDepth + 1),
		} {
			if quick.accepts([]byte(text)) {
				t.Errorf("%s accepts %q", document, text)
			}
		}
	}
}
