package nvml

import (
	"errors"
	"sync/atomic"
	"time"
)

// Patience is how long the driver has to answer. Waking eight GPUs that have no persistence daemon can take many seconds.
var Patience = time.Minute

// ErrHung is for a driver that blocks a call, which nothing can interrupt.
var ErrHung = errors.New("the NVIDIA driver does not answer; see whether nvidia-smi hangs too, and if so reboot")

// abandoned counts the calls that outlasted Patience and have not returned since.
var abandoned atomic.Int32

// Hung reports whether a call is stuck in the driver. While one is, every other fails at once,
// so a hung driver costs one wait and not one for each question.
func Hung() bool { return abandoned.Load() > 0 }

// patiently gives up on ask after Patience. ask must share no variable with its caller, since it may outlive the call.
func patiently[T any](ask func() (T, error)) (unknown T, err error) {
	if Hung() {
		return unknown, ErrHung
	}
	type answer struct {
		value T
		err   error
	}
	answered := make(chan answer, 1)
	go func() {
		value, err := ask()
		answered <- answer{value, err}
	}()
	select {
	case a := <-answered:
		return a.value, a.err
	case <-time.After(Patience):
		abandoned.Add(1)
		go func() {
			<-answered
			abandoned.Add(-1)
		}()
		return unknown, ErrHung
	}
}

// orUnknown is [patiently] for a question whose zero answer is "unknown".
func orUnknown[T any](ask func() T) T {
	value, _ := patiently(func() (T, error) { return ask(), nil })
	return value
}
