package postgres

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
)

// ErrNoRoom means that the disk of the data folder is full.
var ErrNoRoom = errors.New("the disk is full")

const (
	// reserve is the next file of Postgres's write-ahead log, and a little more.
	// If Postgres cannot make that file it panics, and then cannot start either.
	reserve = 17 << 20

	roomPoll    = time.Second / 2
	longestPoll = 30 * time.Second
)

// CheckRoom returns an [ErrNoRoom] if writing n more bytes in a data folder would leave Postgres too little.
func CheckRoom(dataDir string, n int64) error {
	var disk syscall.Statfs_t
	if syscall.Statfs(dataDir, &disk) != nil || disk.Blocks == 0 {
		return nil //nolint:nilerr // a file system that does not tell is not known to be full
	}
	free := disk.Bavail * uint64(disk.Bsize)
	switch need := uint64(reserve + n); {
	case free < need:
		return fmt.Errorf("%w: %s has %s free, and needs at least %s", ErrNoRoom, dataDir, humanize.IBytes(free), humanize.IBytes(need))
	case disk.Files > 0 && disk.Ffree == 0:
		return fmt.Errorf("%w: %s has no inodes left", ErrNoRoom, dataDir)
	}
	return nil
}

// GaveUp says why Postgres, once it is [Server.Done], ended itself. It is nil for one that was killed or shut down.
func (s *Server) GaveUp() error {
	if exit, ok := errors.AsType[*exec.ExitError](s.proc.Err()); ok && exit.Exited() {
		return s.log.explain("Postgres ended abnormally", exit)
	}
	return nil
}

// Restart starts a Postgres that has exited again, at the same URL. For as long as the disk is full it waits, and
// calls waiting once with the cause. No other method may be called meanwhile, and after an error only [Server.Stop].
func (s *Server) Restart(ctx context.Context, waiting func(cause error)) error {
	for told, poll := false, roomPoll; ; told = true {
		err := CheckRoom(s.dir, 0)
		if err == nil {
			err, poll = s.relaunch(ctx), min(2*poll, longestPoll) // a quota shows only in a failed start
		}
		if !errors.Is(err, ErrNoRoom) {
			return err
		}
		if !told {
			waiting(err)
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(poll):
		}
	}
}

func (s *Server) relaunch(ctx context.Context) error {
	if err := s.claim.renew(ctx); err != nil {
		return err
	}
	s.log.beginRun()
	return s.launch(ctx, io.Discard)
}
