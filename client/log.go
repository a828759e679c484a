package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/assaybench/assay/internal/pins"
	"github.com/assaybench/assay/records/ledger"
)

// ErrLogChanged is wrapped by the refusal of a server whose log has another key than the pinned one,
// or has been rewritten or rolled back. [Client.Pin] is the way to accept that.
var ErrLogChanged = errors.New("is not to be trusted")

var (
	// errNoLog is of a server from before there were logs, at an address where none has been seen.
	errNoLog = errors.New("keeps no log")
	// errOtherLog marks a log that has nothing in common with the one that was at its address.
	errOtherLog = errors.New("it serves another log")
)

// Sources of a [Trust].
const (
	KeyGiven    = "given"     // by the user, who had it from somewhere other than the server
	KeyFirstUse = "first-use" // from the server, when this machine first met it
	KeyFromZip  = "zip"       // from the file under test, and so no ground for trust
)

// Trust is the key by which a log was believed, and why that key.
type Trust struct {
	Key    string    `json:"key"` // in note format
	Source string    `json:"source"`
	From   string    `json:"pinned_from,omitzero"` // a server's address
	Since  time.Time `json:"pinned_at,omitzero"`
}

// A Log is a server's log as of one checkpoint.
type Log struct {
	Origin     string `json:"origin"`
	Size       int64  `json:"size"`
	Checkpoint string `json:"checkpoint"`
	Trust      Trust  `json:"trust"`

	tree tlog.Tree
}

// Accept is what a user has chosen to believe of a log, whatever this machine remembers.
type Accept struct {
	Key     string // the log's key, in note format
	Rewrite bool   // its history as it is now

	otherLog bool // one that this machine may not have met, in place of the one at this address
}

// Remember makes the client keep each log's key and latest checkpoint in a folder, where it would
// otherwise forget them when the process ends. Call it before any request. Any number of processes may
// share the folder, and "" is none. notify, unless nil, is told what a user should hear, such as that a key was pinned.
func (c *Client) Remember(dir string, notify func(message string)) {
	c.pins = pins.In(dir)
	if notify != nil {
		c.notify = &notify
	}
}

// Pin checks the server's log against what is remembered of it, but for what accept allows, and remembers it
// as it is now. It takes the key of a log that it has not met on the server's word, unless accept gives one.
// Every method that relies on the log does the same, accepting nothing.
func (c *Client) Pin(ctx context.Context, accept Accept) (Log, error) {
	accept.Key = strings.TrimSpace(accept.Key)
	for {
		// Read before the server is asked, or another process's later checkpoint would look like a rollback.
		known, err := c.pins.Load()
		if err != nil {
			return Log{}, err
		}
		now, err := c.offeredLog(ctx, known[known.At(c.shown)].Key, accept.Key)
		if err != nil {
			return Log{}, err
		}
		next, news, err := c.judge(ctx, known, now, accept)
		if err != nil {
			return Log{}, err
		}
		if kept, err := c.keep(ctx, known, now.Origin, next, accept.Key != "" || accept.Rewrite); err != nil {
			return Log{}, err
		} else if !kept {
			continue
		}
		for _, message := range news {
			(*c.notify)(message)
		}
		now.Trust = trustOf(next)
		return now, nil
	}
}

// log is [Client.Pin] for work that a server with no log can do too. For such a server it returns nil.
func (c *Client) log(ctx context.Context) (*Log, error) {
	log, err := c.Pin(ctx, Accept{})
	if errors.Is(err, errNoLog) {
		return nil, nil
	}
	return &log, err
}

// offeredLog fetches the checkpoint, and opens it with the given key, or else the pinned one, or else the server's.
func (c *Client) offeredLog(ctx context.Context, pinned, given string) (Log, error) {
	if _, err := ledger.KeyOrigin(given); given != "" && err != nil {
		return Log{}, err
	}
	checkpoint, err := c.get(ctx, "/log/checkpoint", ledger.MaxProofBytes)
	if err != nil && statusOf(err) != http.StatusNotFound {
		return Log{}, err
	}
	if given != "" {
		pinned = given
	}
	if log, err := openLog(checkpoint, pinned); err == nil {
		return log, nil
	}
	key, err := c.get(ctx, "/log/key", maxReplyBytes)
	if err != nil && statusOf(err) != http.StatusNotFound {
		return Log{}, err
	}
	log, err := openLog(checkpoint, strings.TrimSpace(string(key)))
	_, notKey := ledger.KeyOrigin(string(key))
	switch {
	case notKey != nil && pinned == "":
		return Log{}, fmt.Errorf("%s %w; check the address, or ask its operator to upgrade Assay", c.shown, errNoLog)
	case notKey != nil:
		return Log{}, c.changed("it should have a log with the key %s, and serves none; check the address, and any proxy on the way", pinned)
	case err != nil:
		return Log{}, c.untrue("%w", oneLine{err})
	case given != "":
		return Log{}, c.changed("its log is signed with the key %s, and not with the one given; check the key and the address with its operator", log.Trust.Key)
	}
	return log, nil
}

