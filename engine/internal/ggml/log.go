package ggml

import (
	"regexp"
	"strconv"

	"github.com/assaybench/assay/engine/internal/runner"
)

var (
	threadsLine = regexp.MustCompile(`system.info: n_threads = (\d+)`)
	offloadLine = regexp.MustCompile(`offloaded (\d+)/(\d+) layers to GPU`)
)

// Threads is how many a llama-server logged that it uses, or 0.
func Threads(log string) int { return runner.LastNumber(threadsLine, log) }

// An Offload is how many of a model's layers went to the GPU.
type Offload struct{ On, Total int }

// Offloads has one for each model in a log, a draft model after the main one. Some builds log none.
func Offloads(log string) (all []Offload) {
	for _, match := range offloadLine.FindAllStringSubmatch(log, -1) {
		on, _ := strconv.Atoi(match[1])
		total, _ := strconv.Atoi(match[2])
		all = append(all, Offload{on, total})
	}
	return all
}
