package ollama

import (
	"os"
	"testing"
)

// The line is what Ollama 0.33.0-rc2 logged on an H200.
func TestDevicesInARealLog(t *testing.T) {
	log, _ := os.ReadFile("testdata/h200.log")
	if got := devicesIn(string(log)); len(got) != 1 || got[0].ID != "CUDA" || got[0].Name != "NVIDIA H200" || got[0].Total>>30 != 139 || got[0].Free >= got[0].Total {
		t.Errorf("got %+v", got)
	}
}
