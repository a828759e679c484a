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
)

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

func agrees(ctx context.Context, question string) bool {
	answer, _ := ask(ctx, question+" [y/N] ", func() (string, error) { return bufio.NewReader(os.Stdin).ReadString('\n') })
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes"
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
	if !agrees(ctx, "This will "+what+", which cannot be undone. Go ahead?") {
		return failed(errors.New("nothing was changed"))
	}
	return nil
}
