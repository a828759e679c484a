package engine

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/assaybench/assay/records"
)

func TestAStartIsGivenTimeWhileItShowsLife(t *testing.T) {
	const never = 1000 * time.Hour
	for _, c := range []struct {
		name                   string
		ready, lastLine, until time.Duration
	}{
		{"ten silent minutes", 10 * time.Minute, 0, 10 * time.Minute},
		{"an hour of loading", time.Hour, 59 * time.Minute, time.Hour},
		{"hung", never, 5 * time.Minute, 25 * time.Minute},
		{"talking for ever", never, never, 2 * time.Hour},
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			err := await(t.Context(), func() bool { return time.Since(began) >= c.ready }, nil, func() time.Duration { return time.Since(began) - c.lastLine })
			if waited := time.Since(began); (err == nil) != (c.ready < never) || waited.Truncate(time.Minute) != c.until {
				t.Errorf("%s: %v after %v", c.name, err, waited)
			}
		})
	}
}

func TestAnExitIsExplainedByItsLastWordsWithoutSecrets(t *testing.T) {
	log := filepath.Join(t.TempDir(), "engine.log")
	job := Job{
		Cmd:     exec.Command("sh", "-c", `echo key=opensesame; printf 'opensesame: CUDA out of memory' >&2; exit 3`),
		LogFile: log, Secrets: []string{"opensesame"}, Ready: func() bool { return false },
	}
	_, err := job.Start(t.Context())
	fault, _ := errors.AsType[*records.Fault](err)
	if fault == nil || fault.Kind != records.FaultOutOfMemory || !strings.HasSuffix(fault.Message, "(exit status 3): [secret]: CUDA out of memory") {
		t.Errorf("got %v", err)
	}
	if text, _ := os.ReadFile(log); string(text) != "key=[secret]\n[secret]: CUDA out of memory" {
		t.Errorf("the log holds %q", text)
	}
}

func TestAProgressBarIsASignOfLife(t *testing.T) {
	log, err := openLog(os.DevNull, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer log.close()
	log.mu.Lock()
	log.written = time.Now().Add(-time.Hour)
	log.mu.Unlock()
	_, _ = log.input.WriteString("\rLoading shards: 40%")
	for limit := time.Now().Add(time.Minute); log.silentFor() > startSilence; time.Sleep(time.Millisecond) {
		if time.Now().After(limit) {
			t.Fatal("it still counts as silent")
		}
	}
}

func TestLastWordsOfARealGPURunningOutOfMemory(t *testing.T) {
	const said = "ggml_backend_cuda_buffer_type_alloc_buffer: allocating 256000.00 MiB on device 0: cudaMalloc failed: out of memory"
	if line, kind := lastWords("0.02.504.714 E " + said + "\n"); line != said || kind != records.FaultOutOfMemory {
		t.Errorf("got %s: %s", kind, line)
	}
}

// The reader takes a long line in pieces, and the mark that follows it may fall across two.
func TestTheLogIsReadWhereverALongLineEnds(t *testing.T) {
	for _, short := range []int{0, 1, len(logMark) - 1} {
		path, line := filepath.Join(t.TempDir(), "engine.log"), strings.Repeat("#", logTailBytes-short)
		log, err := openLog(path, nil)
		if err != nil {
			t.Fatal(err)
		}
		_, _ = log.input.WriteString(line)
		giveUp := time.AfterFunc(time.Minute, func() { log.output.Close() })
		if text := log.text(); !giveUp.Stop() || text != line {
			t.Fatalf("of a line of %d bytes, the tail has %d", len(line), len(text))
		}
		log.close()
		if written, _ := os.ReadFile(path); string(written) != line {
			t.Errorf("of a line of %d bytes, the file has %d", len(line), len(written))
		}
	}
}
