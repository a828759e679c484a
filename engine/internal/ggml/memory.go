// Package ggml holds what the engines built on ggml have in common: llama.cpp and Ollama.
package ggml

import (
	"fmt"
	"math"
	"syscall"

	"github.com/dustin/go-humanize"
	"github.com/shirou/gopsutil/v4/mem"

	"github.com/assaybench/assay/engine/model"
	"github.com/assaybench/assay/internal/cgroup"
	"github.com/assaybench/assay/records"
)

// kvBytesPer64 is the size of each KV type for what takes 64 bytes in f16, the default: a block of 32 values.
var kvBytesPer64 = map[string]int64{
	"": 64, "f16": 64, "bf16": 64, "f32": 128, "q8_0": 34, "q5_1": 24, "q5_0": 22, "q4_1": 20, "q4_0": 18, "iq4_nl": 18,
}

// Footprint is the least memory that a model takes with a KV cache of so many tokens.
func Footprint(w model.Weights, tokens int, kvType string) uint64 {
	return uint64(w.Bytes + int64(tokens)*(w.KVBytesPerToken*kvBytesPer64[kvType]/64))
}

// CheckHostMemory refuses a launch on the CPU that cannot fit. A GPU reports that it is full,
// but the kernel grants the memory and later kills a process, which may be the agent.
func CheckHostMemory(need uint64) error {
	have, machine := availableMemory()
	if need <= have {
		return nil
	}
	if err := CheckOthers(machine); err != nil && need <= machine.Total {
		return err
	}
	return &records.Fault{
		Kind:    records.FaultOutOfMemory,
		Message: fmt.Sprintf("not launched: the weights and KV cache need %s, and %s is available", humanize.IBytes(need), humanize.IBytes(have)),
	}
}

// A Device holds weights.
type Device struct {
	ID, Name    string // "CUDA0", "NVIDIA H100"
	Total, Free uint64 // bytes
}

// CheckOthers fails if most of a device's memory is taken while no engine of ours is running.
// A limit is then another program's doing, and a record of it would be false.
func CheckOthers(devices ...Device) error {
	for _, d := range devices {
		if d.Free < d.Total/2 {
			return fmt.Errorf("the engine does not fit, but other programs hold %s of the %s of %s; stop them, and run the same command to go on",
				humanize.IBytes(d.Total-d.Free), humanize.IBytes(d.Total), d.Name)
		}
	}
	return nil
}

// availableMemory is the least of what is free, a container's limit, and the limit on address space.
func availableMemory() (have uint64, machine Device) {
	have = math.MaxUint64
	if memory, err := mem.VirtualMemory(); err == nil {
		have, machine = memory.Available, Device{Name: "this machine", Total: memory.Total, Free: memory.Available}
	}
	if limit := cgroup.Read().MemoryBytes; limit > 0 {
		have = min(have, uint64(limit))
	}
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_AS, &limit) == nil {
		have = min(have, limit.Cur)
	}
	return have, machine
}
