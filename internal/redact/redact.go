// Package redact takes what identifies a person or a machine out of text that is bound for evidence.
//
// Evidence is collected by allow-list. This is for the places where free text has to get in:
// an engine's error messages, the raw arguments and variables that it was given, and logs.
package redact

import (
	"os"
	"os/user"
	"regexp"
	"slices"
	"strings"
	"sync"
)

const maxMessageBytes = 400

var (
	urls      = regexp.MustCompile(`[A-Za-z][A-Za-z0-9+.-]*://[^\s'"]+`)
	paths     = regexp.MustCompile(`'(?:~|\.{0,2})/[^']*'|"(?:~|\.{0,2})/[^"]*"|(?:~\w*|\B\.{0,2})/[^\s'",;:)]+(?: [^\s'",;:)/]+/[^\s'",;:)]+)*|\b[A-Za-z][\w.-]*(?:/[\w.-]+){2,}|\b[A-Za-z]:\\\S+`)
	addresses = regexp.MustCompile(`\b\d{1,3}(?:\.\d{1,3}){3}(?::\d+)?|\[[0-9a-fA-F:.]*:[0-9a-fA-F:.]*\](?::\d+)?|\b[0-9a-fA-F]{1,4}:(?:[0-9a-fA-F]{0,4}:){2,6}[0-9a-fA-F]{1,4}\b|\b[0-9a-fA-F]{4}::[0-9a-fA-F]{1,4}\b|\b[A-Za-z][\w.-]*:\d{2,5}\b`)
	hosts     = regexp.MustCompile(`\b[\w.+-]+@[\w.-]+|\b[A-Za-z][\w-]*(?:\.[\w-]+)+\.[a-z]{2,}\b|\b[\w-]+\.(?:local|lan|internal|corp|home)\b`)
	serials   = regexp.MustCompile(`(?i)\b(?:GPU-|MIG-)?[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\borg-\w{6,}`)
	labelled  = regexp.MustCompile(`(?i)\b(serial(?:[ _]?(?:number|no))?["']? *[:=] *["']?)[\w-]{6,}`)
)

// names matches this machine's host and user names, with any domain after them, or is nil.
var names = sync.OnceValue(func() *regexp.Regexp {
	host, _ := os.Hostname()
	short, _, _ := strings.Cut(host, ".")
	all := []string{host, short}
	if u, err := user.Current(); err == nil {
		all = append(all, u.Username)
	}
	all = slices.DeleteFunc(all, func(name string) bool { return len(name) < 3 })
	if len(all) == 0 {
		return nil
	}
	for i, name := range all {
		all[i] = regexp.QuoteMeta(name)
	}
	return regexp.MustCompile(`(?i)\b(?:` + strings.Join(all, "|") + `)(?:(?:\.[a-z][a-z\d-]*){2,})?\b`)
})

// Message returns text as one short line without the given secrets, URLs, paths, addresses,
// or this machine's host and user names.
func Message(text string, secrets ...string) string {
	for _, secret := range withEnvironment(secrets) {
		text = strings.ReplaceAll(text, secret, "[secret]")
	}
	text = strings.Join(strings.Fields(text[:min(len(text), 16*maxMessageBytes)]), " ")
	text = withoutKeys(text)
	text = urls.ReplaceAllString(text, "[url]")
	text = paths.ReplaceAllString(text, "[path]")
	text = addresses.ReplaceAllString(text, "[address]")
	text = hosts.ReplaceAllString(text, "[address]")
	text = withoutNames(withoutSerials(text))
	if len(text) > maxMessageBytes {
		text = text[:maxMessageBytes] + "…"
	}
	return strings.TrimSpace(strings.ToValidUTF8(text, ""))
}

func withoutSerials(text string) string {
	return labelled.ReplaceAllString(serials.ReplaceAllString(text, "[id]"), "$1[id]")
}

func withoutNames(text string) string {
	if names() == nil {
		return text
	}
	return names().ReplaceAllString(text, "[name]")
}

var plainVersion = regexp.MustCompile(`^v?\d[\w.+-]{0,80}$`)

// Version is [Message] for an engine's version, which may look like an address: "0.9.0.1".
func Version(text string) string {
	if plainVersion.MatchString(text) {
		return withoutNames(text)
	}
	return Message(text)
}
