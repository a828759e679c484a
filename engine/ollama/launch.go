package ollama

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/engine/internal/ggml"
	"github.com/assaybench/assay/engine/internal/runner"
	"github.com/assaybench/assay/engine/internal/settings"
	"github.com/assaybench/assay/internal/redact"
	"github.com/assaybench/assay/records"
)

// loadLimit is a last resort. Ollama itself gives up on a load that has stalled for five minutes.
const loadLimit = 2 * time.Hour

// The first form is of Ollama's own runners, and the second of its llama-server's command line.
var (
	slotsLine   = regexp.MustCompile(`(?:\bParallel:|"starting llama-server" .* -np )(\d+)`)
	threadsLine = regexp.MustCompile(`\bNumThreads:(\d+)`)
	memoryLine  = regexp.MustCompile(`(?im)^.*(?:out of (?:device )?memory|(?:failed|unable) to allocate).*$`)
)

func (l *launcher) Start(ctx context.Context, variant records.Settings, logFile string) (*engine.Server, error) {
	s := settings.Adapted(variant, l.settings)
	if len(l.program.devices) == 0 {
		tokens := min(s.Context, cmp.Or(l.weights.TrainedContext, s.Context)) * max(1, s.Slots)
		if err := ggml.CheckHostMemory(ggml.Footprint(l.weights, tokens, s.KVType)); err != nil {
			return nil, err
		}
	}
	private, err := l.program.serve(ctx, l.store, variables(s), logFile)
	if err != nil {
		return nil, err
	}
	limits, err := l.load(ctx, private, s)
	if err == nil {
		return &engine.Server{Endpoint: private.Endpoint, Limits: limits, Process: private.process}, nil
	}
	devices := devicesIn(private.process.Log())
	private.process.Stop()
	switch fault, ok := errors.AsType[*records.Fault](err); {
	case !ok:
		err = fmt.Errorf("%w; its log is %s", err, logFile)
	case fault.Kind == records.FaultOutOfMemory && len(l.program.devices) > 0:
		err = cmp.Or(ggml.CheckOthers(devices...), err)
	}
	return nil, cmp.Or(ctx.Err(), err)
}

// load reads what the model really got, which may be less than was asked for:
// Ollama caps the window at the model's, and gives some architectures one slot whatever it is told.
func (l *launcher) load(ctx context.Context, private *server, s records.Settings) (records.Limits, error) {
	c, _ := show(ctx, private.Endpoint) // loading says more of what is wrong
	speak(private.Endpoint, options(s, l.program.version), c.canThink())
	r, fault := load(ctx, private.Endpoint, loadLimit)
	log := private.process.Log()
	if fault != nil {
		return records.Limits{}, startFault(fault, log, private.Secrets...)
	}
	limits := records.Limits{Slots: runner.LastNumber(slotsLine, log), Context: r.Context, Threads: cmp.Or(runner.LastNumber(threadsLine, log), ggml.Threads(log))}
	limits.KVTokens = limits.Slots * limits.Context
	if len(l.program.devices) == 0 {
		return limits, checkHonoured(log, s)
	}
	if all := ggml.Offloads(log); len(all) > 0 {
		limits.GPULayers = &all[len(all)-1].On
	}
	return limits, cmp.Or(checkHonoured(log, s), checkOnGPU(r, s, log))
}

// startFault looks in the log too, since the reply often says only that a runner has died.
func startFault(fault *records.Fault, log string, secrets ...string) *records.Fault {
	if fault.Kind == records.FaultOutOfMemory {
		return fault
	}
	if line := memoryLine.FindString(log); line != "" {
		return &records.Fault{Kind: records.FaultOutOfMemory, Message: redact.Message(line, secrets...)}
	}
	return &records.Fault{Kind: records.FaultStartFailed, Status: fault.Status, Message: fault.Message}
}

// checkOnGPU takes it for a full GPU when Ollama gives the CPU layers that nobody gave it,
// so that the standard tries fewer slots and a shorter window.
func checkOnGPU(r residence, s records.Settings, log string) error {
	switch {
	case len(devicesIn(log)) == 0:
		return errors.New("the GPU is lost to Ollama, which fell back to the CPU; check the driver with nvidia-smi, or " + ggml.AskForCPU)
	case s.GPULayers == nil && r.GPUBytes < r.Bytes:
		return &records.Fault{
			Kind:    records.FaultOutOfMemory,
			Message: fmt.Sprintf("only %d%% of the model and its KV cache fit on the GPU, and Ollama gave the rest to the CPU", 100*r.GPUBytes/r.Bytes),
		}
	}
	return nil
}
