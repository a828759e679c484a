package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const runtimeLimit = time.Minute

// A Runtime is the client of Docker or Podman.
type Runtime struct {
	Path   string
	Podman bool
}

// FindRuntime returns the one that ASSAY_CONTAINERS names, else the first of docker and podman that works.
func FindRuntime(ctx context.Context) (Runtime, error) {
	names := []string{"docker", "podman"}
	if named := os.Getenv("ASSAY_CONTAINERS"); named != "" {
		names = []string{named}
	}
	var refusal error
	for _, name := range names {
		path, err := exec.LookPath(name)
		if err != nil {
			continue
		}
		r := Runtime{Path: path}
		if host := os.Getenv("DOCKER_HOST"); filepath.Base(name) == "docker" && host != "" && !strings.HasPrefix(host, "unix:") {
			refusal = errors.New("DOCKER_HOST is not a local socket, and the engine must run on this machine; unset it")
		} else if _, err := r.ask(ctx, "version"); err != nil {
			refusal = cmp.Or(refusal, fmt.Errorf("%s does not work (%w); start it, and let this user use it", name, err))
		} else {
			version, _ := r.ask(ctx, "--version") // docker may be Podman under that name
			r.Podman = strings.Contains(strings.ToLower(version), "podman")
			return r, nil
		}
	}
	return Runtime{}, cmp.Or(ctx.Err(), refusal, fmt.Errorf("an image needs %s, and %w; install it, or drop --image", strings.Join(names, " or "), ErrNotFound))
}

// ask returns a command's standard output, or the last line of its complaint.
func (r Runtime) ask(ctx context.Context, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, runtimeLimit)
	defer cancel()
	out, err := exec.CommandContext(ctx, r.Path, args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		complaint := strings.TrimSpace(string(exit.Stderr))
		err = fmt.Errorf("%.200s", complaint[strings.LastIndex(complaint, "\n")+1:])
	}
	return string(out), err
}
