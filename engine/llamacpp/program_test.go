package llamacpp

import (
	"os"
	"slices"
	"testing"

	"github.com/assaybench/assay/engine/internal/ggml"
)

// The list is what a llama-server printed on an H200.
func TestDevicesInARealList(t *testing.T) {
	list, _ := os.ReadFile("testdata/h200-devices.txt")
	if got := devicesIn(string(list)); !slices.Equal(got, []ggml.Device{{ID: "CUDA0", Name: "NVIDIA H200", Total: 143155 << 20, Free: 142629 << 20}}) {
		t.Errorf("got %+v", got)
	}
}
