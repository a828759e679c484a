package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/assaybench/assay/client"
	"github.com/assaybench/assay/records/ledger"
	"github.com/assaybench/assay/standard"
)

// printVerified prints what was found, which with an error falls short of verified.
func printVerified(v *client.Verified, shortfall error, asJSON bool) error {
	proved, unproved := proofs(v)
	if asJSON {
		result := map[string]any{
			"ok": shortfall == nil, "id": v.Checked.Record.ID, "sha256": v.SHA256, "evidence": v.Checked.Level, "key_sha256": v.KeyDigest,
			"submitted_by": v.SubmittedBy, "unverified_claim": v.Claimed, "findings": v.Findings(), "log": v.Log, "proved": proved, "not_proved": unproved,
		}
		return errors.Join(printJSON(result), shortfall)
	}
	verdict, heading := "verified", "Proved:"
	if shortfall != nil {
		verdict = "NOT VERIFIED"
	}
	if errors.Is(shortfall, client.ErrUntrusted) {
		heading = "Holds only if the log key below is the real one:"
	}
	if v.Log == nil || v.Log.State == ledger.Current {
		say("%s  %s  %s", verdict, v.Checked.Record.ID, v.Checked.Level)
	} else {
		say("%s  %s  %s  %s", verdict, v.Checked.Record.ID, v.Checked.Level, strings.ToUpper(v.Log.State))
	}
	sayList(heading, proved)
	sayList("Not proved:", unproved)
	if v.Log != nil {
		sayTrust(v.Log.Trust)
	}
	if findings := v.Findings(); len(findings) > 0 {
		say("  Findings:")
		printFindings(findings)
	}
	return shortfall
}

func sayList(heading string, lines []string) {
	say("  %s", heading)
	for _, line := range lines {
		say("    %s", line)
	}
}

// proofs puts into words what a verification shows and what it cannot.
func proofs(v *client.Verified) (proved, unproved []string) {
	yes := func(format string, args ...any) { proved = append(proved, fmt.Sprintf(format, args...)) }
	no := func(format string, args ...any) { unproved = append(unproved, fmt.Sprintf(format, args...)) }
	record, log := v.Checked.Record, v.Log

	yes("Signed by the key %.12s, and unchanged since.", v.KeyDigest)
	if log == nil {
		no("That the key belongs to %q, or when this was published. That is the word of a server that keeps no log.", v.SubmittedBy)
	} else {
		yes("The log enrolled that key for %q at %s.", v.SubmittedBy, moment(log.EnrolledAt))
		yes("Published at %s, as entry %d of a log of %s.", moment(log.PublishedAt), log.Index, plural(log.Size, "entry"))
	}
	if v.Claimed {
		no("That it comes from %q. It names that publisher, which is an unverified claim.", *record.Publisher.Name)
	}
	switch v.Checked.Level {
	case standard.Recomputed:
		rest := "all its other fields"
		if len(record.History.Corrections) > 0 {
			rest = "all the fields that were not corrected"
		}
		yes("Its %s and %s follow from its %s.", plural(len(record.Metrics), "figure"), rest, plural(len(v.Checked.Artifacts), "artifact"))
		no("That the timings were true. Only another lab's run can show that.")
	case standard.Unavailable:
		no("Its figures. Evidence that they follow from has been taken down.")
	default:
		if source := record.SourceDigest(); v.Checked.Artifacts[source] != nil {
			yes("It names the file %.12s as the one that it was imported from, and that file is kept with it.", source)
		}
		no("Its figures. It has no token timings to recompute them from.")
	}
	if declared := v.Checked.Declared(); len(declared) > 0 {
		no("What its publisher declared: %s.", strings.Join(declared, ", "))
	}
	if log == nil {
		return proved, unproved
	}
	no("Anything that happened after entry %d, or that the server left out, such as a withdrawal. `assay mirror` reads the whole log.", log.Size-1)
	return append(proved, provedHistory(log)...), unproved
}

func provedHistory(log *client.Logged) (lines []string) {
	add := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	switch n := len(log.Supersedes); {
	case log.Corrects:
		add("It corrects the record file %s, and differs from it only as it says.", log.Supersedes[0])
	case n == 1:
		add("It replaced the record file %s.", log.Supersedes[0])
	case n > 1:
		add("It replaced %s.", plural(n, "record"))
	}
	if log.Successor != "" {
		add("Superseded by record %s, the file %s.", log.SuccessorID, log.Successor)
	}
	if w := log.Withdrawal; w != nil {
		doubt, reason := "", "."
		if w.KeyCompromised {
			doubt = ", by a key that was compromised by then"
		}
		if w.Reason != "" {
			reason = fmt.Sprintf(": %q", w.Reason)
		}
		add("Withdrawn at %s%s%s", moment(w.Time), doubt, reason)
	}
	if !log.RevokedAt.IsZero() {
		add("Its key was revoked afterwards, at %s.", moment(log.RevokedAt))
	}
	for _, t := range log.Takedowns {
		add("The operator took down its artifact %.12s at %s: %q", t.Subject, moment(t.Time), t.Reason)
	}
	return lines
}
