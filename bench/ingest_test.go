package bench

import (
	"bytes"
	"crypto/elliptic"
	"fmt"
	"io"
	"math/rand/v2"
	"mime/multipart"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/sigstore/sigstore/pkg/cryptoutils"
	"golang.org/x/sync/errgroup"

	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/signing"
	"github.com/assaybench/assay/server"
)

const (
	writers      = 8
	roundRecords = 1000
)

// A submission is made before the clock starts, since a publisher's work is not the server's.
type submission struct {
	record, body []byte
	mediaType    string
}

// submissions are the sample record with other ids and figures.
func submissions(key *signing.Key, random *rand.Rand) []submission {
	sample := must.Get(records.Parse(must.Get(os.ReadFile("../examples/samples/olir-record.json"))))
	all := make([]submission, roundRecords)
	for i := range all {
		r := *sample
		r.ID, r.Metrics = records.NewID(), slices.Clone(r.Metrics)
		factor := 0.5 + random.Float64()
		for j, m := range r.Metrics {
			if m.Value != nil && *m.Value != float64(int64(*m.Value)) {
				r.Metrics[j].Value = new(*m.Value * factor)
			}
		}
		record := must.Get(r.Encode())
		var body bytes.Buffer
		form := multipart.NewWriter(&body)
		must.Get(must.Get(form.CreateFormField("signature")).Write(must.Get(key.SignRecord(record))))
		must.Get(must.Get(form.CreateFormField("record")).Write(record))
		form.Close()
		all[i] = submission{record, body.Bytes(), form.FormDataContentType()}
	}
	return all
}

// perSecond is the rate at which the writers get through a round.
func perSecond(b *testing.B, round []submission, write func(submission) error) float64 {
	var next atomic.Int64
	var group errgroup.Group
	began := time.Now()
	for range writers {
		group.Go(func() (err error) {
			for i := next.Add(1); err == nil && i <= int64(len(round)); i = next.Add(1) {
				err = write(round[i-1])
			}
			return err
		})
	}
	must.OK(b, group.Wait())
	return float64(len(round)) / time.Since(began).Seconds()
}

// BenchmarkIngest publishes records over HTTP, and inserts the same bytes into a plain table of the same Postgres.
func BenchmarkIngest(b *testing.B) {
	ctx := b.Context()
	dir := must.Get(os.MkdirTemp("/tmp", "assay-bench-")) // short, so that Postgres's socket is in it
	defer os.RemoveAll(dir)
	config := server.Config{DataDir: dir, Listen: "127.0.0.1:0"}
	site := must.Get(server.Start(ctx, config))
	defer site.Close()
	admin := must.Get(server.OpenAdmin(ctx, config))
	defer admin.Close()
	private, _, err := cryptoutils.GeneratePEMEncodedECDSAKeyPair(elliptic.P256(), nil)
	key := must.Get(signing.ParseKey(must.Get(private, err), ""))
	must.OK(b, admin.Enrol(ctx, "Lab", key.Public()))

	db := must.Get(pgxpool.New(ctx, fmt.Sprintf("user=assay host=%s pool_max_conns=%d", filepath.Join(dir, "postgres.socket"), writers)))
	defer db.Close()
	must.Get(db.Exec(ctx, `CREATE SCHEMA bare; CREATE TABLE bare.records (id bigserial PRIMARY KEY, body bytea NOT NULL)`))
	insert := func(s submission) error {
		_, err := db.Exec(ctx, `INSERT INTO bare.records (body) VALUES ($1)`, s.record)
		return err
	}
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: writers}}
	publish := func(s submission) error {
		reply, err := client.Post(site.URL()+"/api/v1/records", s.mediaType, bytes.NewReader(s.body))
		if err != nil {
			return err
		}
		defer reply.Body.Close()
		if said, err := io.ReadAll(reply.Body); err != nil || reply.StatusCode != http.StatusCreated {
			return fmt.Errorf("%s: %s", reply.Status, said)
		}
		return nil
	}

	random := rand.New(rand.NewPCG(1, 2))
	var bare, whole, ratios []float64
	for b.Loop() {
		round := submissions(key, random)
		x, y := perSecond(b, round, insert), perSecond(b, round, publish)
		bare, whole, ratios = append(bare, x), append(whole, y), append(ratios, y/x)
	}
	var disk, checkpoints float64
	must.OK(b, db.QueryRow(ctx, `SELECT count(*) FROM checkpoints`).Scan(&checkpoints))
	must.OK(b, db.QueryRow(ctx, `SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables WHERE schemaname = 'public'`).Scan(&disk))
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(bare), "inserts/s")
	b.ReportMetric(median(whole), "records/s")
	b.ReportMetric(median(ratios), "ratio")
	b.ReportMetric(float64(roundRecords*len(ratios))/checkpoints, "records/commit")
	b.ReportMetric(disk/1000/float64(roundRecords*len(ratios)), "KB/record")
}
