package model

import (
	"errors"
	"os"
	"regexp"
	"strings"

	"github.com/assaybench/assay/engine/internal/hub"
)

// HubPrefix marks the name of a repository, which is then never taken for a path.
const HubPrefix = "hf://"

var folderChoice = regexp.MustCompile(`^(.+):([\w.-]+)$`)

// hubOnly reads a name that follows [HubPrefix]. For any other it returns the zero value.
func hubOnly(ref string) (hub.Name, error) {
	rest, marked := strings.CutPrefix(ref, HubPrefix)
	name, ok := hub.Parse(rest)
	switch {
	case !marked:
		return hub.Name{}, nil
	case !ok:
		return hub.Name{}, errors.New("that is no repository's name; write " + HubPrefix + "owner/repo")
	}
	return name, nil
}

// hubName reads ref as a repository, unless it is plainly the path of a file.
func hubName(ref string) (hub.Name, bool) {
	name, ok := hub.Parse(strings.TrimPrefix(ref, HubPrefix))
	return name, ok && (!ggufEnding.MatchString(ref) || strings.Count(ref, "/") >= 2)
}

// Missing reports whether ref can only be a path, and there is nothing at it. It uses no network.
func Missing(ref string) bool {
	_, onHub := hubName(ref)
	return !Local(ref) && !onHub
}

// Local reports whether ref is the path of something on this machine.
func Local(ref string) bool {
	path := hub.ExpandHome(ref)
	_, err := os.Stat(path)
	if m := folderChoice.FindStringSubmatch(path); err != nil && m != nil {
		_, err = os.Stat(m[1])
	}
	return err == nil && !strings.HasPrefix(ref, HubPrefix)
}
