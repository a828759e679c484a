package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/assaybench/assay/internal/display"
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

func atTerminal() bool {
	return term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stderr.Fd()))
}

// ask waits for an answer from the terminal, or for Ctrl-C.
func ask(ctx context.Context, question string, read func() (string, error)) (string, error) {
	type reply struct {
		text string
		err  error
	}
	replied := make(chan reply, 1)
	fmt.Fprint(os.Stderr, display.Text(question))
	go func() {
		text, err := read()
		replied <- reply{text, err}
	}()
	select {
	case r := <-replied:
		return r.text, r.err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

func askPassword(ctx context.Context, file string) (string, error) {
	terminal := int(os.Stdin.Fd())
	state, err := term.GetState(terminal)
	if err != nil {
		return "", err
	}
	defer func() {
		_ = term.Restore(terminal, state) // Ctrl-C would leave echo off
		fmt.Fprintln(os.Stderr)
	}()
	return ask(ctx, "Password for "+file+": ", func() (string, error) {
		password, err := term.ReadPassword(terminal)
		return string(password), err
	})
}

// A consent is the flag that answers a command's question in advance.
type consent struct{ given *bool }

func yesFlag(cmd *cobra.Command, to string) consent {
	return consent{cmd.Flags().BoolP("yes", "y", false, "do not ask before "+to)}
}

// to returns nil if the user agrees to something that cannot be undone. It never asks without a terminal.
func (c consent) to(ctx context.Context, what string) error {
	if *c.given {
		return nil
	}
	if !atTerminal() {
		return fmt.Errorf("this would %s, which cannot be undone; to go ahead, add --yes", what)
	}
	answer, _ := ask(ctx, "This will "+what+", which cannot be undone. Go ahead? [y/N] ", func() (string, error) {
		return bufio.NewReader(os.Stdin).ReadString('\n')
	})
	if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
		return failed(errors.New("nothing was changed"))
	}
	return nil
}
