package evidencetest

import "github.com/assaybench/assay/records"

// OnGPUs makes a run that of a dense model of 8 GB, in a container on two GPUs whose name was typed.
// The edit gives a trace their bandwidth, and has the second hot and shared.
func (r *Run) OnGPUs() (edit func(*records.Trace)) {
	s := &r.Setup
	for range 2 {
		s.Machine.GPUs = append(s.Machine.GPUs, records.GPU{Name: "Test GPU", MemoryMiB: 24576, ComputeCapability: "8.6", DefaultWatts: 350, NVLinks: new(4)})
	}
	s.Machine.CPUFeatures, s.Declared = []string{"avx2", "fma"}, []string{"system.hardware"}
	s.Engine.Image, s.Engine.ImageDigest, s.Engine.LibrariesSHA256 = "test/engine:1", "sha256:"+records.Digest([]byte("image")), records.Digest([]byte("libraries"))
	s.Model.BytesPerToken, s.Model.KVBytesPerToken = 8e9, 1<<17
	return func(trace *records.Trace) {
		trace.Bandwidth = records.Bandwidth{Memory: "gpu", MBPerSecond: []int{800_000, 800_000}}
		for i := range trace.Samples {
			trace.Samples[i].Load = records.Load{PeakRunning: new(1), PeakWaiting: new(0)}
			trace.Samples[i].GPUs = []records.GPUState{
				{PeakMemoryMiB: 5000, PeakCelsius: 60, Throttled: []string{}, OtherProcesses: new(0)},
				{PeakMemoryMiB: 9000, PeakCelsius: 88 + i, Throttled: []string{"thermal"}, OtherProcesses: new(1)},
			}
		}
	}
}
