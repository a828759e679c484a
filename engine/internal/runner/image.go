package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/assaybench/assay/internal/redact"
)

// An image is on this machine, and is run by its id, so that a tag which moves cannot change a run.
type image struct {
	runtime      Runtime
	id           string
	name, digest string // fit to publish
	entrypoint   []string
	cuda         string // the version that it was built on, or ""
}

func openImage(ctx context.Context, reference string, progress io.Writer) (*image, error) {
	if runtime.GOOS != "linux" { // elsewhere a container's loopback is that of a virtual machine
		return nil, errors.New("an image can be started only on Linux; drop --image, or start it yourself and give --url")
	}
	r, err := FindRuntime(ctx)
	if err != nil {
		return nil, err
	}
	i, err := r.inspect(ctx, reference, reference, runtime.GOARCH)
	if !errors.Is(err, errNoImage) {
		return i, err
	}
	if archive, note := carriedImage(reference, runtime.GOARCH); archive != "" {
		return r.load(ctx, reference, runtime.GOARCH, archive, note, progress)
	}
	if err := r.pull(ctx, reference, progress); err != nil {
		return nil, err
	}
	return r.inspect(ctx, reference, reference, runtime.GOARCH)
}

func (r Runtime) pull(ctx context.Context, reference string, progress io.Writer, flags ...string) error {
	fmt.Fprintf(progress, "Pulling the image %s\n", reference)
	pull := exec.CommandContext(ctx, r.Path, slices.Concat([]string{"pull"}, flags, []string{reference})...)
	pull.Stdout, pull.Stderr = progress, progress
	if pull.Run() != nil {
		return cmp.Or(ctx.Err(), fmt.Errorf("cannot pull the image %s; check its name, log in to its registry, or carry it here with `assay fetch`", reference))
	}
	return nil
}

var errNoImage = errors.New("has no image")

// inspect describes the image that the runtime holds under a name or an id, and that the operator calls reference.
func (r Runtime) inspect(ctx context.Context, held, reference, arch string) (*image, error) {
	described, err := r.ask(ctx, "image", "inspect", held)
	if err != nil {
		return nil, fmt.Errorf("%s %w %s; check it with `%[1]s image inspect`", path.Base(r.Path), errNoImage, reference)
	}
	var list []struct {
		ID           string `json:"Id"`
		RepoDigests  []string
		Architecture string
		Config       struct{ Entrypoint, Env []string }
	}
	if json.Unmarshal([]byte(described), &list) != nil || len(list) != 1 || !imageID.MatchString(list[0].ID) {
		return nil, fmt.Errorf("%s does not describe the image %s; check it with `%[1]s image inspect`", path.Base(r.Path), reference)
	}
	found := list[0]
	if found.Architecture != "" && found.Architecture != arch {
		return nil, fmt.Errorf("the image %s is for %s, and the machine is %s; pull the one for that", reference, found.Architecture, arch)
	}
	i := &image{runtime: r, id: strings.TrimPrefix(found.ID, "sha256:"), name: publicName(reference), entrypoint: found.Config.Entrypoint}
	i.digest = cmp.Or(registryDigest(reference, found.RepoDigests), "sha256:"+i.id)
	for _, variable := range found.Config.Env {
		if version, ok := strings.CutPrefix(variable, "CUDA_VERSION="); ok {
			i.cuda = version
		}
	}
	return i, nil
}

var (
	imageID = regexp.MustCompile(`^(sha256:)?[0-9a-f]{64}$`)
	tag     = regexp.MustCompile(`(:[^/@]*)?(@.*)?$`)
)

// registryDigest is the digest that others can pull the image by. One built here has none.
func registryDigest(reference string, known []string) string {
	if _, pinned, ok := strings.Cut(reference, "@"); ok && imageID.MatchString(pinned) {
		return pinned
	}
	// Docker leaves out the usual registry and namespace, however they were typed. Podman adds them.
	repository := strings.TrimPrefix(strings.TrimPrefix(tag.ReplaceAllString(reference, ""), "docker.io/"), "library/")
	for _, name := range slices.Sorted(slices.Values(known)) {
		if from, digest, _ := strings.Cut(name, "@"); imageID.MatchString(digest) && strings.HasSuffix("/"+from, "/"+repository) {
			return digest
		}
	}
	return ""
}

var publicRegistries = []string{"nvcr.io", "ghcr.io", "docker.io", "quay.io", "public.ecr.aws"}

// publicName leaves out a registry's host unless it is one of those that engines are published on.
func publicName(reference string) string {
	name, _, _ := strings.Cut(reference, "@")
	host, rest, nested := strings.Cut(name, "/")
	if nested && (strings.ContainsAny(host, ".:") || host == "localhost") && !slices.Contains(publicRegistries, host) {
		return "[registry]/" + redact.Log()(rest)
	}
	return name
}

// pathOf finds a program that the image starts by itself, which may not be on its PATH.
func (i *image) pathOf(program string) string {
	if len(i.entrypoint) > 0 && path.Base(i.entrypoint[0]) == program {
		return i.entrypoint[0]
	}
	return program
}
