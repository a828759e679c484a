package runner

import (
	"regexp"
	"strconv"
)

// LastNumber is what pattern's one group holds where it last matches an engine's log, or 0.
func LastNumber(pattern *regexp.Regexp, log string) (n int) {
	for _, match := range pattern.FindAllStringSubmatch(log, -1) {
		n, _ = strconv.Atoi(match[1])
	}
	return n
}
