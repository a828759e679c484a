package runner

import (
	"context"
	"encoding/csv"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/assaybench/assay/records"
)

// command runs c in a new container. cleanUp removes that, which a killed client would leave running.
func (i *image) command(ctx context.Context, c Command, gpus GPUs) (cmd *exec.Cmd, cleanUp []string, err error) {
	name := "assay-" + records.NewID()[:12]
	args := []string{
		"run", "--rm", "--name", name, "--pull", "never",
		"--network", "host", // a published port would put a proxy between the engine and the clock
		"--ipc", "host", // engines pass tensors between their processes through shared memory
		"--env-file", "/dev/stdin", // values stay out of the process list
		// Compiled kernels outlast the restarts of adaptation.
		"--mount", "type=volume,source=assay-" + i.id[:12] + ",target=/root/.cache",
	}
	args = append(args, i.gpuFlags(gpus)...)
	mounts, err := mountFlags(c)
	if err != nil {
		return nil, nil, err
	}
	args = append(args, mounts...)
	// NVIDIA's entry point sets up CUDA's forward compatibility, and then runs its arguments.
	if len(i.entrypoint) == 1 && path.Base(i.entrypoint[0]) == "nvidia_entrypoint.sh" {
		args = append(args, i.id, c.Program)
	} else {
		args = append(args, "--entrypoint", c.Program, i.id)
	}
	cmd = exec.CommandContext(ctx, i.runtime.Path, append(args, c.Args...)...)
	cmd.Stdin = strings.NewReader(strings.Join(c.Env, "\n") + "\n")
	cleanUp = []string{i.runtime.Path, "rm", "--force", name}
	if i.runtime.Podman {
		cleanUp = append(cleanUp, "--time", "0") // it would ask politely for ten seconds more
	}
	return cmd, cleanUp, nil
}

// pidOf is the first process of the container that cmd runs, as this machine numbers it, or 0.
func (i *image) pidOf(ctx context.Context, cmd *exec.Cmd) int {
	name := cmd.Args[slices.Index(cmd.Args, "--name")+1]
	out, _ := i.runtime.ask(ctx, "container", "inspect", "--format", "{{.State.Pid}}", name)
	pid, _ := strconv.Atoi(strings.TrimSpace(out))
	return pid
}

// gpuFlags names each GPU by its UUID, since a runtime knows nothing of CUDA_VISIBLE_DEVICES.
func (i *image) gpuFlags(gpus GPUs) []string {
	var ids, devices []string
	for _, card := range gpus.Cards {
		ids, devices = append(ids, card.UUID()), append(devices, "--device", "nvidia.com/gpu="+card.UUID())
	}
	switch {
	case len(ids) == 0:
		// CUDA images ask for every GPU, and get them where NVIDIA's runtime is the default.
		return []string{"--env", "NVIDIA_VISIBLE_DEVICES=void"}
	case i.runtime.Podman:
		return append(devices, "--security-opt", "label=disable")
	}
	return []string{"--gpus", fields("device=" + strings.Join(ids, ",")), "--ulimit", "memlock=-1", "--ulimit", "stack=67108864"}
}

// filesIn lists the files that raw arguments and variables name, such as a chat template, unless a folder in seen has them.
// Folders are left alone, since one such as /tmp or /usr/lib would hide the image's own.
func filesIn(s records.Settings, seen []string) (files []string) {
	for _, word := range slices.Concat(s.Args, s.Env) {
		if _, value, assigned := strings.Cut(word, "="); assigned && !filepath.IsAbs(word) {
			word = value
		}
		info, err := os.Stat(word)
		if err == nil && filepath.IsAbs(word) && info.Mode().IsRegular() && !slices.ContainsFunc(seen, func(folder string) bool { return strings.HasPrefix(word, folder+"/") }) {
			files = append(files, filepath.Clean(word))
		}
	}
	return files
}

func mountFlags(c Command) (flags []string, err error) {
	writable := map[string]bool{}
	for _, given := range slices.Concat(c.Read, c.Write) {
		writable[given] = slices.Contains(c.Write, given)
		if err := linkedFrom(given, func(target string) { writable[target] = false }); err != nil {
			return nil, err
		}
	}
	for _, target := range slices.Sorted(maps.Keys(writable)) {
		source, err := filepath.EvalSymlinks(target)
		if err != nil {
			return nil, err
		}
		mount := []string{"type=bind", "source=" + source, "target=" + target}
		if !writable[target] {
			mount = append(mount, "readonly")
		}
		flags = append(flags, "--mount", fields(mount...))
	}
	return flags, nil
}

// linkedFrom finds what the symbolic links in a folder point to outside it. The hub's cache keeps
// every file of a model as a link to a blob.
func linkedFrom(folder string, found func(target string)) error {
	resolved, err := filepath.EvalSymlinks(folder)
	if err != nil {
		return err
	}
	return filepath.WalkDir(resolved, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() != fs.ModeSymlink {
			return err
		}
		target, err := os.Readlink(file)
		if _, dangling := os.Stat(file); err != nil || dangling != nil {
			return err
		}
		if !filepath.IsAbs(target) {
			// From where the container will see the link.
			target = filepath.Join(folder, filepath.Dir(strings.TrimPrefix(file, resolved)), target)
		}
		if !strings.HasPrefix(target, folder+"/") {
			found(target)
		}
		return nil
	})
}

// fields joins the parts of a flag's value as CSV, which is how the runtimes read them.
func fields(parts ...string) string {
	var line strings.Builder
	_ = csv.NewWriter(&line).WriteAll([][]string{parts}) // a Builder never fails
	return strings.TrimSuffix(line.String(), "\n")
}
