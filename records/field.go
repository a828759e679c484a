package records

import (
	"bytes"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// History is written on a record's JSON and not on a [Record], so that members which Assay
// does not know, and integers too large for a float, come through as they were.

var null = jsontext.Value("null")

// fieldPath splits "metrics[3].value" into its steps.
func fieldPath(field string) []string {
	return strings.Split(strings.NewReplacer("[", ".", "]", "").Replace(field), ".")
}

// FieldValue returns a field of a record's JSON, named as in a [Correction], or nil if there is none.
func FieldValue(record []byte, field string) jsontext.Value {
	_, value := swap(record, fieldPath(field), null)
	return value
}

// swap returns a document with another value at path, and the value that was there.
// That is nil for a member that its object lacked. If the path leads nowhere, the document is nil.
func swap(document jsontext.Value, path []string, value jsontext.Value) (swapped, was jsontext.Value) {
	if len(path) == 0 {
		return value, document
	}
	var (
		object    map[string]jsontext.Value
		list      []jsontext.Value
		container any
		child     jsontext.Value
	)
	switch i, err := strconv.ParseUint(path[0], 10, 31); {
	case document.Kind() == '{' && json.Unmarshal(document, &object) == nil:
		child, was = swap(object[path[0]], path[1:], value)
		container, object[path[0]] = object, child
	case err == nil && json.Unmarshal(document, &list) == nil && int(i) < len(list):
		child, was = swap(list[i], path[1:], value)
		container, list[i] = list, child
	}
	if child == nil {
		return nil, nil
	}
	swapped, _ = json.Marshal(container) // nil if value is not JSON
	return swapped, was
}

// normal is the form in which equal values are equal bytes. Absent is null.
func normal(v jsontext.Value) jsontext.Value {
	if v == nil {
		return null
	}
	v = v.Clone()
	_ = v.Canonicalize(jsontext.CanonicalizeRawInts(false)) // it has been parsed before
	return v
}

func same(a, b jsontext.Value) bool { return bytes.Equal(normal(a), normal(b)) }

// differences calls found with each innermost place where two normal values differ, until it returns false.
func differences(at jsontext.Pointer, a, b jsontext.Value, found func(at jsontext.Pointer, a, b jsontext.Value) bool) bool {
	if bytes.Equal(a, b) {
		return true
	}
	var (
		objectA, objectB map[string]jsontext.Value
		listA, listB     []jsontext.Value
	)
	switch kind := a.Kind(); {
	case kind != b.Kind():
	case kind == '{' && json.Unmarshal(a, &objectA) == nil && json.Unmarshal(b, &objectB) == nil:
		both := maps.Clone(objectA)
		maps.Copy(both, objectB)
		return !slices.ContainsFunc(slices.Sorted(maps.Keys(both)), func(key string) bool {
			return !differences(at.AppendToken(key), objectA[key], objectB[key], found)
		})
	case kind == '[' && json.Unmarshal(a, &listA) == nil && json.Unmarshal(b, &listB) == nil && len(listA) == len(listB):
		for i := range listA {
			if !differences(at.AppendToken(strconv.Itoa(i)), listA[i], listB[i], found) {
				return false
			}
		}
		return true
	}
	return found(at, a, b)
}

func showValue(v jsontext.Value) string {
	if v == nil {
		return "nothing"
	}
	return clip(string(normal(v)))
}
