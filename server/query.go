package server

import (
	"fmt"
	"maps"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/ledger"
	"github.com/assaybench/assay/server/internal/store"
	"github.com/assaybench/assay/standard"
)

const (
	defaultPageSize  = 50
	defaultRangeSize = 200
	maxPageSize      = 1000
	maxValueRunes    = 2 * api.MaxFieldRunes
)

// A setter reads a parameter's value, or says what it takes.
type setter func(value string) (wanted string)

func parameters(q *store.Query, limit **int64) map[string]setter {
	return map[string]setter{
		"q":            text(&q.Words),
		"model":        text(&q.Model),
		"engine":       text(&q.Engine),
		"hardware":     text(&q.Hardware),
		"publisher":    text(&q.Publisher),
		"submitted_by": text(&q.Submitter),
		"key":          digest(&q.Key),
		"setup":        text(&q.Setup),
		"suite":        text(&q.Suite),
		"protocol":     text(&q.Protocol),
		"cache":        text(&q.Cache), // other harnesses have values of their own for this and the next
		"cell_status":  text(&q.CellStatus),
		"users":        number(&q.Users, 0, math.MaxInt32),
		"context":      number(&q.Context, 0, math.MaxInt32),
		"evidence":     oneOf(&q.Evidence, standard.Recomputed, standard.Reported, standard.Unavailable),
		"state":        oneOf(&q.State, ledger.Current, ledger.Superseded, ledger.Withdrawn, "all"),

		"published_since": since(&q.Published), "published_until": until(&q.Published),
		"measured_since": since(&q.Measured), "measured_until": until(&q.Measured),

		"limit": number(limit, 1, maxPageSize),
		"cursor": func(value string) string {
			if number(&q.Before, 0, math.MaxInt64)(value) != "" {
				return `the "next" of an earlier page`
			}
			return ""
		},
	}
}

// parseQuery reads a list's parameters, and returns those that have a value.
func parseQuery(raw string) (q store.Query, given url.Values, err error) {
	q.State = ledger.Current
	limit := new(int64(defaultPageSize))
	given, err = parseParameters(raw, parameters(&q, &limit))
	if q.Limit = int(*limit); q.State == "all" {
		q.State = ""
	}
	return q, given, err
}

// parseRange reads the parameters of a list that is in log order, which may have others too.
func parseRange(raw string, others map[string]setter) (after int64, limit int, err error) {
	last, most := new(int64(-1)), new(int64(defaultRangeSize))
	setters := map[string]setter{"after": number(&last, -1, math.MaxInt64), "limit": number(&most, 1, maxPageSize)}
	maps.Copy(setters, others)
	_, err = parseParameters(raw, setters)
	return *last, int(*most), err
}

// parseParameters ignores the empty ones, which an HTML form sends for every field left blank.
func parseParameters(raw string, setters map[string]setter) (given url.Values, err error) {
	values, err := url.ParseQuery(raw)
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "the query is malformed: %v; percent-encode its values", err)
	}
	given = url.Values{}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		set, known := setters[name]
		if !known {
			return nil, refuse(http.StatusBadRequest, "there is no parameter %.50q; use %s", name, strings.Join(slices.Sorted(maps.Keys(setters)), ", "))
		}
		for _, value := range values[name] {
			if value = strings.TrimSpace(value); value == "" {
				continue
			}
			if given.Has(name) {
				return nil, refuse(http.StatusBadRequest, "the parameter %q is given twice; give one value", name)
			}
			if wanted := set(value); wanted != "" {
				return nil, refuse(http.StatusBadRequest, "the parameter %q is %.50q; give %s", name, value, wanted)
			}
			given.Set(name, value)
		}
	}
	return given, nil
}

func text(into *string) setter {
	return func(value string) string {
		if !utf8.ValidString(value) || strings.ContainsRune(value, 0) || utf8.RuneCountInString(value) > maxValueRunes {
			return fmt.Sprintf("UTF-8 text of up to %d characters", maxValueRunes)
		}
		*into = value
		return ""
	}
}

func digest(into *string) setter {
	return func(value string) string {
		if *into = strings.ToLower(value); !records.IsDigest(*into) {
			return "a whole SHA-256, of 64 hex digits"
		}
		return ""
	}
}

func since(p *store.Period) setter { return moment(&p.Since, 0) }

func until(p *store.Period) setter { return moment(&p.Until, 24*time.Hour-time.Microsecond) }

// moment reads a time, or a date that stands for a time of that day in UTC.
func moment(into *time.Time, ofDay time.Duration) setter {
	return func(value string) string {
		t, err := time.Parse(time.DateOnly, value)
		if t = t.Add(ofDay); err != nil {
			t, err = time.Parse(time.RFC3339, strings.Replace(value, " ", "+", 1)) // an offset's "+" is often left unescaped
		}
		if *into = t; err != nil || t.Year() < 2 {
			return "a date such as 2026-10-18, or a time such as 2026-10-18T20:06:00Z"
		}
		return ""
	}
}

func number(into **int64, least, most int64) setter {
	return func(value string) string {
		n, err := strconv.ParseInt(value, 10, 64)
		if err != nil || n < least || n > most {
			return fmt.Sprintf("a whole number from %d to %d", least, most)
		}
		*into = &n
		return ""
	}
}

func oneOf(into *string, choices ...string) setter {
	return func(value string) string {
		if !slices.Contains(choices, value) {
			return "one of " + strings.Join(choices, ", ")
		}
		*into = value
		return ""
	}
}
