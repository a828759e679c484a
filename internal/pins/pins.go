// Package pins is a machine's memory of the logs that it has seen.
package pins

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/gofrs/flock"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/assaybench/assay/internal/atomicfile"
	"github.com/assaybench/assay/internal/textfile"
	"github.com/assaybench/assay/records/ledger"
)

const (
	fileName     = "logs.json"
	maxFileBytes = 16 << 20
	lockPoll     = 5 * time.Millisecond
)

// Errors of the file, which are no fault of a server or a record.
var (
	ErrUnwritable = errors.New("cannot remember the server's log")
	ErrDamaged    = errors.New("is damaged")
)

// A Pin is what is remembered of one log.
type Pin struct {
	Key        string    `json:"key"`
	Given      bool      `json:"given"` // by the user; otherwise it was taken on From's word
	From       string    `json:"from"`
	Since      time.Time `json:"since"`
	Servers    []string  `json:"servers"`    // the addresses that must serve this log
	Checkpoint string    `json:"checkpoint"` // the largest seen, signed by Key
	// Abandoned are checkpoints that the log went back on. They are kept as the proof that it did.
	Abandoned []string `json:"abandoned,omitempty"`
}

// Tree is what the pin's checkpoint commits to. [Store.Load] has checked that it opens.
func (p Pin) Tree() tlog.Tree {
	tree, _ := ledger.OpenCheckpoint([]byte(p.Checkpoint), p.Key)
	return tree
}

// Pins are by the log's origin, so that a server is held to one history at all of its addresses.
type Pins map[string]Pin

// At returns the origin of the log that an address must serve, or "".
func (p Pins) At(server string) string {
	for origin, pin := range p {
		if slices.Contains(pin.Servers, server) {
			return origin
		}
	}
	return ""
}

// Put makes a pin the one for its origin and for an address.
func (p Pins) Put(origin, server string, pin Pin) {
	p[origin] = pin
	for name, other := range p {
		other.Servers = slices.DeleteFunc(slices.Clone(other.Servers), func(s string) bool { return s == server })
		if name == origin {
			other.Servers = append(other.Servers, server)
			slices.Sort(other.Servers)
		}
		p[name] = other
	}
}

// A Store holds pins in a folder that any number of processes share. The zero Store holds them in memory.
type Store struct {
	mu     sync.Mutex
	dir    string
	memory []byte // in place of the file, when dir is ""
}

// In returns the store in a folder, which need not exist yet, or in memory if dir is "".
func In(dir string) *Store { return &Store{dir: dir} }

// Load returns a copy of the pins.
func (s *Store) Load() (Pins, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.load()
}

func (s *Store) load() (Pins, error) {
	pins, data, path := Pins{}, s.memory, filepath.Join(s.dir, fileName)
	if s.dir != "" {
		// A folder that this user cannot enter is not this user's memory. Writing to it will say so.
		_, err := os.Stat(path)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.ENOTDIR) {
			return pins, nil
		}
		if data, err = textfile.Read(path, maxFileBytes); err != nil {
			return nil, err
		}
	} else if data == nil {
		return pins, nil
	}
	damaged := json.Unmarshal(data, &pins) != nil || pins == nil
	for origin, pin := range pins {
		named, _ := ledger.KeyOrigin(pin.Key)
		_, err := ledger.OpenCheckpoint([]byte(pin.Checkpoint), pin.Key)
		damaged = damaged || err != nil || named != origin
	}
	if damaged {
		return nil, fmt.Errorf("%s %w; restore it, or delete it to forget every server's log key and history", path, ErrDamaged)
	}
	return pins, nil
}

// Update applies a change to the latest pins, and keeps the result if change returns true.
// No other process or goroutine comes between the two.
func (s *Store) Update(ctx context.Context, change func(Pins) bool) (changed bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.dir != "" {
		lock := flock.New(filepath.Join(s.dir, "logs.lock"))
		if err = os.MkdirAll(s.dir, 0o700); err == nil {
			_, err = lock.TryLockContext(ctx, lockPoll)
		}
		if err != nil {
			return false, unwritable(ctx, err)
		}
		defer lock.Close()
	}
	pins, err := s.load()
	if err != nil || !change(pins) {
		return false, err
	}
	data, err := json.Marshal(pins, json.Deterministic(true), jsontext.WithIndent("  "))
	if err != nil {
		return false, err
	}
	if s.dir == "" {
		s.memory = data
	} else if err := atomicfile.Write(filepath.Join(s.dir, fileName), append(data, '\n'), 0o600); err != nil {
		return false, unwritable(ctx, err)
	}
	return true, nil
}

func unwritable(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return fmt.Errorf("%w: %w; set ASSAY_HOME to a folder that you can write to", ErrUnwritable, err)
}

// Detach goes on in memory from what the folder holds now.
func (s *Store) Detach() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.dir != "" {
		s.memory, _ = textfile.Read(filepath.Join(s.dir, fileName), maxFileBytes) // there may be none
		s.dir = ""
	}
}
