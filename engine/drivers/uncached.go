package drivers

import (
	"context"
	"regexp"
	"slices"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/records"
)

// beforeSalt matches the releases of TensorRT-LLM that would refuse a request with a cache salt.
var beforeSalt = regexp.MustCompile(`^(0|1\.0)\.`)

// An uncached driver's engines read every prompt afresh.
type uncached struct {
	engine.Driver
	field string
}

func withoutCache(name string, d engine.Driver) engine.Driver {
	field := all[name].cacheSwitch
	if field == "" || name == "trtllm" && beforeSalt.MatchString(d.Describe().Build.Version) {
		return d
	}
	return uncached{d, field}
}

func (u uncached) Describe() engine.Description {
	d := u.Driver.Describe()
	d.Build.RequestFields = slices.Sorted(slices.Values(append([]string{u.field}, d.Build.RequestFields...)))
	return d
}

func (u uncached) Start(ctx context.Context, settings records.Settings, logFile string) (*engine.Server, error) {
	server, err := u.Driver.Start(ctx, settings, logFile)
	if err == nil {
		server.CacheSwitches = []string{u.field}
	}
	return server, err
}
