package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/klauspost/compress/zstd"

	"github.com/assaybench/assay/records"
)

// These fail only on bad options, and both are safe for concurrent use.
var (
	encoder, _ = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest))
	decoder, _ = zstd.NewReader(nil, zstd.WithDecoderMaxMemory(records.MaxArtifactBytes))
)

var errDamaged = errors.New("is damaged in the database; restore it from a backup")

// A File is a record file or an artifact that the store holds.
type File struct {
	SHA256 string
	Size   int64
}

type packedFile struct {
	File
	zstd []byte
}

func pack(digest string, data []byte) packedFile {
	return packedFile{File{digest, int64(len(data))}, encoder.EncodeAll(data, nil)}
}

// Read returns a file's exact bytes, or an error: never bytes with another hash.
func (s *Store) Read(ctx context.Context, f File) ([]byte, error) {
	var packed []byte
	if err := s.pool.QueryRow(ctx, `SELECT zstd FROM files WHERE sha256 = $1`, f.SHA256).Scan(&packed); err != nil {
		return nil, found(err)
	}
	if len(packed) == 0 {
		if err := checkKept(ctx, s.pool, f.SHA256); err != nil {
			return nil, err
		}
	}
	return unpack(f, packed)
}

func unpack(f File, packed []byte) ([]byte, error) {
	data, err := decoder.DecodeAll(packed, make([]byte, 0, f.Size))
	if err != nil || records.Digest(data) != f.SHA256 {
		return nil, fmt.Errorf("file %s %w", f.SHA256, errDamaged)
	}
	return data, nil
}

// Artifact finds an artifact of any record.
func (s *Store) Artifact(ctx context.Context, digest string) (File, error) {
	f := File{SHA256: digest}
	err := s.pool.QueryRow(ctx, `
		SELECT size FROM files WHERE sha256 = $1 AND EXISTS (SELECT FROM record_artifacts WHERE artifact_sha256 = $1)`,
		digest).Scan(&f.Size)
	return f, found(err)
}

// Artifacts lists what a record reaches, by digest, but for what has been taken down.
func (s *Store) Artifacts(ctx context.Context, recordDigest string) ([]File, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT f.sha256, f.size FROM record_artifacts a JOIN files f ON f.sha256 = a.artifact_sha256
		WHERE a.record_sha256 = $1 AND NOT EXISTS (SELECT FROM takedowns t WHERE t.sha256 = f.sha256)
		ORDER BY f.sha256`, recordDigest)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[File])
}
