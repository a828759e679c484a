package plan

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/kballard/go-shellquote"

	"github.com/assaybench/assay/standard"
)

const (
	maxTokens    = 1 << 24
	maxRate      = 100_000
	maxListItems = 64
	maxWords     = 256
	maxLabel     = 200
)

func one[T any](field *T, parse func(string) (T, error)) setter {
	return func(values []string) (err error) {
		if len(values) != 1 {
			return fmt.Errorf("takes one value, not a list of %d", len(values))
		}
		*field, err = parse(strings.TrimSpace(values[0]))
		return err
	}
}

// thousandsGroup is what follows the comma of 4,000 or 1,024, and is no way to write a value.
var thousandsGroup = regexp.MustCompile(`^0\d\d$`)

// list takes items in a YAML list, between commas, or both. Their order and repeats mean nothing.
func list[T cmp.Ordered](field *[]T, parse func(string) (T, error)) setter {
	return func(values []string) error {
		items := strings.FieldsFunc(strings.Join(values, ","), func(r rune) bool { return r == ',' })
		if len(items) == 0 || len(items) > maxListItems {
			return fmt.Errorf("takes 1 to %d values, not %d", maxListItems, len(items))
		}
		for i := 1; i < len(items); i++ {
			if item := strings.TrimSpace(items[i]); thousandsGroup.MatchString(item) {
				return fmt.Errorf("a comma separates values, so %s,%s is two; write %[1]s%[2]s", strings.TrimSpace(items[i-1]), item)
			}
		}
		parsed := make([]T, len(items))
		for i, item := range items {
			var err error
			if parsed[i], err = parse(strings.TrimSpace(item)); err != nil {
				return err
			}
		}
		slices.Sort(parsed)
		*field = slices.Compact(parsed)
		return nil
	}
}

// words takes a command line as a YAML list, or as one string that is split as a shell would split it.
func words(field *[]string) setter {
	return func(values []string) (err error) {
		if len(values) == 1 {
			if values, err = shellquote.Split(values[0]); err != nil {
				return errors.New("has a quote that is never closed")
			}
		}
		if len(values) > maxWords {
			return fmt.Errorf("takes at most %d words", maxWords)
		}
		*field = values
		return nil
	}
}

var (
	assignment     = regexp.MustCompile(`^[A-Za-z_]\w*=[^\x00-\x1f]*$`)
	imageReference = regexp.MustCompile(`^\w[\w.:/@-]{0,400}$`)
)

// variables takes NAME=VALUE words.
func variables(field *[]string) setter {
	return func(values []string) error {
		if err := words(field)(values); err != nil {
			return err
		}
		if i := slices.IndexFunc(*field, func(word string) bool { return !assignment.MatchString(word) }); i >= 0 {
			return fmt.Errorf("word %d is not NAME=VALUE on one line", i+1) // not quoted: it may be a secret
		}
		return nil
	}
}

func imageName(s string) (string, error) {
	if !imageReference.MatchString(s) || strings.Contains(s, "://") {
		return "", errors.New("is not the name of an image; write it as `docker run` takes it, such as vllm/vllm-openai:latest")
	}
	return s, nil
}

func given[T any](parse func(string) (T, error)) func(string) (*T, error) {
	return func(s string) (*T, error) {
		v, err := parse(s)
		return &v, err
	}
}

var wholeNumber = regexp.MustCompile(`^(\d{1,12}(?:\.\d{1,6})?)([kK]?)$`)

// number reads 4000, 4_000, 4k or 1.5k. A k is 1,000, as in the standard's ladder.
func number(least, most int) func(string) (int, error) {
	return func(s string) (int, error) {
		match := wholeNumber.FindStringSubmatch(strings.ReplaceAll(s, "_", ""))
		// Without a k, 4.000 may be four or four thousand.
		if match != nil && (match[2] != "" || !strings.Contains(s, ".")) {
			value, _ := new(big.Rat).SetString(strings.TrimLeft(match[1], "0") + "e0")
			if value == nil {
				value = new(big.Rat)
			}
			if match[2] != "" {
				value.Mul(value, big.NewRat(1000, 1))
			}
			if n := int(value.Num().Int64()); value.IsInt() && n >= least && n <= most {
				return n, nil
			}
		}
		return 0, fmt.Errorf("%.40q is not a whole number from %d to %d", s, least, most)
	}
}

