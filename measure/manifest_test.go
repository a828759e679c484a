package measure

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/assaybench/assay/records"
)

// firstMembers are all that a setup could have in a run of the first format.
var firstMembers = strings.Fields(`format machine engine model declared hardware os arch cpu cores memory_gib gpus driver cuda name
	memory_mib compute_capability version binary_sha256 package backend recipe attached adjustable request_fields settings threads
	repo revision licence quantisation parameters weights_sha256 converted_from_sha256 random_weights`)

func keepFirstMembers(value any) {
	object, _ := value.(map[string]any)
	maps.DeleteFunc(object, func(name string, member any) bool {
		keepFirstMembers(member)
		return !slices.Contains(firstMembers, name)
	})
}

func TestARunOfTheFirstFormatResumesWithItsOwnSetup(t *testing.T) {
	p, dir := onLlamaCpp(t), t.TempDir()
	run, err := Open(t.Context(), p, dir, nil)
	if err != nil {
		t.Fatal(err)
	}
	run.Close()
	var setup any
	old := run.state.manifest
	_ = json.Unmarshal(old.Setup, &setup)
	keepFirstMembers(setup)
	old.Format = firstManifestFormat
	if old.Setup, _ = records.Canonical(setup); len(old.Setup) == len(run.state.Setup) {
		t.Fatal("the setup has no later member")
	}
	data, _ := json.Marshal(old)
	if err := errors.Join(os.WriteFile(filepath.Join(dir, "run.json"), data, 0o644), os.MkdirAll(filepath.Join(dir, "journal", "1x300-cold"), 0o755)); err != nil {
		t.Fatal(err)
	}

	if _, err := runIn(t.Context(), p, dir); err != nil {
		t.Fatal(err)
	}
	if got := results(t, dir)["1x300-cold"].Evidence.Outcome; got.SetupSHA256 != records.Digest(old.Setup) || got.RunID != old.RunID {
		t.Errorf("got %+v", got)
	}
	p.Engine.Settings.Speculative = "ngram"
	if _, err := runIn(t.Context(), p, dir); !errors.Is(err, ErrOtherRun) {
		t.Errorf("with a later setting: %v", err)
	}
}

func TestTheFirstFormatKnewLessOfTheSameThings(t *testing.T) {
	setupOf := func(cpu, licence string) records.Setup {
		return records.Setup{Machine: records.Machine{CPU: cpu, Hardware: cpu + ", 20 cores"}, Model: records.Weights{Licence: licence}}
	}
	for _, c := range []struct {
		then, now records.Setup
		resumes   bool
	}{
		{setupOf("A725", ""), setupOf("A725 + X925", "mit"), true},
		{setupOf("A725", "mit"), setupOf("A725", "mit"), true},
		{setupOf("A725", "mit"), setupOf("A725", "other"), false},
		{setupOf("A520", ""), setupOf("A725 + X925", ""), false},
	} {
		begun, _ := json.Marshal(c.then)
		got := asInFirstFormat(c.now, manifest{Setup: begun})
		if same := reflect.DeepEqual(got.Machine, c.then.Machine) && reflect.DeepEqual(got.Model, c.then.Model); same != c.resumes {
			t.Errorf("%+v became %+v", c.then, got)
		}
	}
}
