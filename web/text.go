package web

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/web/internal/format"
)

// A page shows only so much of what a record may hold; the record file has the rest.
const (
	maxWord  = 32 // characters
	maxName  = 120
	maxProse = 1200
	maxItems = 100 // of any list
)

// word is a publisher's term from an open list, such as a status.
func word(text string) string { return cmp.Or(format.Clip(text, maxWord), format.Unknown) }

// phrase is a few of a publisher's words, or "".
func phrase(text string) string { return format.Clip(text, 2*maxWord) }

// name is a publisher's short text, such as a model's name.
func name(text string) string { return cmp.Or(format.Clip(text, maxName), format.Unknown) }

// prose is a publisher's longer text, such as a caveat.
func prose(text string) string { return cmp.Or(format.Clip(text, maxProse), format.Unknown) }

func capital(text string) string {
	if text == "" || text[0] < 'a' || text[0] > 'z' {
		return text
	}
	return strings.ToUpper(text[:1]) + text[1:]
}

// join lists the parts that are known.
func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

// known makes a formatter write a dash for null.
func known[T any](write func(T) string) func(*T) string {
	return func(v *T) string {
		if v == nil {
			return format.Unknown
		}
		return write(*v)
	}
}

func whole(n int) string { return format.Plain(float64(n)) }

// amount is a count with its unit, or "" for the zero that means unknown in evidence.
func amount(n int, one, many string) string {
	if n == 0 {
		return ""
	}
	return format.Count(n, one, many)
}

// counted is a count with its unit, or "" for an unknown one.
func counted(n *int, one, many string) string {
	if n == nil {
		return ""
	}
	return format.Count(*n, one, many)
}

// anything writes a member whose type the format leaves open.
func anything(v any) string {
	switch v := v.(type) {
	case nil:
		return ""
	case string:
		return v
	case float64:
		return format.Plain(v)
	case bool:
		if v {
			return "yes"
		}
		return "no"
	}
	data, _ := records.Canonical(v) // it came from JSON
	return string(data)
}

// listed writes the first items of a list, and then how many are left.
func listed[T any](items []T, write func(T) string) []string {
	var lines []string
	for i, item := range items {
		if i == maxItems {
			return append(lines, fmt.Sprintf("And %s more, in the record file.", whole(len(items)-i)))
		}
		lines = append(lines, write(item))
	}
	return lines
}

// shellWord quotes text for a command that a reader will paste.
func shellWord(text string) string {
	const safe = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-:/"
	if text != "" && strings.Trim(text, safe) == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// asPercent never rounds a share up to all.
func asPercent(share float64) string {
	switch {
	case share > 0.999 && share < 1:
		return "over 99.9%"
	case math.Abs(share) > 1e9: // no share, and a hundred times it may be no number
		return format.Plain(share)
	}
	return format.Plain(share*100) + "%"
}
