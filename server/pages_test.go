package server

import (
	"net/http"
	"strings"
	"testing"

	"github.com/assaybench/assay/internal/must"
)

func TestPagesSayWhatBecameOfARecord(t *testing.T) {
	s := newSite(t)
	key, first := s.publisher(t, "Lab"), measured(t, 1, "Lab")
	second := first.corrected("system.hardware", `"The right machine"`)
	third := measured(t, 2, "Lab").superseding(second.digest())
	a, b, c := s.publish(t, key, first), s.publish(t, key, second), s.publish(t, key, third)
	page := func(id string, status int, texts ...string) string {
		t.Helper()
		return string(s.get(t, "/records/"+id).want(t, status, texts...).body)
	}
	page(a.ID, http.StatusOK, "by a correction", "/records/"+b.ID, "The right machine", "A slip.", "The latest is <a href=\"/records/"+c.ID)
	page(b.ID, http.StatusOK, "by a newer result", "Corrections, signed with this record")
	if strings.Contains(page(c.ID, http.StatusOK, "/records/"+a.ID), `class="banner`) {
		t.Error("a current record has a banner")
	}
	if list := string(s.get(t, "/").want(t, http.StatusOK, c.ID, "/?state=superseded").body); strings.Contains(list, a.ID) {
		t.Error("the list shows a superseded record unasked")
	}
	s.get(t, "/?state=superseded").want(t, http.StatusOK, a.ID, b.ID)

	s.act(t, key, withdrawal(c.SHA256)).want(t, http.StatusCreated)
	must.Get(s.admin.Revoke(t.Context(), Revocation{Key: c.KeyDigest, CompromisedAt: c.PublishedAt}))
	s.takeDown(t, b.SHA256, *third.parsed().AdaptiveCell.Attempts[0].SHA256)
	page(a.ID, http.StatusOK, "by a correction", "which has been withdrawn")
	page(c.ID, http.StatusOK, "The GPU was throttled.", "Key compromised", "key-compromised", "Evidence taken down", "It held a token.", "can no longer be checked")
	if gone := page(b.ID, http.StatusGone, "It held a token.", "/records/"+c.SHA256); strings.Contains(gone, "The right machine") {
		t.Error("the page of a takedown shows what was taken down")
	}
	s.get(t, "/?state=all").want(t, http.StatusOK, "Taken down", "Key compromised")
}
