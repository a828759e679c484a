// Package home keeps a machine's signing key and the server that it has joined.
package home

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/assaybench/assay/internal/atomicfile"
	"github.com/assaybench/assay/internal/dirs"
	"github.com/assaybench/assay/internal/textfile"
)

const (
	settingsFile = "settings.json"
	maxFileBytes = 1 << 20
)

// A Home is a folder with a key and settings.
type Home struct {
	Dir     string
	KeyFile string // a key to use in place of the folder's own; usually empty

	// Passwords are tried on a key in order, then the empty one, and then Ask, if there is someone to ask.
	// A machine's first key gets the first.
	Passwords []string
	Ask       func(keyFile string) (password string, err error)
}

// Default is the user's own.
func Default() (Home, error) {
	dir, err := dirs.Home()
	return Home{Dir: dir, KeyFile: os.Getenv("ASSAY_KEY"), Passwords: []string{os.Getenv("ASSAY_KEY_PASSWORD"), os.Getenv("COSIGN_PASSWORD")}}, err
}

// Settings is what `assay join` learned. It is empty before that.
type Settings struct {
	Server    string `json:"server"`
	Origin    string `json:"origin"`
	Publisher string `json:"publisher"`
}

// Settings loads the settings.
func (h Home) Settings() (Settings, error) {
	var s Settings
	path := filepath.Join(h.Dir, settingsFile)
	data, err := textfile.Read(path, maxFileBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	}
	if err == nil && json.Unmarshal(data, &s) != nil {
		err = fmt.Errorf("%s is not valid JSON settings; correct it, or run `assay join` again", path)
	}
	return s, err
}

// Save replaces the settings.
func (h Home) Save(s Settings) error {
	data, err := json.Marshal(s, jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	// The server's address may hold a proxy's password.
	return atomicfile.Write(filepath.Join(h.Dir, settingsFile), append(data, '\n'), 0o600)
}
