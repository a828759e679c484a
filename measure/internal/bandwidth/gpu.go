package bandwidth

import (
	_ "embed" // the kernel
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"
)

//go:embed sum.ptx
var kernelSource string

const (
	mostGPUBytes  = 2 << 30
	leastGPUBytes = 128 << 20
	blockThreads  = 256
	roundWords    = 16 // that a thread reads in one round of the kernel
	// launches are queued in one pass, which then takes milliseconds on the fastest GPU: the host's clock will do.
	launches = 16

	// Of cuda.h's CUdevice_attribute.
	multiprocessorCount = 16
	l2CacheSize         = 38
)

// probeGPU reads the memory of the one visible GPU. It frees nothing, since its process ends with it.
func probeGPU() (float64, error) {
	runtime.LockOSThread() // a context belongs to a thread
	c, err := loadCUDA()
	if err != nil {
		return 0, err
	}
	var device, resident int32
	var context, module, kernel uintptr
	var free, total uint64
	c.call("cuInit", 0)
	c.call("cuDeviceGet", uintptr(unsafe.Pointer(&device)), 0)
	c.call("cuDevicePrimaryCtxRetain", uintptr(unsafe.Pointer(&context)), uintptr(device))
	c.call("cuCtxSetCurrent", context)
	c.call("cuModuleLoadData", uintptr(unsafe.Pointer(&module)), uintptr(cString(kernelSource)))
	c.call("cuModuleGetFunction", uintptr(unsafe.Pointer(&kernel)), module, uintptr(cString("sum")))
	c.call("cuMemGetInfo_v2", uintptr(unsafe.Pointer(&free)), uintptr(unsafe.Pointer(&total)))
	// As many blocks as can run at once, so that none is left to finish alone.
	c.call("cuOccupancyMaxActiveBlocksPerMultiprocessor", uintptr(unsafe.Pointer(&resident)), kernel, blockThreads, 0)
	blocks := c.attribute(device, multiprocessorCount) * int64(resident)
	size, cache := min(mostGPUBytes, int64(free/2)), c.attribute(device, l2CacheSize)
	if c.err != nil {
		return 0, c.err
	}
	if size < max(overCache*cache, leastGPUBytes) {
		return 0, errors.New("too little of its memory is free to read past its cache")
	}

	threads := blocks * blockThreads
	rounds := uint32(size / (4 * roundWords * threads))
	size = int64(rounds) * 4 * roundWords * threads
	var words, sums uint64 // addresses on the GPU
	c.call("cuMemAlloc_v2", uintptr(unsafe.Pointer(&words)), uintptr(size))
	c.call("cuMemAlloc_v2", uintptr(unsafe.Pointer(&sums)), uintptr(4*threads))
	c.call("cuMemsetD32_v2", uintptr(words), 1, uintptr(size/4))
	parameters := [...]unsafe.Pointer{unsafe.Pointer(&words), unsafe.Pointer(&sums), unsafe.Pointer(&rounds)}
	rate, err := fastest(launches*size, func() error {
		for range launches {
			c.call("cuLaunchKernel", kernel, uintptr(blocks), 1, 1, blockThreads, 1, 1, 0, 0, uintptr(unsafe.Pointer(&parameters)), 0)
		}
		c.call("cuCtxSynchronize")
		return c.err
	})
	if err != nil {
		return 0, err
	}

	// Every word is 1, so a thread's sum is how many it read.
	read := make([]uint32, threads)
	c.call("cuMemcpyDtoH_v2", uintptr(unsafe.Pointer(&read[0])), uintptr(sums), uintptr(4*threads))
	if c.err == nil && slices.ContainsFunc(read, func(sum uint32) bool { return sum != rounds*roundWords }) {
		return 0, errShortRead
	}
	return rate, c.err
}

// cuda is the driver's library. After a call has failed, it makes no more.
type cuda struct {
	handle uintptr
	err    error
}

// loadCUDA looks beside the library that ASSAY_NVML names, since the two come with the driver.
func loadCUDA() (*cuda, error) {
	folder, _ := filepath.Split(os.Getenv("ASSAY_NVML"))
	handle, err := purego.Dlopen(folder+"libcuda.so.1", purego.RTLD_LAZY|purego.RTLD_LOCAL)
	if err != nil {
		return nil, fmt.Errorf("cannot load libcuda.so.1 (%w)", err)
	}
	return &cuda{handle: handle}, nil
}

// call runs a function of cuda.h, by the name that its macros give it. The directive keeps what
// the arguments point to alive and in place, provided that they are converted in the call itself.
//
//go:uintptrescapes
func (c *cuda) call(name string, args ...uintptr) {
	if c.err != nil {
		return
	}
	var fn uintptr
	if fn, c.err = purego.Dlsym(c.handle, name); c.err != nil {
		return
	}
	if result, _, _ := purego.SyscallN(fn, args...); int32(result) != 0 {
		c.err = fmt.Errorf("%s gave %s", name, c.errorName(int32(result)))
	}
}

func (c *cuda) errorName(result int32) string {
	var name *byte
	if fn, err := purego.Dlsym(c.handle, "cuGetErrorName"); err == nil {
		purego.SyscallN(fn, uintptr(result), uintptr(unsafe.Pointer(&name)))
	}
	if name == nil {
		return fmt.Sprint("CUDA error ", result)
	}
	return unix.BytePtrToString(name)
}

func (c *cuda) attribute(device int32, attribute uintptr) int64 {
	var value int32
	c.call("cuDeviceGetAttribute", uintptr(unsafe.Pointer(&value)), attribute, uintptr(device))
	return int64(value)
}

func cString(s string) unsafe.Pointer { return unsafe.Pointer(unsafe.StringData(s + "\x00")) }