func contextLength(s string) (int, error) {
	n, err := number(0, maxTokens)(s)
	if err != nil || n < standard.MinContext {
		return 0, fmt.Errorf("%.40q is not a prompt length; give %d to %d tokens, such as 1000 or 4k", s, standard.MinContext, maxTokens)
	}
	return n, nil
}

func speed(s string) (float64, error) {
	f, err := strconv.ParseFloat(s, 64)
	if err == nil && f > 0 && f < 1e9 {
		return f, nil
	}
	return 0, fmt.Errorf("%.40q is not a speed; give tokens a second, such as 15 or 7.5", s)
}

var (
	decimalComma = regexp.MustCompile(`(?:^|[ ,])0,\d+`)
	perSecond    = regexp.MustCompile(`^(\d*\.?\d{1,3}) ?(?:/s|rps)?$`)
)

// rates takes a list of requests a second.
func rates(field *[]float64) setter {
	return func(values []string) error {
		if typed := strings.Trim(decimalComma.FindString(strings.Join(values, ",")), " ,"); typed != "" {
			return fmt.Errorf("a comma separates values, so %.20s is two; write %.20s", typed, strings.Replace(typed, ",", ".", 1))
		}
		return list(field, func(s string) (float64, error) {
			if match := perSecond.FindStringSubmatch(s); match != nil {
				if f, _ := strconv.ParseFloat(match[1], 64); f > 0 && f <= maxRate {
					return f, nil
				}
			}
			return 0, fmt.Errorf("%.40q is not a rate; give 0.001 to %d requests a second, with at most three decimals", s, maxRate)
		})(values)
	}
}

// share reads 0.95 or 95%.
func share(s string) (float64, error) {
	digits, inPercent := strings.CutSuffix(s, "%")
	if digits = strings.TrimSpace(digits); inPercent {
		digits += "e-2"
	}
	if f, err := strconv.ParseFloat(digits, 64); err == nil && f >= 0 && f <= 1 {
		return math.Abs(f), nil // -0 has no canonical JSON
	}
	return 0, fmt.Errorf("%.40q is not a share; give 0 to 1, such as 0.95, or write 95%%", s)
}

func percent(s string) (int, error) {
	return number(1, 100)(strings.TrimSpace(strings.TrimSuffix(s, "%")))
}

func boolean(s string) (bool, error) {
	switch strings.ToLower(s) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, fmt.Errorf("%.40q is neither true nor false", s)
}

func duration(s string) (time.Duration, error) {
	d, err := time.ParseDuration(strings.ReplaceAll(s, " ", ""))
	if err != nil || d < time.Millisecond {
		return 0, fmt.Errorf("%.40q is not a length of time; give a unit, as in 90s, 10m or 8h", s)
	}
	return d, nil
}

func microseconds(s string) (int64, error) {
	d, err := duration(s)
	if d > 24*time.Hour {
		return 0, fmt.Errorf("%s is over the limit of 24h", s)
	}
	return d.Microseconds(), err
}

func oneOf(choices ...string) func(string) (string, error) {
	return func(s string) (string, error) {
		if choice := strings.ToLower(s); slices.Contains(choices, choice) {
			return choice, nil
		}
		return "", fmt.Errorf("%.40q is not known; choose %s", s, strings.Join(choices, " or "))
	}
}

func text(s string) (string, error) {
	if s == "" {
		return "", errors.New("is empty; give it a value, or leave it out")
	}
	return s, nil
}

// label is text that will be published.
func label(s string) (string, error) {
	if len(s) > maxLabel || !utf8.ValidString(s) || strings.ContainsFunc(s, unicode.IsControl) {
		return "", fmt.Errorf("must be one line of UTF-8, of at most %d bytes", maxLabel)
	}
	return text(s)
}
