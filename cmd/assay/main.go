// Command assay measures LLM serving setups, and publishes records that anyone can recompute.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/assaybench/assay/internal/display"
)

// Exit codes.
const (
	exitFailed       = 1 // a check, a cell or a request
	exitBadInput     = 2
	exitInconclusive = 3
	exitInterrupted  = 130
)

// An exitError carries its exit code. Any other error is bad usage or input.
type exitError struct {
	code int
	error
}

func (e exitError) Unwrap() error { return e.error }

// failed marks the error of a command that was given good input.
func failed(err error) error {
	if err == nil {
		return nil
	}
	return exitError{exitFailed, err}
}

// errReported is the error of a command that has already said what went wrong.
var errReported = errors.New("reported")

// stdout remembers a failed write, so that a result which was lost is never a success.
var stdout = &checkedOutput{}

type checkedOutput struct{ err error }

func (o *checkedOutput) Write(p []byte) (int, error) {
	n, err := os.Stdout.Write(p)
	o.err = cmp.Or(o.err, err)
	return n, err
}

func main() { os.Exit(run()) }

func run() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second Ctrl-C does not wait

	err := newRoot().ExecuteContext(ctx)
	err = cmp.Or(err, failed(stdout.err))
	if err == nil {
		return 0
	}
	code := exitBadInput
	if exit, ok := errors.AsType[exitError](err); ok {
		code = exit.code
	}
	if ctx.Err() != nil {
		code, err = exitInterrupted, errors.New("interrupted; what was finished is kept, and the same command goes on from there")
	}
	if !errors.Is(err, errReported) {
		complain(err)
	}
	return code
}

// complain writes an error as the one line that every error is.
func complain(err error) {
	if !strings.Contains(err.Error(), "; ") {
		switch {
		case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
			err = fmt.Errorf("%w; free some space, and run the same command again", err)
		case errors.Is(err, syscall.EROFS), errors.Is(err, os.ErrPermission):
			err = fmt.Errorf("%w; give this user access, or work on a copy", err)
		}
	}
	fmt.Fprintln(os.Stderr, "assay:", display.Text(strings.Join(strings.Fields(err.Error()), " ")))
}

// outlastTerminal keeps the process going when an SSH session drops, and its output has nowhere to go.
// The signals are caught rather than ignored, since children would inherit the ignoring.
func outlastTerminal() {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGPIPE)
}
