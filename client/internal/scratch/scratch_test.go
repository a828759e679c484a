package scratch

import (
	"errors"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/assaybench/assay/internal/must"
)

func TestTablesAreMaps(t *testing.T) {
	long := strings.Repeat("x", 40_000) // more than bbolt takes as a key
	texts := []string{"", "a", "ab", "b", "\x00", "\x01a", "\xff", long + "1", long + "2", Number(255), Number(256)}
	must.OK(t, Run(filepath.Join(t.TempDir(), "scratch"), func(f *File) error {
		tables := []Table[int]{New[int](f), New[int](f)}
		groups := NewGroups[int](f)
		for _, name := range texts {
			tables = append(tables, groups.Of(name))
		}
		models := make([]map[string]int, len(tables))
		for i := range models {
			models[i] = map[string]int{}
		}
		random := rand.New(rand.NewPCG(1, 2))
		for range 2000 {
			i, key := random.IntN(len(tables)), texts[random.IntN(len(texts))]
			want, due := models[i][key]
			if got, held := tables[i].Get(key); got != want || held != due || tables[i].Has(key) != due {
				t.Fatalf("table %d has %d, %t at %.9q, want %d, %t", i, got, held, key, want, due)
			}
			if value := random.IntN(20); value < 3 {
				tables[i].Put(key, value)
				models[i][key] = value
			}
		}
		for i, table := range tables {
			want := map[string]int{}
			for key, value := range models[i] {
				want[clip(key)] = value
			}
			if got := maps.Collect(table.All()); !maps.Equal(got, want) {
				t.Errorf("table %d yields %d keys, or other values, than the %d put", i, len(got), len(want))
			}
		}
		return nil
	}))
}

func TestAllKeepsOrderWhileTheTableChanges(t *testing.T) {
	const size = 1000
	must.OK(t, Run(filepath.Join(t.TempDir(), "scratch"), func(f *File) error {
		table, other := New[int](f), New[string](f)
		for _, n := range rand.New(rand.NewPCG(1, 2)).Perm(size) {
			table.Put(Number(int64(n)), n)
		}
		var got []int
		for key, n := range table.All() {
			got = append(got, n)
			table.Put(key, -1)
			other.Put(key, strings.Repeat("splits pages ", 20))
		}
		if len(got) != size || got[0] != 0 || !slices.IsSorted(got) {
			t.Errorf("it yields %v", got)
		}
		return nil
	}))
}

func TestARunBeginsEmptyAndLeavesNothing(t *testing.T) {
	path, stop := filepath.Join(t.TempDir(), "scratch"), errors.New("stop")
	must.OK(t, os.WriteFile(path, []byte("left by a kill"), 0o600))
	err := Run(path, func(f *File) error {
		New[int](f).Put("key", 1)
		return stop
	})
	if _, left := os.Stat(path); !errors.Is(err, stop) || !errors.Is(left, fs.ErrNotExist) {
		t.Errorf("got %v, and of the file %v", err, left)
	}
}

func TestADeletedFileIsNotTakenForAnEmptyOne(t *testing.T) {
	path := filepath.Join(t.TempDir(), "scratch")
	err := Run(path, func(f *File) error {
		table := New[int](f)
		table.Put("key", 1)
		must.OK(t, os.Remove(path))
		for range usesPerOpening {
			if !table.Has("key") {
				t.Fatal("the key was lost, and the work went on")
			}
		}
		return nil
	})
	if err == nil || !strings.Contains(err.Error(), "deleted while in use") {
		t.Errorf("got %v", err)
	}
}

func TestAnotherPanicIsNotHidden(t *testing.T) {
	defer func() {
		if p := recover(); p != "a bug" {
			t.Errorf("got %v", p)
		}
	}()
	_ = Run(filepath.Join(t.TempDir(), "scratch"), func(*File) error { panic("a bug") })
}