func openLog(checkpoint []byte, key string) (Log, error) {
	tree, err := ledger.OpenCheckpoint(checkpoint, key)
	origin, _ := ledger.KeyOrigin(key)
	if err == nil && !isName(key) {
		err = errors.New("the log's key does not print")
	}
	return Log{origin, tree.N, string(checkpoint), Trust{Key: key}, tree}, err
}

// judge returns the pin that follows from a log as it is now, with what the user should hear of that.
func (c *Client) judge(ctx context.Context, known pins.Pins, now Log, accept Accept) (next pins.Pin, news []string, err error) {
	key := now.Trust.Key
	was, met := known[now.Origin]
	const remedy = "if its operator confirms that, and the key, run `assay pin %s --log-key KEY`"
	here := known.At(c.shown)
	moved := here != "" && here != now.Origin
	switch {
	case accept.Key != "":
	case moved && !accept.otherLog:
		return next, nil, c.changed("%w, with the key %s, than the one pinned for this address, %s; "+remedy, errOtherLog, key, known[here].Key, c.shown)
	case met && was.Key != key:
		return next, nil, c.changed("its log's key has changed from %s to %s; "+remedy, was.Key, key, c.shown)
	}

	next = was
	if given := accept.Key != ""; was.Key != key || given && !was.Given {
		next.Key, next.Given, next.From, next.Since = key, given, c.shown, time.Now().UTC().Truncate(time.Second)
	}
	if moved {
		news = append(news, fmt.Sprintf("%s now serves another log than it did. The one before had the key %s", c.shown, known[here].Key))
	}
	if accept.Key == "" && !met {
		news = append(news, fmt.Sprintf("Pinned the log key of %s on its own word, at first use: %s", c.shown, key))
	} else if met && was.Key != key {
		news = append(news, fmt.Sprintf("Pinned the log key %s in place of %s", key, was.Key))
	}
	switch err := c.extends(ctx, was.Tree(), now.tree); {
	case err == nil:
	case !errors.Is(err, ErrLogChanged):
		return next, nil, err
	case accept.Rewrite:
		next.Abandoned = append(slices.Clone(was.Abandoned), was.Checkpoint)
		news = append(news, fmt.Sprintf("Accepted a log of %d entries in place of the one of %d. Whatever was submitted, withdrawn or revoked since they parted must be done again.", now.Size, was.Tree().N))
	default:
		return next, nil, fmt.Errorf("%w; tell its operator, and only if you accept the loss run `assay pin %s --accept-rewrite`", err, c.shown)
	}
	next.Checkpoint = now.Checkpoint
	return next, news, nil
}

// extends checks that a log as it is now holds all that it once did. Its refusal gives no next step.
func (c *Client) extends(ctx context.Context, was, now tlog.Tree) error {
	if now.N < was.N {
		return c.changed("it has rolled back its log, which had %d entries and now has %d", was.N, now.N)
	}
	same, err := c.agree(ctx, was, now)
	if err == nil && !same {
		err = c.changed("it has rewritten its log, whose first %d entries are not those that it signed for before", was.N)
	}
	return err
}

// witness remembers a checkpoint that came with a proof. It may be older than the pinned one, but not of another history.
func (c *Client) witness(ctx context.Context, log *Log, checkpoint []byte, tree tlog.Tree) error {
	for {
		known, err := c.pins.Load()
		if err != nil {
			return err
		}
		pin := known[log.Origin]
		if pin.Key != log.Trust.Key {
			return fmt.Errorf("the pinned log key of %s was changed while this ran; run it again", c.shown)
		}
		if same, err := c.agree(ctx, pin.Tree(), tree); err != nil {
			return err
		} else if !same {
			return c.changed("it has signed two histories, of %d and %d entries; tell its operator", pin.Tree().N, tree.N)
		}
		if tree.N <= pin.Tree().N {
			return nil
		}
		pin.Checkpoint = string(checkpoint)
		if kept, err := c.keep(ctx, known, log.Origin, pin, false); kept || err != nil {
			return err
		}
	}
}

// keep stores a pin, unless what it was judged against has changed. Only a deliberate pin fails for want of a place.
func (c *Client) keep(ctx context.Context, known pins.Pins, origin string, pin pins.Pin, deliberate bool) (kept bool, err error) {
	same := func(a, b pins.Pin) bool { return a.Key == b.Key && a.Given == b.Given && a.Checkpoint == b.Checkpoint }
	if same(known[origin], pin) && known.At(c.shown) == origin {
		return true, nil
	}
	kept, err = c.pins.Update(ctx, func(latest pins.Pins) bool {
		if !same(latest[origin], known[origin]) || latest.At(c.shown) != known.At(c.shown) {
			return false
		}
		pin.Servers = latest[origin].Servers
		latest.Put(origin, c.shown, pin)
		return true
	})
	if errors.Is(err, pins.ErrUnwritable) && !deliberate {
		(*c.notify)("Going on, but Assay " + err.Error())
		c.pins.Detach()
		return false, nil
	}
	return kept, err
}

func trustOf(pin pins.Pin) Trust {
	trust := Trust{pin.Key, KeyFirstUse, pin.From, pin.Since}
	if pin.Given {
		trust.Source = KeyGiven
	}
	return trust
}

func (c *Client) changed(format string, args ...any) error {
	return fmt.Errorf("%s %w: %w", c.shown, ErrLogChanged, fmt.Errorf(format, args...))
}
