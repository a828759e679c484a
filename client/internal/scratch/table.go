package scratch

import (
	"bytes"
	"encoding/binary"
	"iter"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/assaybench/assay/records"
)

// maxKeyBytes of a key are kept as they are, and the rest by a digest, since a key may be a stranger's text.
const maxKeyBytes = 256

// A Table maps any string to a value that JSON can hold.
type Table[V any] struct {
	file   *File
	prefix []byte
}

// New returns an empty table. A file has at most 255.
func New[V any](f *File) Table[V] {
	f.tables++
	return Table[V]{f, []byte{f.tables}}
}

// Groups are tables by name, each empty until something is put in it.
type Groups[V any] struct{ all Table[V] }

// NewGroups returns empty groups, which count as one table.
func NewGroups[V any](f *File) Groups[V] { return Groups[V]{New[V](f)} }

// Of returns the table with a name.
func (g Groups[V]) Of(name string) Table[V] {
	name = clip(name)
	// With its length, no name's keys begin with another's.
	prefix := binary.AppendUvarint(slices.Clip(g.all.prefix), uint64(len(name)))
	return Table[V]{g.all.file, append(prefix, name...)}
}

// Number is a key for a number from zero up, which sorts as the number does.
func Number(n int64) string { return string(binary.BigEndian.AppendUint64(nil, uint64(n))) }

func clip(key string) string {
	if len(key) <= maxKeyBytes {
		return key
	}
	return key[:maxKeyBytes] + records.Digest([]byte(key))
}

func (t Table[V]) key(key string) []byte { return append(slices.Clip(t.prefix), clip(key)...) }

// Get returns a key's value, or else the zero one and false.
func (t Table[V]) Get(key string) (value V, held bool) {
	data := t.file.use().Get(t.key(key))
	if data != nil {
		check(json.Unmarshal(data, &value))
	}
	return value, data != nil
}

// At is [Table.Get] where the zero value will do.
func (t Table[V]) At(key string) V {
	value, _ := t.Get(key)
	return value
}

// Has reports whether a key has a value.
func (t Table[V]) Has(key string) bool { return t.file.use().Get(t.key(key)) != nil }

// Put sets a key's value.
func (t Table[V]) Put(key string, value V) {
	data, err := json.Marshal(value)
	check(err)
	check(t.file.use().Put(t.key(key), data))
}

// All yields the keys in order, with their values. The table may change meanwhile.
// A key of over 256 bytes is not given back as it was put.
func (t Table[V]) All() iter.Seq2[string, V] {
	return func(yield func(string, V) bool) {
		for from := t.prefix; ; {
			key, data := t.file.use().Cursor().Seek(from)
			if !bytes.HasPrefix(key, t.prefix) {
				return
			}
			var value V
			check(json.Unmarshal(data, &value))
			if from = append(slices.Clone(key), 0); !yield(string(key[len(t.prefix):]), value) {
				return
			}
		}
	}
}
