package api

import (
	"time"

	"github.com/assaybench/assay/records/ledger"
)

// KeyInfo is an enrolled key.
type KeyInfo struct {
	Digest        string    `json:"sha256"`
	Publisher     string    `json:"publisher"`
	PublicKey     string    `json:"public_key"` // PEM
	EnrolledAt    time.Time `json:"enrolled_at"`
	LogIndex      int64     `json:"log_index"`                // of its enrolment
	Replaces      string    `json:"replaces_sha256,omitzero"` // the key that was rotated to this one
	RevokedAt     time.Time `json:"revoked_at,omitzero"`
	CompromisedAt time.Time `json:"compromised_at,omitzero"`
}

// Keys are part of a list of keys, oldest first.
type Keys struct {
	Keys []KeyInfo `json:"keys"`
	Next *int64    `json:"next"` // the "after" of the next page; nil on the last
}

// Successors are the working keys that a key brought in from its time of compromise on, through any number of
// rotations. all are its publisher's keys, oldest first.
func Successors(digest string, compromisedAt time.Time, all []KeyInfo) (working []KeyInfo) {
	doubted, descended := ledger.Key{CompromisedAt: compromisedAt}.Doubted, map[string]bool{digest: true}
	for _, next := range all {
		if descended[next.Replaces] && doubted(next.EnrolledAt) {
			if descended[next.Digest] = true; next.RevokedAt.IsZero() {
				working = append(working, next)
			}
		}
	}
	return working
}
