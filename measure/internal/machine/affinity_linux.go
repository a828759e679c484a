package machine

import "golang.org/x/sys/unix"

// allowedCores matters in a container, which is shown every core of its host.
func allowedCores() func(core int) bool {
	var set unix.CPUSet
	if unix.SchedGetaffinity(0, &set) != nil {
		set.Fill()
	}
	return set.IsSet
}
