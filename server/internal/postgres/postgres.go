// Package postgres runs a private Postgres server in a data folder, for as long as Assay runs.
//
// It uses these names in the folder:
//
//	postgres/        the cluster, which appears whole or not at all
//	postgres.log     the server's log
//	postgres.socket/ the Unix socket, unless the folder's path is unfit for one
//	postgres.lock    locked by the Assay that uses the folder
//	postgres.alive   locked while any Postgres process that Assay started there lives
package postgres

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/assaybench/assay/internal/child"
)

// ErrInUse means that a running Assay holds the data folder.
var ErrInUse = errors.New("in use by another Assay")

// stopGrace is the time allowed for the last checkpoint. A server that is killed instead recovers at its next start.
const stopGrace = 30 * time.Second

// A Server is a running Postgres.
type Server struct {
	dir      string // the data folder, absolute
	scratch  bool
	claim    *claim
	log      *logFile
	bin      string // the folder of Postgres's programs
	identity identity
	socket   string // the folder of the socket
	proc     *child.Process

	stopped sync.Once
	stopErr error
}

// Start starts Postgres on the cluster in dataDir, first installing the one and creating the other if need be.
// The context bounds only the start: the server runs until [Server.Stop], or until this process ends.
func Start(ctx context.Context, dataDir string, progress io.Writer) (*Server, error) {
	return startIn(ctx, dataDir, progress, false)
}

// StartScratch is [Start] for data that need not outlast a power cut, such as tests'. It never waits for the disk.
func StartScratch(ctx context.Context, dataDir string, progress io.Writer) (*Server, error) {
	return startIn(ctx, dataDir, progress, true)
}

func startIn(ctx context.Context, dataDir string, progress io.Writer, scratch bool) (*Server, error) {
	dir, err := filepath.Abs(dataDir)
	if err != nil {
		return nil, err
	}
	if strings.ContainsAny(dir, "\r\n") {
		return nil, fmt.Errorf("the data folder %q has a line break in its path, which Postgres cannot take; choose another with --data", dir)
	}
	if progress == nil {
		progress = io.Discard
	}
	s := &Server{dir: dir, scratch: scratch}
	if s.claim, err = claimFolder(ctx, dir); err != nil {
		return nil, err
	}
	if err := s.start(ctx, progress); err != nil {
		_ = s.Stop() // err says more
		return nil, err
	}
	return s, nil
}

func (s *Server) start(ctx context.Context, progress io.Writer) error {
	if err := s.clearRemains(); err != nil {
		return err
	}
	major, err := clusterVersion(s.cluster())
	if err != nil {
		return err
	}
	if s.bin, err = findPrograms(ctx, major, progress); err != nil {
		return err
	}
	if s.log, err = openLog(filepath.Join(s.dir, "postgres.log")); err != nil {
		return err
	}
	if s.identity, err = s.chooseIdentity(ctx); err != nil {
		return err
	}
	if major == 0 {
		fmt.Fprintf(progress, "Creating a database in %s\n", s.cluster())
		err = s.createCluster(ctx)
	} else {
		err = s.identity.adopt(s.cluster())
	}
	if err != nil {
		return err
	}
	if s.socket, err = makeSocketFolder(s.dir); err != nil {
		return err
	}
	// A process that passes permission checks leaves the folder root's, and so closed to others of its user.
	if !s.identity.passesChecks {
		if err := s.identity.adopt(s.socket); err != nil {
			return err
		}
	}
	return s.launch(ctx, progress)
}

func (s *Server) launch(ctx context.Context, progress io.Writer) error {
	// SIGINT is Postgres's fast shutdown: it ends sessions, writes a checkpoint and exits.
	proc, err := s.identity.start(s.command("postgres", s.options()...), syscall.SIGINT)
	if err != nil {
		return err
	}
	s.proc = proc
	return s.awaitReady(ctx, progress)
}

// options are what no edit to postgresql.conf may change.
func (s *Server) options() []string {
	args := []string{"-D", s.cluster()}
	for _, setting := range []string{
		"cluster_name=" + s.claim.tag,
		"listen_addresses=",
		"port=" + port,
		"unix_socket_directories=" + s.socket,
		"fsync=" + strconv.FormatBool(!s.scratch),
		"synchronous_commit=on",
		"log_destination=stderr",
		"logging_collector=off",
	} {
		args = append(args, "-c", setting)
	}
	return args
}

// command prepares one of Postgres's programs, shielded from the user's locale and PG* variables.
func (s *Server) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(s.bin, program), args...)
	cmd.Dir = "/"
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "PG") })
	cmd.Env = append(cmd.Env, "LC_ALL=C", "TZ=UTC")
	cmd.Stdout, cmd.Stderr = s.log.file, s.log.file
	cmd.ExtraFiles = []*os.File{s.claim.alive}
	return cmd
}

// awaitReady sets no deadline of its own, since recovery takes as long as there is log to replay.
func (s *Server) awaitReady(ctx context.Context, progress io.Writer) error {
	slow := time.After(3 * time.Second)
	for {
		if f := readPidFile(s.cluster()); f.ready && f.pid == s.proc.Pid() {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-s.proc.Done():
			return s.log.explain("cannot start Postgres", s.proc.Err())
		case <-slow:
			fmt.Fprintf(progress, "Waiting for Postgres to start; its log is %s\n", s.log.file.Name())
		case <-time.After(5 * time.Millisecond):
		}
	}
}

func (s *Server) cluster() string { return filepath.Join(s.dir, "postgres") }

// URL is the address of the database "assay", for the role that owns it. That role may create other databases.
func (s *Server) URL() string { return socketURL(s.socket) }

// Done is closed when Postgres has exited, asked to or not. Call Stop then, to free the folder and learn the cause.
func (s *Server) Done() <-chan struct{} { return s.proc.Done() }

// Stop shuts Postgres down and frees the data folder. It fails if Postgres did not exit cleanly.
// It may be called again.
func (s *Server) Stop() error {
	s.stopped.Do(func() {
		if s.proc != nil {
			s.proc.Stop(stopGrace)
			if err := s.proc.Err(); err != nil {
				s.stopErr = s.log.explain("Postgres ended abnormally", err)
			}
		}
		if s.log != nil {
			s.log.file.Close()
		}
		removeSocketFolder(s.socket)
		if err := s.claim.release(); s.stopErr == nil {
			s.stopErr = err
		}
	})
	return s.stopErr
}

// Running returns the URL of the database in dataDir, if a Server in any process is serving it.
func Running(dataDir string) (url string, ok bool) {
	f := readPidFile(filepath.Join(dataDir, "postgres"))
	if !f.ready || !f.answers() {
		return "", false
	}
	return socketURL(f.socket), true
}
