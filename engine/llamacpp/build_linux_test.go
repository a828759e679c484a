package llamacpp

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/engine/internal/drivertest"
	"github.com/assaybench/assay/internal/fetch"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/internal/nvml/nvmltest"
	"github.com/assaybench/assay/records"
)

func TestABuildIsIdentifiedWithItsLibraries(t *testing.T) {
	spec := drivertest.TinySpec(t)
	spec.Path = must.Get(fetch.Install(t.Context(), Packages(false)[0], nil))
	judge := exec.Command("sh", "-c", "export LC_ALL=C; sha256sum libggml*.so.*.* libllama*.so.*.* libmtmd.so.*.*")
	judge.Dir = filepath.Join(spec.Path, "lib")
	driver, want := onCPU(t, spec), fmt.Sprintf("%x", sha256.Sum256(must.Get(judge.Output())))
	if got := driver.Describe().Build.LibrariesSHA256; got != want {
		t.Errorf("%q hash to %s, and not %s", driver.program.libraries, got, want)
	}
}

func TestFindSeesWhatARunWouldStartAndInstallsNothing(t *testing.T) {
	p := onCPU(t, drivertest.TinySpec(t)).program
	if found := must.Get(Find(t.Context())); found.Path != p.Path || found.Version != p.version || len(found.Doubts) != len(p.doubts) {
		t.Errorf("found %+v", found)
	}
	t.Setenv("ASSAY_CACHE", t.TempDir())
	if found := must.Get(Find(t.Context())); (found.Path == "") != (p.pkg != "") {
		t.Errorf("with an empty cache, found %+v", found)
	}
}

func TestDoubts(t *testing.T) {
	const (
		plain = "0.00.006.809 I system_info: n_threads = 2 (n_threads_batch = 2) / 2 | CPU : SSE3 = 1 | LLAMAFILE = 1 | OPENMP = 1 | REPACK = 1 | \n"
		tuned = "system_info: n_threads = 2 / 2 | CPU : SSE3 = 1 | AVX = 1 | AVX2 = 1 | \n"
		build = "build: 7880 (1a2b3c4) with GNU 14.3.0 for Linux x86_64"
	)
	for _, c := range []struct {
		log, backend string
		avx2         bool
		want         string
	}{
		{build + "\n" + plain, "cpu", true, "unoptimised-build"},
		{"system_info: n_threads = 2 / 2 | AVX = 1 | AVX2 = 0 |", "cpu", true, "unoptimised-build"},
		{plain, "cpu", false, ""},
		{plain, "cuda", true, ""},
		{tuned, "cpu", true, ""},
		{"a fork says nothing", "cpu", true, ""},
		{build + " (debug)\n" + tuned, "cuda", true, "debug-build"},
	} {
		var got []string
		for _, doubt := range doubtsIn(c.log, c.backend, c.avx2) {
			got = append(got, doubt.Code)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

// linkingCUDA is a program that links a CUDA runtime, and has the help of a fork without --list-devices.
func linkingCUDA(t *testing.T, major int) string {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "main.c"), []byte(`int puts(const char *); int main(void) { puts("--port"); }`), 0o644); err != nil {
		t.Fatal(err)
	}
	build := exec.Command("sh", "-c", fmt.Sprintf(`cc -shared -xc /dev/null -o libcudart.so.%d -Wl,-soname,libcudart.so.%[1]d &&
		cc main.c -o llama-server -Wl,--no-as-needed,-rpath,"$PWD" libcudart.so.%[1]d`, major))
	build.Dir = dir
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return dir
}

func TestAV100TakesOnlyABuildForCUDA12(t *testing.T) {
	spec := drivertest.TinySpec(t)
	nvmltest.Install(t, nvmltest.Driver{CUDAVersion: 13000, GPUs: []nvmltest.GPU{{Name: "Tesla V100", ComputeMajor: 7}}})
	spec.Path = linkingCUDA(t, 13)
	if _, err := Open(t.Context(), spec); err == nil || !strings.Contains(err.Error(), "use a build for CUDA 12") {
		t.Errorf("got %v", err)
	}
	spec.Path = linkingCUDA(t, 12)
	if d := must.Get(Open(t.Context(), spec)).Describe(); d.Build.Backend != "cuda" || d.Devices[0] != "Tesla V100" {
		t.Errorf("described as %+v", d)
	}
}

func TestAttachingToAForkWithOnlyOpenAIsRoutes(t *testing.T) {
	spec := drivertest.TinySpec(t)
	upstream := httputil.NewSingleHostReverseProxy(must.Get(url.Parse(must.Get(drivertest.Start(t, onCPU(t, spec), spec.Settings)).String())))
	routes := http.NewServeMux()
	routes.Handle("/v1/", upstream)
	fork := httptest.NewServer(routes)
	defer fork.Close()
	server := must.Get(drivertest.Start(t, must.Get(Open(t.Context(), engine.Spec{URL: fork.URL})), records.Settings{}))
	if server.Limits != (records.Limits{}) || server.Counters != nil || server.ResetCache != nil {
		t.Errorf("got %+v", server)
	}
}
