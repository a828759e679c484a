package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"github.com/shirou/gopsutil/v4/process"
)

// A claim is the sole use of a data folder. It rests on file locks, which tell the truth where process ids do not:
// after a reboot, across containers, and about zombies.
type claim struct {
	dir   string
	owner *flock.Flock // held by this process alone
	alive *os.File     // inherited by every Postgres process, so its lock lasts until the last has exited
	tag   string       // in the title of those processes, and in the file alive
}

// claimFolder takes the folder, and ends any Postgres that a killed Assay left running in it.
func claimFolder(ctx context.Context, dir string) (*claim, error) {
	c := &claim{dir: dir, owner: flock.New(filepath.Join(dir, "postgres.lock"), flock.SetPermissions(0o644))}
	err := os.MkdirAll(dir, 0o700)
	if err == nil {
		// An Assay that was killed a moment ago may not have let go yet.
		brief, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_, err = c.owner.TryLockContext(brief, 10*time.Millisecond)
	}
	switch {
	case err == nil:
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.Is(err, context.DeadlineExceeded):
		return nil, fmt.Errorf("the data folder %s is %w; stop that one, or choose another folder with --data", dir, ErrInUse)
	default:
		return nil, fmt.Errorf("cannot use the data folder: %w; choose another with --data", err)
	}

	if c.alive, err = c.vacate(ctx); err != nil {
		return nil, errors.Join(err, c.owner.Close())
	}
	c.tag = tagPrefix + rand.Text()[:tagRandom]
	if _, err := c.alive.WriteAt([]byte(c.tag), 0); err != nil {
		_ = c.release()
		return nil, err
	}
	return c, nil
}

const (
	tagPrefix = "assay-"
	tagRandom = 10
)

// renew keeps the folder, and returns once no Postgres process is left in it.
func (c *claim) renew(ctx context.Context) (err error) {
	c.alive.Close()
	c.alive, err = c.vacate(ctx)
	return err
}

// release frees the folder once no Postgres process is left in it.
func (c *claim) release() error {
	defer c.owner.Close()
	if err := c.renew(context.Background()); err != nil {
		return err
	}
	return c.alive.Close()
}

// vacate returns the file postgres.alive, locked, when all processes that held it are gone.
// Those that linger it kills, which costs no committed data. A backend that is busy in a query outlives a killed
// postmaster, and has a process group of its own.
func (c *claim) vacate(ctx context.Context) (*os.File, error) {
	f, err := os.OpenFile(filepath.Join(c.dir, "postgres.alive"), os.O_RDWR|os.O_CREATE, 0o644)
	if err != nil {
		return nil, fmt.Errorf("cannot use the data folder: %w; choose another with --data", err)
	}
	tag, _ := io.ReadAll(io.LimitReader(f, 64))
	sweep := time.NewTicker(time.Second)
	defer sweep.Stop()
	giveUp := time.After(20 * time.Second)
	for err == nil {
		if err = syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
			return f, nil
		} else if !errors.Is(err, syscall.EWOULDBLOCK) {
			break
		}
		err = nil
		select {
		case <-time.After(10 * time.Millisecond):
		case <-sweep.C:
			for _, pid := range tagged(string(tag)) {
				_ = syscall.Kill(pid, syscall.SIGKILL)
			}
		case <-giveUp:
			err = fmt.Errorf("an earlier Postgres is still running in %s; end the processes that have %s open", c.dir, f.Name())
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	f.Close()
	return nil, err
}

// tagged lists the processes of the Postgres server whose cluster_name is tag.
func tagged(tag string) (pids []int) {
	if len(tag) != len(tagPrefix)+tagRandom || !strings.HasPrefix(tag, tagPrefix) {
		return nil
	}
	all, _ := process.Pids()
	for _, pid := range all {
		title, _ := (&process.Process{Pid: pid}).Cmdline()
		if strings.HasPrefix(title, "postgres: "+tag+": ") || strings.Contains(title, " -c cluster_name="+tag+" ") {
			pids = append(pids, int(pid))
		}
	}
	return pids
}
