// Package bandwidth measures how fast memory can be read, which bounds how fast a dense model decodes.
//
// Each measurement is a process of its own, so that a driver's crash or hang costs only the figure, and all of
// its memory is free again before an engine starts. That process is this same program, which init takes over.
package bandwidth

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/assaybench/assay/internal/display"
	"github.com/assaybench/assay/internal/redact"
	"github.com/assaybench/assay/measure/internal/machine"
	"github.com/assaybench/assay/records"
)

const (
	// childName is the first argument of a process that is to measure, and do nothing else.
	childName = "assay-bandwidth"
	// readFor is how long memory is read. The fastest pass counts, since whatever else happens can only slow one.
	readFor = 400 * time.Millisecond
)

// timeLimit allows for a driver that has to wake a GPU and compile a kernel.
var timeLimit = 30 * time.Second

var probes = map[string]func() (bytesPerSecond float64, err error){"host": probeHost, "gpu": probeGPU}

func init() {
	if len(os.Args) != 2 || os.Args[0] != childName || probes[os.Args[1]] == nil {
		return
	}
	time.AfterFunc(2*timeLimit, func() { os.Exit(1) }) // the parent has been killed
	rate, err := probes[os.Args[1]]()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Printf("\n%.0f\n", rate/1e6) // another package's init may have printed
	os.Exit(0)
}

// Measure gives the bandwidth of each GPU, or of the host's memory if there is none.
func Measure(ctx context.Context, gpus *machine.GPUs) (records.Bandwidth, error) {
	if gpus == nil {
		rate, err := inChild(ctx, "host", "GOMAXPROCS=") // every core that it may use, whatever this process was told
		if err != nil {
			return records.Bandwidth{}, err
		}
		return records.Bandwidth{Memory: "host", MBPerSecond: []int{rate}}, nil
	}
	b := records.Bandwidth{Memory: "gpu"}
	for _, gpu := range gpus.Cards {
		rate, err := inChild(ctx, "gpu", "CUDA_VISIBLE_DEVICES="+gpu.UUID(), "CUDA_CACHE_DISABLE=1")
		if err != nil {
			return records.Bandwidth{}, fmt.Errorf("GPU %d: %w", gpu.Index, err)
		}
		b.MBPerSecond = append(b.MBPerSecond, rate)
	}
	return b, nil
}

// Rates are as people read them: "843 GB/s, 840 GB/s".
func Rates(b records.Bandwidth) string {
	var rates []string
	for _, rate := range b.MBPerSecond {
		rates = append(rates, display.Figure(new(float64(rate)/1000))+" GB/s")
	}
	return strings.Join(rates, ", ")
}

// inChild returns megabytes a second.
func inChild(ctx context.Context, probe string, env ...string) (int, error) {
	path, err := self()
	if err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeLimit, fmt.Errorf("no result within %v", timeLimit))
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, path, probe)
	cmd.Args[0], cmd.Env, cmd.Stdout, cmd.Stderr = childName, append(os.Environ(), env...), &stdout, &stderr
	ended := make(chan error, 1)
	go func() { ended <- cmd.Run() }()
	select {
	case err = <-ended:
	case <-ctx.Done():
		// One that is stuck in the driver cannot be killed.
		select {
		case <-ended:
		case <-time.After(time.Second):
		}
	}
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	if err != nil {
		complaint, _, _ := strings.Cut(strings.TrimSpace(stderr.String()), "\n") // a crash goes on for pages
		return 0, fmt.Errorf("%.200s", cmp.Or(redact.Message(complaint), err.Error()))
	}
	printed := strings.TrimSpace(stdout.String())
	if rate, _ := strconv.Atoi(printed[strings.LastIndex(printed, "\n")+1:]); rate > 0 {
		return rate, nil
	}
	return 0, errors.New("the measuring process gave no figure")
}

// self is this program, provided that starting it would run this package's init.
func self() (string, error) {
	library := func(s debug.BuildSetting) bool { return s.Key == "-buildmode" && s.Value != "exe" && s.Value != "pie" }
	if info, ok := debug.ReadBuildInfo(); ok && slices.ContainsFunc(info.Settings, library) {
		return "", errors.New("this is a library in another program, and cannot start a copy of itself")
	}
	if runtime.GOOS == "linux" {
		return "/proc/self/exe", nil // the file may have been replaced since
	}
	return os.Executable()
}

// fastest repeats a pass over some bytes for readFor, and a few times at least. It returns the best bytes a second.
func fastest(bytes int64, pass func() error) (best float64, err error) {
	for began, passes := time.Now(), 0; passes < 3 || time.Since(began) < readFor; passes++ {
		start := time.Now()
		if err := pass(); err != nil {
			return 0, err
		}
		best = max(best, float64(bytes)/time.Since(start).Seconds())
	}
	return best, nil
}
