package publish

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/assaybench/assay/client"
	"github.com/assaybench/assay/internal/atomicfile"
	"github.com/assaybench/assay/internal/textfile"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/ledger"
	"github.com/assaybench/assay/records/runfolder"
	"github.com/assaybench/assay/records/signing"
)

const announcementLife = 24 * time.Hour

// Announced is a log's receipt for a run's announcement.
type Announced struct {
	Origin    string    `json:"origin"`
	Statement string    `json:"statement_sha256"`
	LogIndex  int64     `json:"log_index"`
	Time      time.Time `json:"time"`
}

func receiptPath(folder *runfolder.Folder) string {
	return folder.Path("receipts", "announcement.tlog-proof")
}

// ReadAnnounced returns the receipt that a run folder keeps, which was checked as it came, or nil.
func ReadAnnounced(folder *runfolder.Folder) (*Announced, error) {
	text, err := textfile.Read(receiptPath(folder), ledger.MaxProofBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var entry ledger.Entry
	proof, err := ledger.ParseProof(text)
	if err == nil {
		entry, err = ledger.ParseEntry(proof.Entry)
	}
	if err != nil {
		return nil, inputf("%s is damaged; delete it, and run the command again", receiptPath(folder))
	}
	origin, _, _ := strings.Cut(string(proof.Checkpoint), "\n")
	return &Announced{origin, entry.Statement, proof.Index, entry.Time}, nil
}

// Announce has a run's plan logged, unless it has been. begun says whether any of the run has been measured.
// The statement is on disk before it is sent, so a try whose outcome is unknown is repeated and never doubled.
func (p *Publisher) Announce(ctx context.Context, folder *runfolder.Folder, a *records.Announcement, begun bool) (*Announced, error) {
	signature, err := keptAnnouncement(folder, a)
	if err != nil {
		return nil, err
	}
	switch kept, err := ReadAnnounced(folder); {
	case err != nil:
		return nil, err
	case kept != nil && signature == nil:
		return nil, inputf("%s has the receipt of an announcement that it has lost; choose another folder with --out", folder.Path())
	case kept != nil:
		return kept, nil
	case begun:
		return nil, inputf("%s holds measurements already, and a run is announced before the first; drop --announce to go on, or choose another folder with --out", folder.Path())
	}

	var receipt client.ActReceipt
	if signature != nil {
		receipt, err = p.Client.PostAct(ctx, signature, nil)
	}
	// One that this log holds is never refused. One that it does not may have expired, or be of a key or server since replaced.
	if signature == nil || status(err) == http.StatusUnauthorized || status(err) == http.StatusUnprocessableEntity {
		if signature, err = p.signAnnouncement(ctx, folder, a); err != nil {
			return nil, err
		}
		if receipt, err = p.Client.PostAct(ctx, signature, nil); refused(err) {
			err = errors.Join(err, os.Remove(folder.AnnouncementPath()))
		}
	}
	if err == nil {
		err = atomicfile.Write(receiptPath(folder), []byte(receipt.Proof), 0o644)
	}
	if err != nil {
		return nil, err
	}
	return ReadAnnounced(folder)
}

func (p *Publisher) signAnnouncement(ctx context.Context, folder *runfolder.Folder, a *records.Announcement) ([]byte, error) {
	key, _, err := p.Signer(ctx)
	if err != nil {
		return nil, err
	}
	log, err := p.Client.Pin(ctx, client.Accept{})
	if err != nil {
		return nil, err
	}
	expires := time.Now().UTC().Add(announcementLife).Truncate(time.Second)
	a.Binding = records.Binding{Origin: log.Origin, KeyDigest: key.Public().Digest(), Nonce: records.NewID(), Expires: expires}
	signature, err := key.SignAct(a)
	if err != nil {
		return nil, err
	}
	return signature, atomicfile.Write(folder.AnnouncementPath(), signature, 0o644)
}

// keptAnnouncement returns the folder's signed announcement of a run, or nil if it has none.
func keptAnnouncement(folder *runfolder.Folder, run *records.Announcement) ([]byte, error) {
	signature, err := textfile.Read(folder.AnnouncementPath(), signing.MaxBundleBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if bundle, err := signing.ParseBundle(signature); err == nil {
		if statement, err := bundle.Unverified(); err == nil {
			act, _ := records.ParseAct(statement.PredicateType, statement.Predicate)
			if kept, ok := act.(*records.Announcement); ok && kept.RunID == run.RunID {
				return signature, nil
			}
		}
	}
	return nil, InputError{fmt.Errorf("%s does not announce this run; choose another folder with --out", folder.AnnouncementPath())}
}
