// Package drivertest holds what the tests of every driver share. Only tests import it.
package drivertest

import (
	"path/filepath"
	"testing"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/engine/model"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
)

// TinySpec is the random-weight model on one thread.
func TinySpec(t testing.TB) engine.Spec {
	path := filepath.Join(t.TempDir(), "tiny.gguf")
	must.OK(t, model.WriteRandom(path))
	return engine.Spec{Model: path, Settings: records.Settings{Threads: 1}}
}

// Start starts an engine that stops with the test.
func Start(t testing.TB, driver engine.Driver, settings records.Settings) (*engine.Server, error) {
	server, err := driver.Start(t.Context(), settings, filepath.Join(t.TempDir(), "engine.log"))
	if err == nil {
		t.Cleanup(server.Process.Stop)
	}
	return server, err
}
