package measure

import (
	"context"
	"errors"
	"reflect"
	"testing"
	"testing/synctest"
	"time"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/records"
)

func TestLoadIsThePeakOfGaugesAndTheRiseOfTotals(t *testing.T) {
	at := func(running, waiting, drafted int) *engine.Counters {
		return &engine.Counters{Running: &running, Waiting: &waiting, Drafted: &drafted}
	}
	for name, c := range map[string]struct {
		users    int
		readings []*engine.Counters // nil fails
		want     records.Load
	}{
		"a queue":                {4, []*engine.Counters{at(0, 0, 10), at(2, 2, 12), at(3, 0, 14), at(0, 0, 17)}, records.Load{PeakRunning: new(3), PeakWaiting: new(2), Drafted: new(7)}},
		"one user is left alone": {1, []*engine.Counters{at(0, 0, 10), at(0, 0, 10)}, records.Load{Drafted: new(0)}},
		"a restart":              {1, []*engine.Counters{at(0, 0, 10), at(0, 0, 3)}, records.Load{}},
		"failed readings":        {4, []*engine.Counters{nil, at(1, 3, 12), nil, at(0, 0, 17)}, records.Load{PeakRunning: new(1), PeakWaiting: new(3)}},
	} {
		synctest.Test(t, func(t *testing.T) {
			stop := watchLoad(t.Context(), func(context.Context) (engine.Counters, error) {
				next := c.readings[0]
				if c.readings = c.readings[1:]; next == nil {
					return *at(99, 99, 0), errors.New("cut short")
				}
				return *next, nil
			}, c.users)
			time.Sleep(2*loadPeriod + loadPeriod/2)
			if got := stop(); !reflect.DeepEqual(got, c.want) || len(c.readings) > 0 {
				t.Errorf("%s: got %+v, with %d readings left", name, got, len(c.readings))
			}
		})
	}
}
