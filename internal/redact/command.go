package redact

import (
	"cmp"
	"path/filepath"
	"regexp"
	"strings"
)

var (
	bareFlag = regexp.MustCompile(`^-[\w.+-]*$`)
	// option starts a value that sets one of the engine's options. Unlike a host's name, that has an underscore.
	option = regexp.MustCompile(`^[\w.]*_[\w.]*=`)
	// allocator is PyTorch's "max_split_size_mb:128", which is no host and port.
	allocator = regexp.MustCompile(`^\w+_ALLOC_CONF=[\w:,.]+$`)
)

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
		secrets = append(secrets, secretsIn(w.name, w.value)...)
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
	var flag string // which may take several values
	for i, arg := range args {
		switch name, _, _ := strings.Cut(arg, "="); {
		case bareFlag.MatchString(name):
			words[i], flag = assigned(arg), name
		case strings.HasPrefix(arg, "-"): // a flag and its value, mistaken for one word
			name, _, _ = strings.Cut(arg, " ")
			words[i] = word{name: name, value: arg}
		default:
			words[i] = word{name: flag, value: arg}
		}
	}
	return words
}

func (w word) clean() string {
	switch named := option.FindString(w.value); {
	case w.prefix != "" && w.name == "":
		return w.prefix
	case secretsIn(w.name, w.value) != nil:
		return w.prefix + "[secret]"
	case w.value != "" && plainValue.MatchString(w.value), allocator.MatchString(w.prefix + w.value):
		return w.prefix + w.value
	case filepath.Ext(w.value) == ".gguf":
		return w.prefix + "[path]/" + withoutNames(filepath.Base(w.value))
	case named != "":
		return word{w.prefix + named, "option", w.value[len(named):]}.clean()
	case strings.Contains(w.value, "/"):
		return w.prefix + "[path]"
	}
	return w.prefix + cmp.Or(Message(w.value), `""`)
}
