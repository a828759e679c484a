// Command assay measures LLM serving setups, and publishes records that anyone can recompute.
package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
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

// outlastTerminal keeps the process going when an SSH session drops, and its output has nowhere to go.
// The signals are caught rather than ignored, since children would inherit the ignoring.
func outlastTerminal() {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGPIPE)
}
