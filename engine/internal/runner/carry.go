package runner

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"

	"github.com/go-json-experiment/json"

	"github.com/assaybench/assay/internal/atomicfile"
	"github.com/assaybench/assay/internal/dirs"
)

// A carried image is an archive in Assay's cache, for a machine with no network. Loading one loses the digest
// that its registry knows it by, so a note beside it keeps that. The note is written last.
type carried struct {
	ID     string `json:"id"`
	Digest string `json:"digest"`
}

func archiveOf(reference, arch string) (string, error) {
	cache, err := dirs.Cache()
	return filepath.Join(cache, "images", fmt.Sprintf("%.8x-%s.tar", sha256.Sum256([]byte(reference)), arch)), err
}

// carriedImage returns the zero value if there is none.
func carriedImage(reference, arch string) (archive string, note carried) {
	archive, err := archiveOf(reference, arch)
	data, _ := os.ReadFile(archive + ".json")
	if _, gone := os.Stat(archive); err != nil || gone != nil || json.Unmarshal(data, &note) != nil || !imageID.MatchString(note.ID) || !imageID.MatchString(note.Digest) {
		return "", carried{}
	}
	return archive, note
}

// SaveImage puts an image for the given architecture into Assay's cache, from which a run loads it, and returns the archive's path.
func SaveImage(ctx context.Context, reference, arch string, progress io.Writer) (string, error) {
	r, err := FindRuntime(ctx)
	if err != nil {
		return "", err
	}
	i, err := r.inspect(ctx, reference, reference, arch)
	if archive, note := carriedImage(reference, arch); archive != "" && (err != nil || i.id == note.ID) {
		return archive, nil
	}
	if err != nil {
		if err := r.pull(ctx, reference, progress, "--platform", "linux/"+arch); err != nil {
			return "", err
		}
		if i, err = r.inspect(ctx, reference, reference, arch); err != nil {
			return "", err
		}
	}
	archive, err := archiveOf(reference, arch)
	if err != nil {
		return "", err
	}
	fmt.Fprintf(progress, "Saving the image %s\n", reference)
	partial := archive + ".partial"
	_ = os.Remove(partial) // Podman will not write over one
	defer os.Remove(partial)
	if err := os.MkdirAll(filepath.Dir(archive), 0o755); err != nil {
		return "", fmt.Errorf("%w; set ASSAY_CACHE to a folder that Assay may write to", err)
	}
	// By id, so that loading it moves no tag of the other machine's.
	save := exec.CommandContext(ctx, r.Path, "save", "--output", partial, i.id)
	save.Stderr = progress
	if save.Run() != nil {
		return "", cmp.Or(ctx.Err(), fmt.Errorf("cannot save the image %s; check the space in %s", reference, filepath.Dir(archive)))
	}
	note, _ := json.Marshal(carried{i.id, i.digest}) // of two strings
	if err := cmp.Or(os.RemoveAll(archive+".json"), os.Chmod(partial, 0o644), os.Rename(partial, archive)); err != nil {
		return "", err
	}
	return archive, atomicfile.Write(archive+".json", note, 0o644)
}

var loadedImage = regexp.MustCompile(`(?m)^Loaded image[^:]*: (?:sha256:)?([0-9a-f]{64})`)

// load gives the runtime a carried image, unless it has it already.
func (r Runtime) load(ctx context.Context, reference, arch, archive string, note carried, progress io.Writer) (*image, error) {
	i, err := r.inspect(ctx, note.ID, reference, arch)
	if err != nil {
		fmt.Fprintf(progress, "Loading the image %s from Assay's cache\n", reference)
		load := exec.CommandContext(ctx, r.Path, "load", "--input", archive)
		load.Stderr = progress
		// Docker's two stores give one image different ids, so the id is the one that loading reports.
		out, err := load.Output()
		loaded := loadedImage.FindSubmatch(out)
		if err != nil || loaded == nil {
			return nil, cmp.Or(ctx.Err(), fmt.Errorf("%s cannot load %s; check its space, or delete that file and fetch the image again", path.Base(r.Path), archive))
		}
		if i, err = r.inspect(ctx, string(loaded[1]), reference, arch); err != nil {
			return nil, err
		}
	}
	i.digest = note.Digest
	return i, nil
}
