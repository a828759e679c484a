package main

import (
	"fmt"
	"time"
)

func moment(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// parseMoment refuses a time of day with no zone, which would be hours off for most who type one.
func parseMoment(flag, value string) (time.Time, error) {
	t, err := time.Parse(time.DateOnly, value)
	if err != nil {
		t, err = time.Parse(time.RFC3339, value)
	}
	if err != nil || t.Year() < 1970 {
		return t, fmt.Errorf("--%s is %.50q; give a date such as 2026-10-18, or a time with its zone, such as 2026-10-18T20:06:00Z", flag, value)
	}
	return t.UTC(), nil
}
