package client

import (
	"bytes"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const maxDifferences = 4

// differ returns an untruth that names the JSON members in which what a server says is not what has been proved.
func differ[T any](said, proved T) error {
	a, b := encode(said), encode(proved)
	if bytes.Equal(a, b) {
		return nil
	}
	// Values decide and not their spelling, since Postgres keeps no sign on a zero.
	var x, y any
	_, _ = json.Unmarshal(a, &x), json.Unmarshal(b, &y)
	found := differences("", x, y)
	if found == nil {
		return nil
	}
	return untruth{oneLine{fmt.Errorf("it shows %s", strings.Join(found[:min(len(found), maxDifferences)], ", and "))}}
}

// differences goes down to the values that differ, which in a long member could lie past where it is cut.
func differences(path string, said, proved any) (found []string) {
	switch a := said.(type) {
	case map[string]any:
		if b, ok := proved.(map[string]any); ok {
			both := maps.Clone(a)
			maps.Copy(both, b)
			for _, name := range slices.Sorted(maps.Keys(both)) {
				found = append(found, differences(strings.TrimPrefix(path+"."+name, "."), a[name], b[name])...)
			}
			return found
		}
	case []any:
		if b, ok := proved.([]any); ok && len(a) == len(b) {
			for i := range a {
				found = append(found, differences(fmt.Sprintf("%s[%d]", path, i), a[i], b[i])...)
			}
			return found
		}
	}
	if reflect.DeepEqual(said, proved) {
		return nil
	}
	return []string{fmt.Sprintf("%s as %s where the log and the signed files give %s", path, shown(said), shown(proved))}
}

func encode(v any) []byte {
	data, _ := json.Marshal(v, json.Deterministic(true)) // of wire types
	return data
}

func shown(value any) string {
	if value == nil {
		return "nothing"
	}
	return fmt.Sprintf("%.100s", encode(value))
}

func sameJSON(a, b jsontext.Value) bool {
	a, b = a.Clone(), b.Clone()
	return a.Canonicalize() == nil && b.Canonicalize() == nil && bytes.Equal(a, b)
}
