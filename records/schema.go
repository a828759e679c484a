package records

import (
	"cmp"
	"errors"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/assaybench/assay/schemas"
)

var (
	recordSchema  = compiled("record.schema.json")
	enrolSchema   = compiled("enrol.schema.json")
	outcomeSchema = compiled("evidence.schema.json#/$defs/outcome")
	planSchema    = compiled("evidence.schema.json#/$defs/plan")
	setupSchema   = compiled("evidence.schema.json#/$defs/setup")
	variantSchema = compiled("evidence.schema.json#/$defs/variant")
	traceSchema   = compiled("evidence.schema.json#/$defs/trace")
)

// A schema has two ways to reach one verdict: a quick one for a document that is valid, and one that says what is wrong.
type schema struct {
	shortcut
	validator *jsonschema.Schema
}

func newSchema(validator *jsonschema.Schema) *schema {
	all := shortcuts{}
	s := &schema{all.of(validator), validator}
	stopListsEarly(validator, all)
	return s
}

func compiled(name string) func() *schema {
	return sync.OnceValue(func() *schema {
		compiler := jsonschema.NewCompiler()
		compiler.AssertFormat = true
		compiler.LoadURL = func(url string) (io.ReadCloser, error) { return schemas.FS.Open(path.Base(url)) }
		return newSchema(compiler.MustCompile("https://github.com/assaybench/assay/schemas/" + name))
	})
}

// stopListsEarly makes every list stop at its first bad item. The validator would report them all,
// in several hundred times the document's size of memory.
func stopListsEarly(s *jsonschema.Schema, all shortcuts) {
	if s == nil {
		return
	}
	if items := s.Items2020; items != nil {
		s.Items2020, s.Extensions = nil, map[string]jsonschema.ExtSchema{"items": untilFirstError{items, all.of(items)}}
		stopListsEarly(items, all)
	}
	stopListsEarly(s.Ref, all)
	for _, property := range s.Properties {
		stopListsEarly(property, all)
	}
}

type untilFirstError struct {
	items *jsonschema.Schema
	shortcut
}

func (u untilFirstError) Validate(ctx jsonschema.ValidationContext, value any) error {
	list, _ := value.([]any)
	for i, item := range list {
		if text, err := json.Marshal(item); err == nil && u.accepts(text) {
			continue
		}
		if err := ctx.Validate(u.items, "items", item, strconv.Itoa(i)); err != nil {
			return err
		}
	}
	return nil
}

// schemaErrors flattens the validator's tree to its leaves, which are the ones that name a field.
func schemaErrors(err error) error {
	root, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return err
	}
	var found Invalid
	var walk func(*jsonschema.ValidationError)
	walk = func(e *jsonschema.ValidationError) {
		for _, cause := range e.Causes {
			walk(cause)
		}
		if len(e.Causes) > 0 {
			return
		}
		if names, unknown := strings.CutPrefix(e.Message, "additionalProperties "); unknown {
			found = append(found, FieldError{e.InstanceLocation, "this version of Assay does not know " + clip(strings.TrimSuffix(names, " not allowed")) + "; upgrade it"})
			return
		}
		names, missing := strings.CutPrefix(e.Message, "missing properties: ")
		if !missing {
			found = append(found, FieldError{e.InstanceLocation, clip(e.Message)})
			return
		}
		for name := range strings.SplitSeq(names, ", ") {
			found = append(found, FieldError{e.InstanceLocation + "/" + strings.Trim(name, "'"), "is missing"})
		}
	}
	walk(root)
	// The validator visits members in map order.
	slices.SortStableFunc(found, func(a, b FieldError) int { return cmp.Compare(a.Pointer, b.Pointer) })
	return found[:min(len(found), maxFieldErrors)]
}

// clip shortens text that came from a document to what a message can hold.
func clip(text string) string {
	const most = 200
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}
