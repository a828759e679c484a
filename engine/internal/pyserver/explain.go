package pyserver

import (
	"regexp"
	"slices"
	"strings"

	"github.com/assaybench/assay/records"
)

// recentLines has room for the tracebacks of every worker. What is further back is an older matter.
const recentLines = 2000

var (
	// exception is the last line of a traceback, or a parser's complaint, behind any prefixes of ranks and loggers.
	exception = regexp.MustCompile(`^(?:\[[^\]]*\]:? *)*((?:[\w.]*(?:Error|Exception)|[\w -]+: error): \S.*)`)
	// prefixed is an exception behind any other prefix, such as a fork's logger or a wrapper's clock.
	prefixed    = regexp.MustCompile(`([\w.]*(?:Error|Exception): \S.*)`)
	harmless    = regexp.MustCompile(`\b(?:WARNING|INFO|DEBUG)\b|Warning:`)
	outOfMemory = regexp.MustCompile(`(?i)out of memory|OutOfMemoryError|insufficient GPU memory|CUBLAS_STATUS_ALLOC_FAILED`)
)

// Explainer is a dialect's Explain. It reads only exceptions, since warnings speak of memory too.
//
// poolTooSmall matches those that a larger share of memory would cure, even if they say "out of memory".
// Running out of the GPU's own memory needs a smaller share. aftermath matches those that only report another's.
func Explainer(poolTooSmall, aftermath *regexp.Regexp) func(log string) (line, kind string) {
	return func(log string) (string, string) {
		lines := strings.FieldsFunc(log, func(r rune) bool { return r == '\n' || r == '\r' })
		lines = slices.DeleteFunc(lines[max(0, len(lines)-recentLines):], aftermath.MatchString)
		raised := latestFirst(exception, lines)
		if len(raised) == 0 {
			raised = latestFirst(prefixed, slices.DeleteFunc(lines, harmless.MatchString))
		}
		if i := slices.IndexFunc(raised, poolTooSmall.MatchString); i >= 0 {
			return raised[i], records.FaultKVPoolFull
		}
		if i := slices.IndexFunc(raised, outOfMemory.MatchString); i >= 0 {
			return raised[i], records.FaultOutOfMemory
		}
		if len(raised) > 0 {
			return raised[0], ""
		}
		return "", ""
	}
}

func latestFirst(pattern *regexp.Regexp, lines []string) (found []string) {
	for _, line := range slices.Backward(lines) {
		if match := pattern.FindStringSubmatch(line); match != nil {
			found = append(found, match[1])
		}
	}
	return found
}
