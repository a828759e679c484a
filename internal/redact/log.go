package redact

import (
	"cmp"
	"os"
	"regexp"
	"slices"
	"strings"
)

var credentials = regexp.MustCompile(`(://)[^/\s'"]*@`)

// Log returns a function that cleans whole lines for a log in a run folder, which people send around.
// It takes out the given secrets, keys, the home folder, serial numbers, private addresses, and this
// machine's host and user names. Unlike [Message] it keeps the rest, which is needed to find a fault.
func Log(secrets ...string) func(lines string) string {
	var pairs []string
	for _, secret := range withEnvironment(secrets) {
		pairs = append(pairs, secret, "[secret]")
	}
	if home, _ := os.UserHomeDir(); len(home) > len("/") {
		pairs = append(pairs, strings.TrimSuffix(home, "/"), "~")
	}
	literal := strings.NewReplacer(pairs...)
	return func(lines string) string {
		lines = credentials.ReplaceAllString(literal.Replace(lines), "$1[secret]@")
		lines = keys.ReplaceAllString(lines, "[secret]")
		lines = serials.ReplaceAllString(lines, "[id]")
		lines = privateAddresses.ReplaceAllString(lines, "[address]")
		return withoutNames(lines)
	}
}

var privateAddresses = regexp.MustCompile(`\b(?:10\.\d{1,3}|192\.168|172\.(?:1[6-9]|2\d|3[01])|100\.(?:6[4-9]|[7-9]\d|1[01]\d|12[0-7]))\.\d{1,3}\.\d{1,3}\b`)

// withEnvironment adds the keys that the environment holds. The longest come first, since one may contain another.
func withEnvironment(secrets []string) []string {
	all := slices.Concat(secrets, []string{os.Getenv("HF_TOKEN"), os.Getenv("HUGGING_FACE_HUB_TOKEN"), os.Getenv("OPENAI_API_KEY")})
	all = slices.DeleteFunc(all, func(secret string) bool { return len(secret) < 4 })
	slices.SortFunc(all, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return all
}

func withoutNames(text string) string {
	if names() == nil {
		return text
	}
	return names().ReplaceAllString(text, "[name]")
}
