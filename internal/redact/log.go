package redact

import (
	"os"
	"regexp"
	"strings"
)

var (
	userInfo         = regexp.MustCompile(`(://)[^/\s'"]*@`)
	queryKey         = regexp.MustCompile(`(?i)([?&][\w-]*(?:key|token|secret|password|sig|signature)=)[^&\s'"]+`)
	privateAddresses = regexp.MustCompile(`\b(?:10\.\d{1,3}|192\.168|172\.(?:1[6-9]|2\d|3[01])|100\.(?:6[4-9]|[7-9]\d|1[01]\d|12[0-7]))\.\d{1,3}\.\d{1,3}\b`)
)

// Log returns a function that cleans whole lines for a log in a run folder, which people send around.
// It takes out the given secrets, keys, home folders, serial numbers, private addresses, and this
// machine's host and user names. Unlike [Message] it keeps the rest, which is needed to find a fault.
func Log(secrets ...string) func(lines string) string {
	var pairs []string
	for _, secret := range withEnvironment(secrets) {
		pairs = append(pairs, secret, "[secret]")
	}
	literal, homes := strings.NewReplacer(pairs...), homeFolders()
	return func(lines string) string {
		lines = userInfo.ReplaceAllString(literal.Replace(lines), "$1[secret]@")
		lines = withoutKeys(queryKey.ReplaceAllString(lines, "$1[secret]"))
		lines = homes.ReplaceAllString(lines, "~")
		return withoutNames(privateAddresses.ReplaceAllString(withoutSerials(lines), "[address]"))
	}
}

// homeFolders matches other people's too: under sudo, or with a colleague's weights, the paths are theirs.
func homeFolders() *regexp.Regexp {
	pattern := `/(?:home|Users)/[\w.@-]+`
	if home, _ := os.UserHomeDir(); len(home) > len("/") {
		pattern += "|" + regexp.QuoteMeta(strings.ToValidUTF8(strings.TrimSuffix(home, "/"), "\uFFFD"))
	}
	homes := regexp.MustCompile(pattern)
	homes.Longest()
	return homes
}
