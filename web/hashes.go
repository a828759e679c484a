package web

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/web/internal/format"
)

// A hash links to what it names, if the server holds that.
type hash struct{ Label, Digest, Link string }

// hashes are the record's own, and those of the rest of its run that go with it.
func hashes(p RecordPage) (own, cited []hash) {
	r, e, text := p.Checked.Record, p.Checked.Evidence, records.OrZero[string]
	all := []hash{{"Record file", p.Row.SHA256, "/api/v1/records/" + url.PathEscape(p.Row.SHA256) + "/record.json"}}
	if p.KeyDigest != "" {
		all = append(all, hash{"Signing key", p.KeyDigest, "/api/v1/keys/" + url.PathEscape(p.KeyDigest) + "/key.pem"})
	}
	// An artifact that many attempts share is listed at its first use.
	linked := map[string]bool{}
	add := func(label, digest string) {
		if _, held := p.Checked.Artifacts[digest]; held {
			if linked[digest] {
				return
			}
			linked[digest] = true
			all = append(all, hash{label, digest, artifactLink(digest)})
		} else if digest != "" {
			all = append(all, hash{label, digest, ""})
		}
	}
	addEach := func(label string, digests []string) {
		for i, digest := range digests[:min(len(digests), maxItems)] {
			if len(digests) == 1 {
				add(label, digest)
			} else {
				add(fmt.Sprintf("%s %d of %s", label, i+1, whole(len(digests))), digest)
			}
		}
	}

	add("Imported file", r.SourceDigest())
	cell := records.OrZero(r.AdaptiveCell)
	add("Outcome (the evidence's root)", text(cell.CellOutcomeSHA256))
	for i, a := range cell.Attempts[:min(len(cell.Attempts), 2*maxItems)] {
		add(fmt.Sprintf("Attempt %d: trace", i+1), text(a.SHA256))
		add(fmt.Sprintf("Attempt %d: settings", i+1), text(a.VariantSHA256))
	}
	if e != nil {
		add("Limiting cell: outcome", e.Outcome.LimitOutcomeSHA256)
		if e.Limit != nil {
			for i, a := range e.Limit.Attempts {
				add(fmt.Sprintf("Limiting cell: trace %d", i+1), e.Limit.Outcome.TraceSHA256[i])
				add(fmt.Sprintf("Limiting cell: settings %d", i+1), a.Trace.VariantSHA256)
			}
		}
		add("Plan", e.Outcome.PlanSHA256)
		add("Setup", e.Outcome.SetupSHA256)
	}
	add("Protocol", text(r.Methodology.ProtocolSHA256))
	add("Prompt fixture", text(r.Reproduce.FixtureSHA256))
	addEach("Weight file", r.Model.ArtifactSHA256)
	if e != nil {
		addEach("Converted from file", e.Setup.Model.ConvertedFromSHA256)
		addEach("Draft model's weight file", records.OrZero(e.Setup.Draft).SHA256)
		add("Engine binary", e.Setup.Engine.BinarySHA256)
		add("Engine libraries", e.Setup.Engine.LibrariesSHA256)
		add("Container image", strings.TrimPrefix(e.Setup.Engine.ImageDigest, "sha256:"))
	}
	add("Harness binary", text(r.Reproduce.HarnessSHA256))
	add("Implementation of the standard", text(r.Methodology.ImplementationSHA256))
	n := len(all)
	if e != nil {
		for _, arm := range e.Plan.Arms {
			add("Setup of "+format.Clip(arm.Name, maxName), arm.SetupSHA256)
		}
		for _, other := range e.Cited {
			cell := format.Clip(other.Outcome.Cell.ID(), maxName)
			add(cell+": outcome", other.Root)
			for j, a := range other.Attempts {
				add(fmt.Sprintf("%s: trace %d", cell, j+1), other.Outcome.TraceSHA256[j])
				add(fmt.Sprintf("%s: settings %d", cell, j+1), a.Trace.VariantSHA256)
			}
		}
	}
	return all[:n], all[n:]
}
