// Package skim reads the plain, compact JSON of a token event in a fraction of the time that reflection takes.
// It never refuses: at anything unusual it gives up, and the caller asks a full parser.
package skim

import (
	"iter"
	"strconv"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

const maxDepth = 8

// A Reader reads one value. Null reads as the zero of any kind.
type Reader struct {
	rest   []byte // empty once it has given up, which ends every loop
	gaveUp bool
}

// New reads data.
func New(data []byte) Reader { return Reader{rest: data} }

// Done reports whether all the data has been read. If not, nothing that was read may be used.
func (r *Reader) Done() bool { return !r.gaveUp && len(r.rest) == 0 }

func (r *Reader) need(ok bool) bool {
	if !ok {
		r.rest, r.gaveUp = nil, true
	}
	return !r.gaveUp
}

func (r *Reader) at(c byte) bool { return len(r.rest) > 0 && r.rest[0] == c }

func (r *Reader) take(text string) bool {
	if len(r.rest) < len(text) || string(r.rest[:len(text)]) != text {
		return false
	}
	r.rest = r.rest[len(text):]
	return true
}

// Null gives up on any other value.
func (r *Reader) Null() { r.need(r.take("null")) }

// begins reports whether an object or an array has begun that has something in it.
func (r *Reader) begins(open, end string) bool {
	return !r.take("null") && r.need(r.take(open)) && !r.take(end)
}

func (r *Reader) continues(end string) bool { return !r.take(end) && r.need(r.take(",")) }

func (r *Reader) name() []byte {
	name := r.text()
	r.need(r.take(":"))
	return name
}

// Members yields each of up to 64 names that an object has, for the caller to read its value.
// It skips the other members, and gives up if one of the names comes twice.
func (r *Reader) Members(names ...string) iter.Seq[string] {
	return func(yield func(string) bool) {
		var seen uint64
		for more := r.begins("{", "}"); more; more = r.continues("}") {
			name, i := r.name(), 0
			for i < len(names) && names[i] != string(name) {
				i++
			}
			if i == len(names) {
				r.skip(maxDepth)
			} else if r.need(seen&(1<<i) == 0 && yield(names[i])) {
				seen |= 1 << i
			}
		}
	}
}

// Items yields once for each item of an array, for the caller to read it.
func (r *Reader) Items(yield func() bool) {
	for more := r.begins("[", "]"); more; more = r.continues("]") {
		r.need(yield())
	}
}

func (r *Reader) skip(levels int) {
	switch {
	case r.at('"'):
		r.text()
	case r.at('{') && levels > 0:
		for more := r.begins("{", "}"); more; more = r.continues("}") {
			r.name()
			r.skip(levels - 1)
		}
	case r.at('[') && levels > 0:
		for range r.Items {
			r.skip(levels - 1)
		}
	case r.take("null"), r.take("true"), r.take("false"):
	default:
		r.number()
	}
}

// Text reads a string.
func (r *Reader) Text() string {
	if r.take("null") {
		return ""
	}
	text := r.text()
	r.need(utf8.Valid(text))
	return string(text)
}

func (r *Reader) text() []byte {
	data, escaped := r.rest, false
	if !r.need(r.at('"')) {
		return nil
	}
	for i := 1; i < len(data) && data[i] >= ' '; i++ {
		switch data[i] {
		case '\\':
			i, escaped = i+1, true
		case '"':
			if r.rest = data[i+1:]; !escaped {
				return data[1:i]
			}
			text, err := jsontext.AppendUnquote(nil, data[:i+1])
			r.need(err == nil)
			return text
		}
	}
	r.need(false)
	return nil
}

// Int reads a whole number.
func (r *Reader) Int() int {
	if r.take("null") {
		return 0
	}
	n, err := strconv.Atoi(string(r.number()))
	r.need(err == nil)
	return n
}

// OptionalInt tells null from 0.
func (r *Reader) OptionalInt() *int {
	if r.take("null") {
		return nil
	}
	return new(r.Int())
}

// Float reads a number.
func (r *Reader) Float() float64 {
	if r.take("null") {
		return 0
	}
	n, err := strconv.ParseFloat(string(r.number()), 64)
	r.need(err == nil)
	return n
}

// number knows neither signs nor exponents.
func (r *Reader) number() []byte {
	from := r.rest
	if !r.take("0") {
		r.digits()
	}
	if r.take(".") {
		r.digits()
	}
	return from[:len(from)-len(r.rest)]
}

func (r *Reader) digits() {
	n := 0
	for n < len(r.rest) && '0' <= r.rest[n] && r.rest[n] <= '9' {
		n++
	}
	r.rest = r.rest[n:]
	r.need(n > 0)
}
