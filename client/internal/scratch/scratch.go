// Package scratch keeps maps in a temporary file, for work that is too large for memory.
//
// Its tables are used as maps are, with no error to check. A failure of the file unwinds the work to [Run],
// so no conclusion is ever drawn from a value that could not be read or written.
package scratch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"go.etcd.io/bbolt"
)

// usesPerOpening bounds memory. bbolt holds every page that a transaction has changed, and every page that it
// has read stays resident for as long as the file is mapped, with the 64 KiB that Linux maps around it.
const usesPerOpening = 64

var bucketName = []byte("tables")

// A File holds tables, for one goroutine.
type File struct {
	path   string
	db     *bbolt.DB
	tx     *bbolt.Tx
	bucket *bbolt.Bucket
	uses   int
	tables byte
}

// A failure is a panic that [Run] recovers.
type failure struct{ error }

// Run does work with an empty file at a path, whatever was there, and then deletes it.
// Nothing is synced, since no later run reads it.
func Run(path string, work func(*File) error) (err error) {
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	f := &File{path: path}
	defer func() {
		f.close()
		_ = os.Remove(path) // or the next run does
		switch p := recover().(type) {
		case nil:
		case failure:
			err = fmt.Errorf("cannot use the scratch file: %w", p.error)
		default:
			panic(p)
		}
	}()
	return work(f)
}

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

// use returns the one bucket. It, and the bytes that it gives, last only until the next use.
func (f *File) use() *bbolt.Bucket {
	if f.uses%usesPerOpening == 0 {
		f.reopen()
	}
	f.uses++
	return f.bucket
}

func (f *File) reopen() {
	first := f.tx == nil
	if !first {
		check(f.tx.Commit())
	}
	f.close()
	var err error
	f.db, err = bbolt.Open(f.path, 0o600, &bbolt.Options{NoSync: true, NoGrowSync: true, NoStatistics: true})
	check(err)
	f.tx, err = f.db.Begin(true)
	check(err)
	if first {
		f.bucket, err = f.tx.CreateBucket(bucketName)
		check(err)
	} else if f.bucket = f.tx.Bucket(bucketName); f.bucket == nil {
		// bbolt has made a new file, whose empty tables would pass for work that was all done.
		check(fmt.Errorf("%s was deleted while in use; run the same command again", f.path))
	}
}

func (f *File) close() {
	if f.tx != nil {
		_ = f.tx.Rollback() // it may have ended
	}
	if f.db != nil {
		_ = f.db.Close()
	}
	f.db, f.tx, f.bucket = nil, nil, nil
}
