package redact

import (
	"cmp"
	"os"
	"regexp"
	"slices"
	"strings"
)

var (
	// secretName is a flag, variable, header or member whose value is a secret.
	secretName = regexp.MustCompile(`(?i)key|token$|secret|passw`)
	// doubtfulName is one that settings have too, as in --thinking-token-budget.
	doubtfulName = regexp.MustCompile(`(?i)token[^si]|authoriz|credential|header|cookie|bearer|(?:^|[^a-z])(?:(?:auth|pat|dsn|jwt)(?:$|[^a-z])|pass$)|_pwd$`)
	// plainValue is a number or a switch. llama.cpp writes the type first.
	plainValue = regexp.MustCompile(`(?i)^(?:(?:int|float|bool):)?(?:-?\d{1,7}(?:\.\d+)?|true|false|on|off|yes|no|auto|none|null|)$`)
	// member is a name within a value and the start of what it has, in JSON, a header, a query or NAME=VALUE.
	member   = regexp.MustCompile(`([\w.-]+)["']?\s*[:=]\s*["']?`)
	fragment = regexp.MustCompile(`[^\s"',;&{}\[\]]+`)

	keys   = regexp.MustCompile(`\b(?:sk-|hf_|nvapi-|gh[pousr]_|github_pat_|glpat-|AKIA|eyJ)[\w*-]{8,}(?:\.[\w-]{16,})*`)
	bearer = regexp.MustCompile(`(?i)\b(bearer |authorization["']?[:=] *["']?(?:basic |bearer |token )?)[\w.~+/=-]{8,}`)
)

func suspect(name, value string) bool {
	return (secretName.MatchString(name) || doubtfulName.MatchString(name)) && !plainValue.MatchString(value)
}

// secretsIn lists the secrets in the value of a flag or a variable. An engine may print any one of them alone.
func secretsIn(name, value string) []string {
	if secretName.MatchString(name) || suspect(name, value) {
		return append(fragments(value), value)
	}
	for _, at := range member.FindAllStringSubmatchIndex(value, -1) {
		if rest := value[at[1]:]; suspect(value[at[2]:at[3]], fragment.FindString(rest)) {
			return fragments(rest) // where it ends depends on a syntax that is the engine's
		}
	}
	return nil
}

func fragments(text string) []string {
	all := fragment.FindAllString(text, -1)
	all = append(all, fragment.FindAllString(strings.NewReplacer("=", " ", ":", " ").Replace(text), -1)...)
	return append(slices.DeleteFunc(all, plainValue.MatchString), text)
}

// withEnvironment adds the keys that the environment holds, and drops what is too short to tell from other text.
// The longest come first, since one may contain another.
func withEnvironment(secrets []string) []string {
	all := slices.Concat(secrets, []string{os.Getenv("HF_TOKEN"), os.Getenv("OPENAI_API_KEY")})
	for _, variable := range os.Environ() {
		// Such as NGC_API_KEY, but not SSH_AUTH_SOCK or KEYMAP=us.
		if name, value, _ := strings.Cut(variable, "="); len(value) >= 8 && value[0] != '/' && suspect(name, value) {
			all = append(all, value)
		}
	}
	all = slices.DeleteFunc(all, func(secret string) bool { return len(secret) < 4 })
	slices.SortFunc(all, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return all
}

// withoutKeys takes out what is a key by its form.
func withoutKeys(text string) string {
	return keys.ReplaceAllString(bearer.ReplaceAllString(text, "$1[secret]"), "[secret]")
}
