package bandwidth

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/shirou/gopsutil/v4/mem"

	"github.com/assaybench/assay/internal/cgroup"
)

const (
	leastHostBytes = 512 << 20
	mostHostBytes  = 8 << 30
	// overCache is how many times the caches' size is read, so that they serve next to none of it.
	overCache = 8

	blockBytes = 1 << 20 // what a thread takes at a time
	blockWords = blockBytes / 8
	lineWords  = 8 // in a cache line
)

func probeHost() (float64, error) {
	memory, err := mem.VirtualMemory()
	if err != nil {
		return 0, err
	}
	free := int64(memory.Available)
	if limit := cgroup.Read().MemoryBytes; limit > 0 {
		free = min(free, limit)
	}
	size, err := hostBytes(cacheBytes(os.DirFS("/sys/devices/system/cpu")), free)
	if err != nil {
		return 0, err
	}
	return readHost(size, runtime.GOMAXPROCS(0))
}

// hostBytes is how much to read. It takes a quarter of what is free at most.
func hostBytes(cache, free int64) (int64, error) {
	size := min(max(overCache*cache, leastHostBytes), mostHostBytes, free/4)
	if size < max(overCache/2*cache, leastHostBytes/4) {
		return 0, errors.New("too little memory is free to read past the CPU's caches")
	}
	return size, nil
}

// cacheBytes adds up the caches in sysfs, each once however many cores share it.
func cacheBytes(cpus fs.FS) (total int64) {
	seen := map[string]bool{}
	caches, _ := fs.Glob(cpus, "cpu[0-9]*/cache/index*")
	for _, cache := range caches {
		sharers, _ := fs.ReadFile(cpus, cache+"/shared_cpu_list")
		size, _ := fs.ReadFile(cpus, cache+"/size")
		var kib int64
		if _, err := fmt.Sscanf(string(size), "%dK", &kib); err == nil && !seen[path.Base(cache)+string(sharers)] {
			seen[path.Base(cache)+string(sharers)], total = true, total+kib<<10
		}
	}
	return total
}

// A share is the memory that one thread wrote, and so is on that thread's NUMA node.
type share struct {
	words []uint64
	taken atomic.Int64 // blocks, in this pass
	_     [128]byte    // keeps the next share's counter out of this one's cache line
}

// readHost has each thread read its own share and then help with the others', so that a slow core holds no pass up.
func readHost(bytes int64, threads int) (float64, error) {
	blocks := max(bytes/blockBytes/int64(threads), 1)
	shares, starts := make([]share, threads), make([]chan struct{}, threads)
	var working sync.WaitGroup
	var total atomic.Uint64
	working.Add(threads)
	for i := range shares {
		starts[i] = make(chan struct{})
		defer close(starts[i])
		go func() {
			runtime.LockOSThread()
			shares[i].words = slices.Repeat([]uint64{1}, int(blocks*blockWords))
			working.Done()
			for range starts[i] {
				var sum uint64
				for n := range shares {
					s := &shares[(i+n)%threads]
					for block := s.taken.Add(1) - 1; block < blocks; block = s.taken.Add(1) - 1 {
						sum += sumLines((*[blockWords]uint64)(s.words[block*blockWords:]))
					}
				}
				total.Add(sum)
				working.Done()
			}
		}()
	}
	working.Wait()
	bytes = blocks * blockBytes * int64(threads)
	return fastest(bytes, func() error {
		for i := range shares {
			shares[i].taken.Store(0)
		}
		working.Add(threads)
		for _, start := range starts {
			start <- struct{}{}
		}
		working.Wait()
		if int64(total.Swap(0)) != bytes/8/lineWords {
			return errShortRead
		}
		return nil
	})
}

var errShortRead = errors.New("the sum of what was read is wrong")

// sumLines adds the first word of every cache line. That fetches the whole line, as vector loads would,
// and the streams keep several of a core's prefetchers at work, as the rows of a matrix do.
func sumLines(block *[blockWords]uint64) (sum uint64) {
	const stream = blockWords / 4
	for i := 0; i < stream; i += lineWords {
		sum += block[i] + block[stream+i] + block[2*stream+i] + block[3*stream+i]
	}
	return sum
}
