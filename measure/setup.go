package measure

import (
	"context"
	"io"
	"os"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/internal/filehash"
	"github.com/assaybench/assay/internal/version"
	"github.com/assaybench/assay/measure/plan"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/standard"
)

func describeSetup(p *plan.Plan, d engine.Description, m records.Machine) records.Setup {
	setup := records.Setup{Machine: m, Engine: d.Build, Model: d.Model, Draft: d.Draft, Declared: d.Declared}
	setup.Engine.Driver, setup.Engine.Recipe = p.DriverName(), p.Recipe
	if p.EngineName != "" {
		setup.Engine.Name, setup.Declared = p.EngineName, append(setup.Declared, "engine.name")
	}
	if p.Hardware != "" {
		setup.Machine.Hardware, setup.Declared = p.Hardware, append(setup.Declared, "system.hardware")
	}
	return setup
}

func describeAgent(ctx context.Context) records.Agent {
	agent := records.Agent{Name: "assay", Version: version.String(), ImplementationSHA256: standard.Implementation()}
	if path, err := os.Executable(); err == nil {
		agent.BinarySHA256, _ = filehash.SHA256(ctx, path, io.Discard) // unknown if it cannot be read
	}
	return agent
}
