package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"github.com/assaybench/assay/client"
	"github.com/assaybench/assay/internal/publish"
	"github.com/assaybench/assay/measure"
	"github.com/assaybench/assay/records/runfolder"
)

// An announcer is the flags that have a run's plan logged before it is measured.
type announcer struct {
	wanted    *bool
	server    *string
	key       signingKey
	publisher *publish.Publisher
}

func announceFlags(cmd *cobra.Command, server *string) *announcer {
	wanted := cmd.Flags().Bool("announce", false, "publish the plan before measuring, so that readers see any cell that is then left out")
	return &announcer{wanted: wanted, server: server, key: keyFlag(cmd)}
}

// prepare finds what would stop the announcement before a model is downloaded for nothing.
// A run that has been announced goes on without its server, unless one is named.
func (a *announcer) prepare(ctx context.Context, dir string) (err error) {
	if !*a.wanted {
		if a.key.cmd.Flag("key").Changed {
			return errors.New("--key signs an announcement; add --announce, or drop it")
		}
		return nil
	}
	if a.publisher, err = a.key.at(*a.server); err != nil {
		return err
	}
	switch kept := announcedIn(dir); {
	case kept == nil:
		_, _, err = a.publisher.Signer(ctx)
	case *a.server != "":
		if log, err := a.publisher.Client.Pin(ctx, client.Accept{}); err == nil && log.Origin != kept.Origin {
			return fmt.Errorf("%s was announced in the log %s, and not on this server; drop --server, or choose another folder with --out", dir, kept.Origin)
		}
	}
	return notAnnounced(err)
}

func (a *announcer) announce(ctx context.Context, run *measure.Run, dir string) error {
	if !*a.wanted {
		return nil
	}
	folder, err := runfolder.Open(dir)
	if err != nil {
		return err
	}
	announcement, err := run.Announcement()
	if err != nil {
		return err
	}
	receipt, err := a.publisher.Announce(ctx, folder, announcement, run.Begun())
	if err == nil {
		hint("Announced at %s, as entry %d of the log: %s/api/v1/announcements/%s",
			receipt.Time.Format(time.RFC3339), receipt.LogIndex, a.publisher.Client.URL(), receipt.Statement)
	}
	return notAnnounced(err)
}

func notAnnounced(err error) error {
	if err == nil {
		return nil
	}
	return judged(fmt.Errorf("the run is not announced, so this measured nothing: %w", err))
}

// announcedIn is a folder's receipt, or nil if it has none that can be read.
func announcedIn(dir string) (kept *publish.Announced) {
	if folder, err := runfolder.Open(dir); err == nil {
		kept, _ = publish.ReadAnnounced(folder)
	}
	return kept
}

// hintSubmit ends a run that has results.
func hintSubmit(dir string) {
	if announcedIn(dir) != nil {
		hint("The plan is public, and its cells show as missing until you publish them: assay submit %s", shellquote.Join(dir))
	} else {
		hint("Nothing has left this machine. To publish: assay submit %s", shellquote.Join(dir))
	}
}
