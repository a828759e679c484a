//go:build !linux

package machine

func allowedCores() func(core int) bool { return func(int) bool { return true } }
