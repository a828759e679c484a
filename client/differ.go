package client

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const maxDifferences = 4

// differ returns an untruth that names the JSON members in which what a server says is not what has been proved.
func differ[T any](said, proved T) error {
	a, b := members(said), members(proved)
	names := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(names)
	var differences []string
	for _, name := range slices.Compact(names) {
		if string(a[name]) != string(b[name]) && len(differences) < maxDifferences {
			differences = append(differences, fmt.Sprintf("%s as %s where the log and the signed files give %s", name, shown(a[name]), shown(b[name])))
		}
	}
	if differences == nil {
		return nil
	}
	return untruth{oneLine{fmt.Errorf("it shows %s", strings.Join(differences, ", and "))}}
}

func members(v any) (object map[string]jsontext.Value) {
	data, _ := json.Marshal(v, json.Deterministic(true)) // of wire types
	_ = json.Unmarshal(data, &object)
	return object
}

func shown(value jsontext.Value) string {
	if value == nil {
		return "nothing"
	}
	return fmt.Sprintf("%.100s", string(value))
}
