package llamacpp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/engine/internal/ggml"
	"github.com/assaybench/assay/engine/internal/runner"
	"github.com/assaybench/assay/engine/internal/settings"
	"github.com/assaybench/assay/engine/model"
	"github.com/assaybench/assay/records"
)

func (l *launcher) Start(ctx context.Context, variant records.Settings, logFile string) (*engine.Server, error) {
	s := settings.Adapted(variant, l.settings)
	endpoint, process, err := l.launch(ctx, s, logFile)
	if fault, ok := errors.AsType[*records.Fault](err); ok {
		if l.crashedForItsSize(ctx, fault, s, logFile+".small") {
			fault.Kind, fault.Message = records.FaultOutOfMemory, "the engine crashed while starting, and starts with one small slot"
		}
		if fault.Kind == records.FaultOutOfMemory && len(l.program.devices) > 0 {
			err = cmp.Or(ggml.CheckOthers(l.program.listDevices(ctx)...), err)
		}
	}
	if err != nil {
		return nil, err
	}
	server, err := l.serve(ctx, endpoint, s, process.Log())
	if err != nil {
		process.Stop()
		return nil, fmt.Errorf("%w; its log is %s", err, logFile)
	}
	server.Process = process
	return server, nil
}

func (l *launcher) launch(ctx context.Context, s records.Settings, logFile string) (*engine.Endpoint, *engine.Process, error) {
	if err := l.checkFit(s); err != nil {
		return nil, nil, err
	}
	c := runner.Command{Env: ggml.Variables(s)}
	for _, path := range []string{place(l.weights), place(l.draft), l.slotFolder} {
		if path != "" {
			c.Read = append(c.Read, path)
		}
	}
	return l.program.Start(ctx, runner.Launch{Ready: "/health", LogFile: logFile, Command: func(port int) (_ runner.Command, err error) {
		c.Args, err = l.arguments(s, port)
		return c, err
	}})
}

// place is what a container must see of a model: llama.cpp looks for further shards beside the first.
func place(w model.Weights) string {
	if len(w.SHA256) > 1 {
		return filepath.Dir(w.Path)
	}
	return w.Path
}

// checkFit is for the CPU, where a launch that is too large cannot be left to fail by itself.
func (l *launcher) checkFit(s records.Settings) error {
	if len(l.program.devices) > 0 {
		return nil
	}
	tokens := l.kvTokens(s)
	if tokens == 0 && strings.Contains(l.program.help, "default: 0, 0 = loaded from model") {
		tokens = l.weights.TrainedContext
	}
	if hasArgumentLike(s, "-ctk", "-ctv", "--cache-type") {
		tokens = 0
	}
	return ggml.CheckHostMemory(ggml.Footprint(l.weights, tokens, s.KVType) + uint64(l.draft.Bytes))
}

// signalled is how a crash reads, and how a container's client reports SIGABRT, SIGKILL and SIGSEGV.
var signalled = regexp.MustCompile(`signal: |exit status 13[479]`)

// crashedForItsSize explains a start that ended in a signal. When it cannot allocate its KV cache,
// llama.cpp often crashes before its logging thread has said so. Starting it small settles the cause.
func (l *launcher) crashedForItsSize(ctx context.Context, fault *records.Fault, s records.Settings, logFile string) bool {
	if fault.Kind != records.FaultStartFailed || !signalled.MatchString(fault.Message) {
		return false
	}
	s.Slots, s.Context = 1, 256
	_, process, err := l.launch(ctx, s, logFile)
	process.Stop()
	return err == nil
}

// serve reads what a newly started engine really has, which may be less than was asked for.
func (l *launcher) serve(ctx context.Context, endpoint *engine.Endpoint, s records.Settings, log string) (_ *engine.Server, err error) {
	limits, pinned := readProps(ctx, endpoint).limits(), 0
	limits.KVTokens, limits.Threads = limits.Context, ggml.Threads(log)
	if splitsKV(s) {
		limits.KVTokens, pinned = limits.Context*limits.Slots, limits.Slots
	}
	if len(l.program.devices) > 0 {
		if limits.GPULayers, err = checkOffload(log, s); err != nil {
			return nil, err
		}
	}
	if s.Speculative != "" && deniesSpeculating(ctx, endpoint) {
		return nil, fmt.Errorf("llama.cpp started without speculative=%s, which this model or its draft model does not suit; drop that setting", s.Speculative)
	}
	server := newServer(ctx, endpoint, limits, pinned)
	// With a host-memory cache, an erased prompt would come back.
	if l.slotFolder != "" && argument(s, "-cram", "--cache-ram") == "" {
		server.ResetCache = eraser(ctx, endpoint, limits.Slots)
	}
	return server, nil
}

// checkOffload reads how many layers went to the GPU, and fails if the CPU took any that nobody gave it.
// It is the second guard, after the flags: newer builds do not log the count, which is then unknown.
func checkOffload(log string, s records.Settings) (layers *int, err error) {
	if strings.Contains(log, "no usable GPU found") || strings.Contains(log, "failed to initialize CUDA") {
		return nil, errors.New("llama.cpp fell back to the CPU; check the driver with nvidia-smi, or " + ggml.AskForCPU)
	}
	for _, o := range ggml.Offloads(log) {
		if o.On < o.Total && s.GPULayers == nil {
			return nil, fmt.Errorf("llama.cpp put only %d of %d layers on the GPU; to measure that on purpose, add --set gpu_layers=%[1]d", o.On, o.Total)
		}
		layers = cmp.Or(layers, &o.On)
	}
	return layers, nil
}
