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
)

// A likeness is what the index of agreement holds of a record.
type likeness struct{ digest, tuning string }

func likenessOf(c *standard.Checked) likeness { return likeness{c.Likeness(), c.Tuning()} }

func (l likeness) queue(batch *pgx.Batch, record string) {
	if l.digest != "" {
		batch.Queue(`INSERT INTO likenesses (record_sha256, likeness, tuning) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, record, l.digest, l.tuning)
	}
}

// Peers judges a record against the newest of other publishers' that are like it.
// Only records that stand have a say: current, with their evidence, and by a key that was not in doubt.
func (s *Store) Peers(ctx context.Context, r Record) ([]api.Peer, error) {
	if r.State != ledger.Current || r.Evidence == standard.Unavailable || r.KeyCompromised {
		return nil, nil
	}
	// A record that names this one's publisher, or is one that this claims to be of, is no second opinion.
	var digests, tunedAlike []string
	err := s.pool.QueryRow(ctx, `
		SELECT array_agg(sha256), array_agg(sha256) FILTER (WHERE tuned_alike) FROM (
			SELECT r.sha256::text, r.event, other.tuning = this.tuning AS tuned_alike, row_number() OVER (PARTITION BY p.id ORDER BY r.event DESC) AS nth
			FROM likenesses this JOIN likenesses other USING (likeness)
			JOIN records r ON r.sha256 = other.record_sha256
			JOIN LATERAL (SELECT * FROM submissions WHERE record_sha256 = r.sha256 ORDER BY own DESC LIMIT 1) s ON true
			JOIN keys k ON k.sha256 = s.key_sha256 JOIN publishers p ON p.id = k.publisher_id
			WHERE this.record_sha256 = $1 AND NOT ARRAY[p.folded, nullif(r.named_folded, '')] && $2::text[]
			AND `+conditions[ledger.Current]+` AND NOT `+isUnavailable+`
			AND NOT EXISTS (SELECT FROM revocations WHERE key_sha256 = k.sha256 AND compromised_at <= (SELECT happened_at FROM events WHERE seq = s.event))
			ORDER BY nth, r.event DESC LIMIT $3) alike
		WHERE nth <= $4`,
		r.SHA256, []string{api.Fold(r.SubmittedBy), api.Fold(r.Publisher)}, maxPeers, maxPeersPerPublisher).Scan(&digests, &tunedAlike)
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
