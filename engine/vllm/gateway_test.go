package vllm

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/internal/must"
)

func TestGatewayIsKnownByTheMeasuredModel(t *testing.T) {
	replies := map[string]string{
		"/v1/models": `{"data": [{"id": "other", "owned_by": "sglang"}, {"id": "ours", "owned_by": "vllm"}]}`,
		"/version":   `{"version": "0.11.0"}`,
	}
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if replies[r.URL.Path] == "" {
			w.WriteHeader(http.StatusNotFound)
		}
		must.Get(io.WriteString(w, replies[r.URL.Path]))
	}))
	defer gateway.Close()
	for model, want := range map[string]string{"ours": "0.11.0", "other": ""} {
		driver := must.Get(Open(t.Context(), engine.Spec{URL: gateway.URL, Model: model, Progress: io.Discard}))
		if got := driver.Describe().Build.Version; got != want {
			t.Errorf("%s is served by version %q, want %q", model, got, want)
		}
	}
}
