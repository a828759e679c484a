package model

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/assaybench/assay/internal/modeltest"
)

func mustResolveFolder(t *testing.T, ref string) Weights {
	t.Helper()
	w, err := ResolveFolder(t.Context(), ref, nil)
	check(t, err)
	return w
}

func TestFolder(t *testing.T) {
	dir := modeltest.Folder(t)
	put(t, filepath.Join(dir, "README.md"), []byte("\ufeff---\r\nlicense: other\r\nlicense_name: own-terms\r\n---\r\nlicense: mit"))
	file, err := os.ReadFile(filepath.Join(dir, "model.safetensors"))
	check(t, err)
	want := Weights{
		Path: dir, Name: "tiny", Licence: "own-terms", Format: "safetensors", Quantisation: "bf16",
		Parameters: modeltest.Parameters, Bytes: int64(len(file)), SHA256: []string{sum(file)},
		TrainedContext: modeltest.Context, KVBytesPerToken: 512, BytesPerToken: 2 * (modeltest.Parameters - 256*64),
	}
	if got := mustResolveFolder(t, dir); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}
