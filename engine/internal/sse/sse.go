// Package sse reads server-sent events, as section 9.2.6 of the HTML standard defines them.
package sse

import (
	"bytes"
	"errors"
	"io"
)

// MaxEventBytes is the size of the largest event. Some engines echo a whole prompt in one.
const MaxEventBytes = 16 << 20

// ErrTooLarge is returned for an event or a line over [MaxEventBytes].
var ErrTooLarge = errors.New("an event is larger than 16 MiB")

// An Event is valid until the next call of [Reader.Next].
type Event struct {
	Type string // "" unless the stream names one
	Data []byte
}

// A Reader returns each event as soon as its last byte is in, and reads only when it has no whole
// event left. So the time of the latest read is the time at which the event arrived.
type Reader struct {
	source   io.Reader
	buffer   []byte
	pending  []byte // the unread part of buffer
	searched int    // how much of pending is known to hold no line end
	err      error
	started  bool
	afterCR  bool // an LF that comes next belongs to the line before
	data     []byte
}

// NewReader reads events from source.
func NewReader(source io.Reader) *Reader {
	return &Reader{source: source, buffer: make([]byte, 4096)}
}

// Next returns the next event, or the source's error; that is io.EOF at a clean end.
// As the standard says, an event that the end cuts short is dropped.
func (r *Reader) Next() (Event, error) {
	var kind string
	r.data = r.data[:0]
	for {
		line, err := r.line()
		if err != nil {
			return Event{}, err
		}
		if len(line) == 0 {
			if len(r.data) > 0 {
				return Event{kind, r.data[:len(r.data)-1]}, nil
			}
			kind = ""
			continue
		}
		field, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch string(field) {
		case "event":
			kind = string(value)
		case "error":
			// Not in the standard, which ignores it; older llama.cpp reports its failures so.
			kind = "error"
			fallthrough
		case "data":
			if r.data = append(append(r.data, value...), '\n'); len(r.data) > MaxEventBytes {
				return Event{}, ErrTooLarge
			}
		}
	}
}

// line returns the next line without its end, which is CRLF, LF or CR.
func (r *Reader) line() ([]byte, error) {
	for {
		if r.afterCR && len(r.pending) > 0 {
			r.pending, r.afterCR = bytes.TrimPrefix(r.pending, []byte("\n")), false
		}
		if i := lineEnd(r.pending[r.searched:]); i >= 0 {
			end := r.searched + i
			line := r.pending[:end]
			r.afterCR, r.pending, r.searched = r.pending[end] == '\r', r.pending[end+1:], 0
			if !r.started {
				line, r.started = bytes.TrimPrefix(line, []byte("\ufeff")), true
			}
			return line, nil
		}
		r.searched = len(r.pending)
		if err := r.fill(); err != nil {
			return nil, err
		}
	}
}

// lineEnd is bytes.IndexAny for CR and LF, which would look at one byte at a time.
func lineEnd(text []byte) int {
	before, _, found := bytes.Cut(text, []byte("\n"))
	if cr := bytes.IndexByte(before, '\r'); cr >= 0 || !found {
		return cr
	}
	return len(before)
}

func (r *Reader) fill() error {
	held := len(r.pending)
	switch {
	case r.err != nil:
		return r.err
	case held >= MaxEventBytes:
		return ErrTooLarge
	case held == len(r.buffer):
		r.buffer = append(r.buffer, make([]byte, held)...)
	case held > 0 && &r.pending[0] != &r.buffer[0]:
		copy(r.buffer, r.pending)
	}
	var n int
	n, r.err = r.source.Read(r.buffer[held:])
	r.pending = r.buffer[:held+n]
	return nil
}
