package store

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/records/ledger"
	"github.com/assaybench/assay/standard"
)

// How many peers a record is shown. The limit on each publisher keeps one from crowding out the rest.
const (
	maxPeers             = 100
	maxPeersPerPublisher = 5
	maxCandidates        = 100 // the newest of each publisher's, among which those are sought
)

const hasASay = stands + ` AND NOT ` + isSuperseded + ` AND NOT ` + isWithdrawn + ` AND NOT ` + isUnavailable + ` AND NOT EXISTS (
	SELECT FROM revocations WHERE key_sha256 = s.key_sha256 AND compromised_at <= (SELECT happened_at FROM events WHERE seq = s.event))`

// A likeness is what the index of agreement holds of a record.
type likeness struct{ digest, tuning string }

func likenessOf(c *standard.Checked) likeness { return likeness{c.Likeness(), c.Tuning()} }

type likenessRows struct{ columns }

func (r *likenessRows) add(l likeness, submission int64) {
	if l.digest != "" {
		r.columns.add(submission, l.digest, l.tuning)
	}
}

func (r likenessRows) queue(batch *pgx.Batch) {
	r.columns.queue(batch, `
		INSERT INTO likenesses (submission, likeness, tuning, publisher_id)
		SELECT *, (SELECT publisher_id FROM submissions WHERE event = new.submission) FROM unnest($1::bigint[], $2::text[], $3::text[]) AS new (submission)`)
}

// Peers judges a record against the newest of other publishers' that are like it.
// Only records that stand have a say: current, with their evidence, and by a key that was not in doubt.
func (s *Store) Peers(ctx context.Context, r Record) ([]api.Peer, error) {
	if r.State != ledger.Current || r.Evidence == standard.Unavailable || r.KeyCompromised {
		return nil, nil
	}
	// The likeness's publishers are found by hops along its index, so the cost does not grow with their records.
	// A record that names this one's publisher, or is one that this claims to be of, is no second opinion.
	var digests, tunedAlike []string
	err := s.pool.QueryRow(ctx, `
		WITH RECURSIVE hop (likeness, tuning, publisher_id) AS (
			SELECT likeness, tuning, 0::bigint FROM likenesses WHERE submission = $1
			UNION ALL
			SELECT likeness, tuning, (SELECT min(publisher_id) FROM likenesses WHERE likeness = hop.likeness AND publisher_id > hop.publisher_id)
			FROM hop WHERE publisher_id IS NOT NULL)
		SELECT array_agg(sha256), array_agg(sha256) FILTER (WHERE tuned_alike) FROM (
			SELECT (SELECT record_sha256::text FROM submissions WHERE event = peer.submission) AS sha256, peer.tuning = hop.tuning AS tuned_alike
			FROM hop, LATERAL (
				SELECT submission, tuning FROM (
					SELECT submission, tuning FROM likenesses WHERE likeness = hop.likeness AND publisher_id = hop.publisher_id
					ORDER BY submission DESC LIMIT $3) recent
				WHERE (SELECT nullif(r.named_folded, '') = ANY($2) IS NOT TRUE AND `+hasASay+`
				       FROM submissions s JOIN records r ON r.event = s.place WHERE s.event = recent.submission)
				ORDER BY submission DESC LIMIT $4) peer
			WHERE (SELECT folded <> ALL($2) FROM publishers WHERE id = hop.publisher_id)
			ORDER BY row_number() OVER (PARTITION BY hop.publisher_id ORDER BY peer.submission DESC), peer.submission DESC LIMIT $5) alike`,
		r.LogIndex, []string{api.Fold(r.SubmittedBy), api.Fold(r.Publisher)}, maxCandidates, maxPeersPerPublisher, maxPeers).Scan(&digests, &tunedAlike)
	if err != nil || len(digests) == 0 {
		return nil, err
	}
	rows, _ := s.pool.Query(ctx, selectRecords+` AND r.sha256 = ANY($1::text[]) ORDER BY r.event DESC`, digests)
	others, err := collectRecords(rows)
	var peers []api.Peer
	for _, other := range others {
		peer := api.Peer{Agreement: standard.Agree(r.Summary, other.Summary), Record: other.Row}
		if other.Version != r.Version {
			peer.Differences = append(peer.Differences, "engine_version")
		}
		if !slices.Contains(tunedAlike, other.SHA256) {
			peer.Differences = append(peer.Differences, "settings")
		}
		peers = append(peers, peer)
	}
	return peers, err
}
