package records

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"
)

func corrected(t *testing.T, predecessor string, changes ...Change) string {
	t.Helper()
	data, err := Correct([]byte(predecessor), "before", changes, "A slip.", time.Date(2026, 3, 4, 23, 0, 0, 0, time.FixedZone("", -7200)))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func parsed(t *testing.T, data string) *Record {
	t.Helper()
	r, err := Parse([]byte(data))
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestCorrectionChangesWhatItListsAndKeepsTheRest(t *testing.T) {
	const unknown = `"unknown": 9007199254740993`
	original := strings.Replace(sample(t), `"licence_class"`, unknown+`, "licence_class"`, 1)
	first := corrected(t, original, Change{"system.os", []byte(`"BSD"`)}, Change{"metrics[3].value", []byte(`1.50`)})
	second := corrected(t, first, Change{"system.os", []byte(`null`)})

	r := parsed(t, second)
	list, err := r.History.ParseCorrections()
	if err != nil || len(list) != 3 || string(list[2].Was) != `"BSD"` || list[2].Date != "2026-03-05" {
		t.Fatalf("corrections %+v: %v", list, err)
	}
	if r.System.OS != nil || *r.Metrics[3].Value != 1.5 || !strings.Contains(second, unknown) || !slices.Equal(r.History.Supersedes, []string{"before"}) {
		t.Errorf("the record has %+v and %+v", r.System, r.History)
	}
	if r.ID == parsed(t, first).ID || CheckCorrection([]byte(first), []byte(second)) != nil || SameCorrections([]byte(first), []byte(second)) {
		t.Error("the second correction does not follow the first under an id of its own")
	}
}

func TestWhatCannotBeCorrected(t *testing.T) {
	for _, c := range [][3]string{
		{"id", `"x"`, "cannot be corrected"},
		{"history.supersedes", `["x"]`, "cannot be corrected"},
		{"system.hardwear", `"x"`, "no field"},
		{"metrics[9999].value", `1`, "no field"},
		{"system.os.name", `"x"`, "no field"},
		{"", `1`, "no field"},
		{"licence_class", `"commercial"`, "nothing to correct"},
		{"system.os", `BSD`, "not JSON"},
		{"metrics", `"none"`, "metrics"},
	} {
		_, err := Correct([]byte(sample(t)), "before", []Change{{c[0], []byte(c[1])}}, "A slip.", time.Now())
		if err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s=%s: %v", c[0], c[1], err)
		}
	}
}

func TestUntrueCorrectionsArePointedAt(t *testing.T) {
	first := corrected(t, sample(t), Change{"system.os", []byte(`"BSD"`)})
	second := corrected(t, first, Change{"system.os", []byte(`"Hurd"`)})
	for _, c := range [][3]string{
		{`"was": "BSD"`, `"was": "Plan 9"`, "/history/corrections/1/was"},
		{`"now": "Hurd"`, `"now": "Plan 9"`, "/system/os"},
		{`"now": "BSD"`, `"now": "Plan 9"`, "/history/corrections"},
		{`"commercial"`, `"free"`, "/licence_class"},
		{`"licence_class"`, `"added": null, "licence_class"`, "/added"},
		{`"before"`, `"before", "another"`, "/history/supersedes"},
		{second, first, "/history/corrections"},
	} {
		err := CheckCorrection([]byte(first), []byte(strings.Replace(second, c[0], c[1], 1)))
		if invalid, ok := errors.AsType[Invalid](err); !ok || invalid[0].Pointer != c[2] {
			t.Errorf("with %.40s: %v, want a fault at %s", c[1], err, c[2])
		}
	}
}

func TestSupersedeChangesOnlyAnIDThatFollowsFromTheContent(t *testing.T) {
	for original, keepsID := range map[string]bool{sample(t): true, corrected(t, sample(t), Change{"system.os", []byte(`"BSD"`)}): false} {
		once, err := Supersede([]byte(original), "a", "b", "a")
		if err != nil {
			t.Fatal(err)
		}
		before, after := parsed(t, original), parsed(t, string(once))
		if (after.ID == before.ID) != keepsID || !slices.Equal(after.History.Supersedes, append(before.History.Supersedes, "a", "b")) {
			t.Errorf("%s became %s, and supersedes %q", before.ID, after.ID, after.History.Supersedes)
		}
		if twice, _ := Supersede(once, "b"); string(twice) != string(once) {
			t.Error("naming a record again changed the file")
		}
	}
}
