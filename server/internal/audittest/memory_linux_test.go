package audittest

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"

	"github.com/assaybench/assay/client"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/signing"
)

var mirrorRecords = flag.Int("mirror-records", 10_000, "the larger of BenchmarkMirrorMemory's two sizes, a multiple of 1,000")

// batchRecords is how many records each publisher has.
const batchRecords = 100

// batch adds a publisher with a little of everything that a mirror has to remember.
// It returns the records' part, which several goroutines may do at once.
func (s *site) batch(publisher string) (publish func() error) {
	key, f := s.join(publisher), measured(s.t, publisher)
	s.act(key, announcement(f))
	s.act(key, withdrawal(s.publish(key, f).digest()))
	return func() (err error) {
		r, last := must.Get(records.Parse(foreign(publisher).data)), ""
		for i := 1; i < batchRecords && err == nil; i++ {
			// With the same hardware, most of the time would go on the server's finding each record's peers.
			r.ID, r.System.Hardware, r.History.Supersedes = records.NewID(), new(fmt.Sprint(publisher, ", machine ", i)), []string{}
			if i%10 == 0 {
				r.History.Supersedes = []string{last}
			}
			data := must.Get(r.Encode())
			last, err = records.Digest(data), s.post(key, data)
		}
		return err
	}
}

// post publishes a record without the client, whose checks of a receipt cost more than the server's work.
func (s *site) post(key *signing.Key, record []byte) error {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	err := errors.Join(form.WriteField("signature", string(must.Get(key.SignRecord(record)))), form.WriteField("record", string(record)), form.Close())
	if err != nil {
		return err
	}
	reply, err := http.Post(s.server.URL()+"/api/v1/records", form.FormDataContentType(), &body)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if said, err := io.ReadAll(reply.Body); err != nil || reply.StatusCode != http.StatusCreated {
		return fmt.Errorf("%s: %s", reply.Status, said)
	}
	return nil
}

// peakBytes runs a command, and returns its largest resident set, mapped files included.
// Rusage would not do, since a child's figure there begins at its parent's.
func peakBytes(b *testing.B, cmd *exec.Cmd) (peak float64) {
	var said bytes.Buffer
	cmd.Stderr = &said
	must.OK(b, cmd.Start())
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid)) // none once it has ended
		_, line, _ := strings.Cut(string(status), "VmHWM:")
		var kib float64
		if _, err := fmt.Sscan(line, &kib); err == nil {
			peak = max(peak, kib*1024)
		}
		select {
		case err := <-ended:
			if err != nil || peak == 0 {
				b.Fatalf("%v, with a peak of %g: %s%s", err, peak, &said, cmd.Stdout)
			}
			return peak
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// BenchmarkMirrorMemory has `assay mirror` copy a server into an empty folder, and again once it is ten times as large.
func BenchmarkMirrorMemory(b *testing.B) {
	assay := filepath.Join(b.TempDir(), "assay")
	if said, err := exec.Command("go", "build", "-o", assay, "../../../cmd/assay").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, said)
	}
	s, batches := newSite(b), 0
	for _, size := range []int{*mirrorRecords / 10, *mirrorRecords} {
		var writers errgroup.Group
		writers.SetLimit(8)
		for ; batches*batchRecords < size; batches++ {
			writers.Go(s.batch(fmt.Sprint("Lab ", batches)))
		}
		must.OK(b, writers.Wait())

		b.Run(fmt.Sprint("records=", size), func(b *testing.B) {
			var peak float64
			var cpu time.Duration
			for b.Loop() {
				var out bytes.Buffer
				cmd := exec.Command(assay, "mirror", s.server.URL(), "--out", b.TempDir(), "--json")
				cmd.Stdout = &out
				peak = max(peak, peakBytes(b, cmd))
				cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
				var m client.Mirrored
				must.OK(b, json.Unmarshal(out.Bytes(), &m))
				if audited := m.Evidence["reported"] + m.Evidence["recomputed"]; audited != size || m.States["superseded"] == 0 {
					b.Fatalf("it audited %v", m.States)
				}
			}
			b.ReportMetric(peak/1e6, "peak-MB")
			b.ReportMetric(cpu.Seconds()*1000/float64(b.N*size), "CPU-ms/record")
		})
	}
}
