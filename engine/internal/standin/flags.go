package standin

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// flags is a command line. A switch has the value "", and the one positional argument has the name "".
type flags map[string]string

// readFlags knows only the flags among the words of valued and of switches. The last of a repeated one wins.
func readFlags(args []string, valued, switches string) (flags, error) {
	f := flags{}
	for i := 0; i < len(args); i++ {
		name, value, joined := strings.Cut(args[i], "=")
		switch takesValue := slices.Contains(strings.Fields(valued), name); {
		case takesValue && joined, !joined && slices.Contains(strings.Fields(switches), name):
			f[name] = value
		case takesValue && i+1 < len(args):
			i++
			f[name] = args[i]
		case !strings.HasPrefix(name, "-") && !f.has(""):
			f[""] = args[i]
		default:
			return nil, fmt.Errorf("error: unrecognized arguments: %s", args[i])
		}
	}
	return f, nil
}

func (f flags) has(name string) bool {
	_, has := f[name]
	return has
}

// number ends the program over a value that is none, as an engine's parser does.
func number[T int | float64](f flags, name string, otherwise T) T {
	if !f.has(name) {
		return otherwise
	}
	n, err := strconv.ParseFloat(f[name], 64)
	if err != nil || float64(T(n)) != n {
		panic(fmt.Sprintf("error: argument %s: invalid %T value: %q", name, otherwise, f[name]))
	}
	return T(n)
}
