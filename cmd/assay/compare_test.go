package main

import (
	"os"
	"testing"

	"github.com/assaybench/assay/internal/evidencetest"
	"github.com/assaybench/assay/internal/gate"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/runfolder"
)

// build writes a run of one cell by an engine that behaves so, and returns its record.
func (m *machine) build(dir string, seed uint64, decode float64, divergeAt, context int) *records.Record {
	s := evidencetest.NewSuite(m.T, seed, records.SuiteCompare, "main")
	s.Plan.Context, s.Setups[0].Engine.Version = []int{context}, dir
	s.Arms[0].DecodeTPS, s.Arms[0].DivergeAt, s.Arms[0].Noise = decode, divergeAt, 0.001
	data, artifacts := s.Record(s.Run()[0], "")
	r := must.Get(records.Parse(data))
	must.OK(m, must.Get(runfolder.Create(m.path(dir))).Put(r.ID, data, artifacts))
	return r
}

func TestCompareExits(t *testing.T) {
	m := newMachine(t)
	m.build("base", 1, 50, 0, 512)
	m.build("same", 2, 50, 0, 512)
	m.build("slow", 3, 44, 0, 512)
	m.build("changed", 4, 56, 10, 512)
	m.build("longer", 5, 50, 0, 1024)

	m.says(m.ok(words("compare base same")...), `engine version +base +same`, `ok +1x512\+64 +same speed, same output`, `Pass\. 1 cell`)
	m.fails(1, words("compare base slow --junit out.xml --markdown"), `^## Regression`, `\| 12% slower, same output \|`)
	m.says(string(must.Get(os.ReadFile(m.path("out.xml")))), `<failure type="slower"`)
	m.fails(1, words("compare base changed"), `12% faster, different output from token 10`, `A wrote " w10 .*B wrote " x10 `)
	report := decoded[gate.Comparison]([]byte(m.fails(3, words("compare base longer --json"))))
	if cell := report.Pairs[0].Cells[0]; report.Status != "inconclusive" || cell.Outcome != "unlike" || cell.Figures[0].Ratio != nil {
		t.Errorf("unlike workloads gave %+v", cell)
	}

	m.write("gate.yaml", []byte("tolerance: 15%\noutput: ignore\n"))
	m.says(m.ok(words("compare base slow --thresholds gate.yaml")...), `slower.* \(within the 15% allowed\)`)
	m.fails(1, words("compare base changed --thresholds gate.yaml --output same"))

	m.refuses(2, words("compare base nowhere"), `nowhere: no such file`)
	m.refuses(2, words("compare base same --tolerance 5"), `--tolerance: .*5%`)
	m.refuses(2, words("compare base same --thresholds none.yaml"), `no thresholds file`)
	m.refuses(2, words("compare base same --arm-b other"), `one of "main"`)
	m.refuses(2, words("compare --arms base"), `names a baseline`)
	m.refuses(2, words("compare base"), `compare A B`)
	m.fails(2, words("compare base slow --junit nowhere/out.xml"), `cannot write the JUnit report`)
}

func comparePublished(t *testing.T, s *site) {
	lab := s.lab(t, "Gate")
	base, slow := lab.build("v1", 1001, 50, 0, 512), lab.build("v2", 1002, 44, 0, 512)
	lab.ok("submit", "v1")
	lab.ok("get", base.ID, "--out", "v1.zip")
	for _, side := range []string{base.ID, *base.SetupID, *base.SetupID + "@Gate", base.Experiment().ID, s.url + "/records/" + base.ID + "#timeline", s.url + "/setups/" + *base.SetupID + "?submitted_by=Gate", "v1.zip"} {
		lab.fails(1, []string{"compare", side, "v2"}, `12% slower, same output`)
	}
	lab.refuses(2, []string{"compare", base.ID, slow.ID}, `has no record, setup or experiment `+slow.ID)
	lab.ok("withdraw", base.ID, "--reason", "Throttled")
	lab.fails(1, []string{"compare", base.ID, "v2"}, `has been withdrawn: "Throttled"`)
}
