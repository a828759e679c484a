package server

import (
	"bytes"
	"net/http"
	"slices"
	"strings"
	"testing"
)

func TestBulkCountsObjectsAndValuesExactly(t *testing.T) {
	for text, has := range map[string]bulk{
		`{}`:                            {1, 1},
		`[{},[],{"a":{}}]`:              {3, 5},
		`{"{,[":"{{,,[[","b":[1,null]}`: {1, 5},
		`[{"a":1,"a":2},{},`:            {2, 5},
	} {
		if err := has.check("it", []byte(text)); err != nil {
			t.Errorf("%s: %v", text, err)
		}
		wantError(t, bulk{has.objects - 1, has.values}.check("it", []byte(text)), "objects")
		wantError(t, bulk{has.objects, has.values - 1}.check("it", []byte(text)), "values")
	}
	if err := (bulk{}).check("it", []byte("users,tokens\n{1},[2]\n")); err != nil {
		t.Errorf("an imported table: %v", err)
	}
}

func TestCrowdedDocumentsAreRefusedUnparsed(t *testing.T) {
	s := newSite(t)
	key := s.publisher(t, "Lab")
	objects := strings.Repeat("{},", recordBulk.objects)
	crowded := result{record: bytes.Replace(sample().record, []byte(`"metrics": [`), []byte(`"metrics": [`+objects), 1)}
	s.refuses(t, crowded.signed(key), http.StatusRequestEntityTooLarge, "the record", "500,000 JSON objects")
	withArtifact := slices.Concat(sample().signed(key), []part{{"artifact", []byte("[" + objects + "{}]")}})
	s.refuses(t, withArtifact, http.StatusRequestEntityTooLarge, "the artifact", "500,000 JSON objects")
}
