package records

import (
	"bytes"
	"errors"
	"math"
	"math/big"
	"reflect"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v5"
)

// A shortcut reads the next value and reports whether it is valid, without building the tree that the validator
// needs, which costs several allocations for each metric and each token. It is made from the compiled schema,
// and hands the validator any part with a keyword that it does not know. Only the validator refuses, and says why.
type shortcut func(*jsontext.Decoder) bool

var errNotPlain = errors.New("ask the validator")

// UnmarshalJSONFrom leaves it to package json to pool decoders, and to refuse what follows the value.
func (valid shortcut) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	if !valid(d) {
		return errNotPlain
	}
	return nil
}

func (valid shortcut) accepts(data []byte) bool { return json.Unmarshal(data, &valid) == nil }

// understood are the members of a compiled schema that a shortcut checks.
var understood = []string{
	"Types", "Required", "Properties", "AdditionalProperties",
	"Items2020", "MinItems", "MaxItems", "MinLength", "MaxLength", "Pattern", "Minimum", "Maximum",
}

var anything = jsonschema.MustCompileString("urn:anything", `{"title": ""}`)

// hasOnly reports whether some members of a schema are all that constrain a value.
func hasOnly(s *jsonschema.Schema, members ...string) bool {
	blank := reflect.ValueOf(*anything)
	for field, value := range reflect.ValueOf(*s).Fields() {
		if field.IsExported() && field.Name != "Location" && field.Name != "Draft" && !slices.Contains(members, field.Name) &&
			!reflect.DeepEqual(value.Interface(), blank.FieldByIndex(field.Index).Interface()) {
			return false
		}
	}
	return true
}

// bound is a limit as a float, if comparing with that is exact.
func bound(limit *big.Rat, none float64) (value float64, exact bool) {
	if limit == nil {
		return none, true
	}
	value, _ = limit.Float64()
	return value, limit.IsInt() && math.Abs(value) < 1<<53
}

// shortcuts are those of a schema and its parts.
type shortcuts map[*jsonschema.Schema]shortcut

func (all shortcuts) of(s *jsonschema.Schema) shortcut {
	if s == nil {
		s = anything
	}
	if made, ok := all[s]; ok {
		return made
	}
	least, leastExact := bound(s.Minimum, math.Inf(-1))
	most, mostExact := bound(s.Maximum, math.Inf(1))
	switch {
	case s.Ref != nil && hasOnly(s, "Ref"):
		all[s] = all.of(s.Ref)
	case !hasOnly(s, understood...) || !leastExact || !mostExact || s.AdditionalProperties != nil && s.AdditionalProperties != false:
		all[s] = func(d *jsontext.Decoder) bool {
			var tree any
			return json.UnmarshalDecode(d, &tree) == nil && !deeperThan(maxDepth-d.StackDepth(), tree) && s.Validate(tree) == nil
		}
	default:
		r := &rule{Schema: s, least: least, most: most, members: map[string]member{}}
		all[s] = r.valid // before its parts, since the parts of anything are anything
		r.allow(s.Types)
		r.item, r.other = all.of(s.Items2020), all.of(nil)
		if s.AdditionalProperties == false {
			r.other = func(*jsontext.Decoder) bool { return false }
		}
		for _, name := range s.Required {
			r.members[name] = member{r.other, true}
		}
		for name, property := range s.Properties {
			r.members[name] = member{all.of(property), r.members[name].required}
		}
	}
	return all[s]
}

// A rule is a schema of only [understood] keywords.
type rule struct {
	*jsonschema.Schema
	kinds       [256]bool // by [jsontext.Kind]
	fractions   bool
	least, most float64
	item, other shortcut // other is for a member that the schema does not list
	members     map[string]member
}

type member struct {
	valid    shortcut
	required bool
}

func (r *rule) allow(types []string) {
	for name, kinds := range map[string]string{"null": "n", "boolean": "tf", "string": `"`, "integer": "0", "number": "0", "array": "[", "object": "{"} {
		for _, kind := range kinds {
			r.kinds[kind] = r.kinds[kind] || len(types) == 0 || slices.Contains(types, name)
		}
	}
	r.fractions = len(types) == 0 || slices.Contains(types, "number")
}

func (r *rule) valid(d *jsontext.Decoder) bool {
	kind := d.PeekKind()
	switch {
	case !r.kinds[kind]:
		return false
	case kind == '[':
		return enter(d) && r.validItems(d) && leave(d)
	case kind == '{':
		return enter(d) && r.validMembers(d) && leave(d)
	}
	value, err := d.ReadValue()
	switch {
	case err != nil:
		return false
	case kind == '0':
		n, err := strconv.ParseFloat(string(value), 64)
		return err == nil && n >= r.least && n <= r.most && (r.fractions || n == math.Trunc(n))
	case kind == '"' && (r.MinLength > 0 || r.MaxLength >= 0 || r.Pattern != nil):
		text := unquote(value)
		return within(utf8.RuneCount(text), r.MinLength, r.MaxLength) && (r.Pattern == nil || r.Pattern.Match(text))
	}
	return true
}

func (r *rule) validItems(d *jsontext.Decoder) bool {
	count := 0
	for ; d.PeekKind() != ']'; count++ {
		if !r.item(d) {
			return false
		}
	}
	return within(count, r.MinItems, r.MaxItems)
}

// validMembers can count those that are required, since the decoder refuses a name that comes twice.
func (r *rule) validMembers(d *jsontext.Decoder) bool {
	missing := len(r.Required)
	for d.PeekKind() != '}' {
		name, err := d.ReadValue()
		if err != nil {
			return false
		}
		m, listed := r.members[string(unquote(name))]
		if !listed {
			m.valid = r.other
		}
		if !m.valid(d) {
			return false
		}
		if m.required {
			missing--
		}
	}
	return missing == 0
}

func enter(d *jsontext.Decoder) bool {
	_, err := d.ReadToken()
	return err == nil && d.StackDepth() <= maxDepth
}

func leave(d *jsontext.Decoder) bool {
	_, err := d.ReadToken()
	return err == nil
}

func within(n, least, most int) bool { return n >= least && (most < 0 || n <= most) }

// unquote is for a string that the decoder has passed.
func unquote(quoted jsontext.Value) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	text, _ := jsontext.AppendUnquote(nil, quoted)
	return text
}
