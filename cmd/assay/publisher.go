package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/assaybench/assay/internal/home"
	"github.com/assaybench/assay/internal/publish"
)

// A signingKey is the flag that gives another private key than this machine's.
type signingKey struct{ cmd *cobra.Command }

func keyFlag(cmd *cobra.Command) signingKey {
	cmd.Flags().String("key", "", "`FILE` of a private key, such as cosign.key (default ASSAY_KEY, or this machine's own)")
	return signingKey{cmd}
}

// home is the user's, with that key, and with a terminal to ask for its password if there is one.
func (k signingKey) home() (home.Home, error) {
	h, err := home.Default()
	if flag := k.cmd.Flag("key"); flag.Changed {
		if h.KeyFile = flag.Value.String(); h.KeyFile == "" {
			return h, errors.New("--key is empty; give a private key's file, or leave it out")
		}
	}
	if atTerminal() {
		h.Ask = func(file string) (string, error) { return askPassword(k.cmd.Context(), file) }
	}
	return h, err
}

func (k signingKey) offline() (*publish.Publisher, error) {
	h, err := k.home()
	return &publish.Publisher{Home: h, Notify: func(message string) { hint("%s", message) }}, err
}

// at is the key's publisher on the named server, or else the joined one. A machine with no home can still submit a signed folder.
func (k signingKey) at(server string) (*publish.Publisher, error) {
	p, err := k.offline()
	if err != nil && p.Home.Dir != "" {
		return nil, err
	}
	p.Client, err = connect(server)
	return p, err
}

// judged gives an error of a publisher's its exit code.
func judged(err error) error {
	if _, bad := errors.AsType[publish.InputError](err); bad {
		return err
	}
	return failed(err)
}
