// Package must ends a test at an error in its set-up. The binary does not link it.
package must

import "testing"

// Get panics, since a call that spreads its results cannot take the test as well.
func Get[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// OK fails the test at once on an error.
func OK(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
