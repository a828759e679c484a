package redact

import (
	"cmp"
	"path/filepath"
	"regexp"
	"strings"
)

var secretive = regexp.MustCompile(`(?i)key|token$|secret|passw`)

// Args returns a command line without its secrets and paths. A model file keeps its base name,
// which is what tells two draft models apart.
func Args(args []string) []string {
	var clean []string
	for _, w := range split(args) {
		clean = append(clean, w.clean())
	}
	return clean
}

// Env is [Args] for NAME=VALUE variables.
func Env(variables []string) []string {
	var clean []string
	for _, variable := range variables {
		clean = append(clean, assigned(variable).clean())
	}
	return clean
}

// Secrets returns the values that [Args] and [Env] take for secrets, which an engine may print in its log.
func Secrets(args, variables []string) []string {
	words := split(args)
	for _, variable := range variables {
		words = append(words, assigned(variable))
	}
	var secrets []string
	for _, w := range words {
		if w.secret() {
			secrets = append(secrets, w.value)
		}
	}
	return secrets
}

// A word is prefix + value. name is that of the flag or variable which the value is for; a bare flag has neither.
type word struct{ prefix, name, value string }

func assigned(text string) word {
	name, value, joined := strings.Cut(text, "=")
	if !joined {
		return word{prefix: text}
	}
	return word{name + "=", name, value}
}

func split(args []string) []word {
	words := make([]word, len(args))
	for i, arg := range args {
		switch {
		case strings.HasPrefix(arg, "-"):
			words[i] = assigned(arg)
		case i > 0 && words[i-1].bare():
			words[i] = word{name: args[i-1], value: arg}
		case i > 0: // a flag may take several values
			words[i] = word{name: words[i-1].name, value: arg}
		default:
			words[i] = word{value: arg}
		}
	}
	return words
}

func (w word) bare() bool   { return w.prefix != "" && w.name == "" }
func (w word) secret() bool { return secretive.MatchString(w.name) }

func (w word) clean() string {
	switch {
	case w.bare():
		return w.prefix
	case w.secret():
		return w.prefix + "[secret]"
	case filepath.Ext(w.value) == ".gguf":
		return w.prefix + "[path]/" + filepath.Base(w.value)
	case strings.Contains(w.value, "/"):
		return w.prefix + "[path]"
	}
	return w.prefix + cmp.Or(Message(w.value), `""`)
}
