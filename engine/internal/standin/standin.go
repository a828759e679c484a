// Package standin plays the engines that need a GPU, each written from its source. Only tests import it.
//
// A stand-in is the test binary under another name. It adds itself to programs, reads its command line
// as strictly as the engine does, and serves the engine's routes over a [Core].
package standin

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/kballard/go-shellquote"
)

const roleVariable = "ASSAY_STANDIN"

// Variables for an engine's env setting, which make its stand-in misbehave.
const (
	OutOfMemory = "STANDIN_OUT_OF_MEMORY=1" // it dies while starting, in the engine's own words
	Fork        = "STANDIN_FORK=1"          // it has only OpenAI's routes
)

// programs holds each stand-in's main function, by the name of the engine's program.
var programs = map[string]func(args []string) error{}

// Main takes over a test binary that was started as a stand-in. Call it first in TestMain.
func Main() {
	if run := programs[os.Getenv(roleVariable)]; run != nil {
		fmt.Fprintln(os.Stderr, run(os.Args[1:]))
		os.Exit(1)
	}
}

// Program returns the path of a stand-in for the program of that name.
func Program(t testing.TB, name string) string {
	self, err := os.Executable()
	if err != nil || programs[name] == nil {
		t.Fatalf("there is no stand-in for %s (%v)", name, err)
	}
	path := filepath.Join(t.TempDir(), name)
	script := fmt.Sprintf("#!/bin/sh\n%s=%s exec %s \"$@\"\n", roleVariable, name, shellquote.Join(self))
	if err := os.WriteFile(path, []byte(script), 0o755); err != nil {
		t.Fatal(err)
	}
	return path
}

func outOfMemory() bool { return os.Getenv("STANDIN_OUT_OF_MEMORY") != "" }

// serve answers until the process is ended.
func serve(host, port string, routes http.Handler) error {
	return http.ListenAndServe(net.JoinHostPort(host, port), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if os.Getenv("STANDIN_FORK") != "" && r.URL.Path != "/v1/models" && r.URL.Path != "/v1/chat/completions" {
			http.NotFound(w, r)
			return
		}
		routes.ServeHTTP(w, r)
	}))
}
