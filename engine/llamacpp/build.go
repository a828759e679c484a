package llamacpp

import (
	"context"
	"debug/elf"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/engine/internal/ggml"
	"github.com/assaybench/assay/engine/internal/runner"
)

var (
	linkedLine  = regexp.MustCompile(`(?m)> (/.+?)(?: \(0x\w+\))?$`)
	backendLine = regexp.MustCompile(`(?m)^.*loaded \w+ backend from (/.+)$`)
)

// findLibraries asks the system's loader, since a llama-server is a small part of its engine's code.
// A build that loads its backends by itself picks one by the CPU, and all of them identify it.
func (p *program) findLibraries(ctx context.Context, greeting string) []string {
	var paths []string
	trace, _ := p.Output(ctx, runner.Command{Args: []string{"--version"}, Env: []string{"LD_TRACE_LOADED_OBJECTS=1", "DYLD_PRINT_LIBRARIES=1"}})
	for _, match := range linkedLine.FindAllStringSubmatch(trace, -1) {
		paths = append(paths, match[1])
	}
	for _, match := range backendLine.FindAllStringSubmatch(greeting, -1) {
		entries, _ := os.ReadDir(filepath.Dir(match[1]))
		for _, entry := range entries {
			if strings.HasPrefix(entry.Name(), "libggml") {
				paths = append(paths, filepath.Join(filepath.Dir(match[1]), entry.Name()))
			}
		}
	}
	return ggml.Own(paths)
}

// cudaVersion is the major version of the CUDA that any of the files links, or "".
func cudaVersion(files []string) string {
	for _, path := range files {
		file, err := elf.Open(path)
		if err != nil {
			continue
		}
		needed, _ := file.ImportedLibraries()
		file.Close()
		for _, library := range needed {
			if name, major, _ := strings.Cut(library, ".so."); name == "libcudart" || name == "libcublas" {
				return major
			}
		}
	}
	return ""
}

var (
	debugLine    = regexp.MustCompile(`(?m)\bbuild\b.* with .* for .* \(debug\)$`)
	featuresLine = regexp.MustCompile(`system.info: .*\|.*`)
)

func doubtsIn(log, backend string, cpuHasAVX2 bool) (doubts []engine.Doubt) {
	if debugLine.MatchString(log) {
		doubts = append(doubts, engine.Doubt{
			Code:    "debug-build",
			Message: "This llama.cpp is a debug build, which is much slower than a release.",
			Remedy:  "Build it with -DCMAKE_BUILD_TYPE=Release.",
		})
	}
	if features := featuresLine.FindString(log); backend == "cpu" && cpuHasAVX2 && features != "" && !strings.Contains(features, "AVX2 = 1") {
		doubts = append(doubts, engine.Doubt{
			Code:    "unoptimised-build",
			Message: "This llama.cpp was built without AVX2, which this CPU has, so it is much slower than it could be.",
			Remedy:  "Give a build for this machine with --engine-path, or use --image ghcr.io/ggml-org/llama.cpp:server.",
		})
	}
	return doubts
}
