package trtllm

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/assaybench/assay/engine/internal/pyserver"
	"github.com/assaybench/assay/records"
)

const (
	usualPercent     = 90 // the engine's own, given so that adaptation knows where it starts
	usualDraftTokens = 3  // the engine has no default
)

// before13 matches the releases with older names for speculation, and no gauges. An unknown one is taken for new.
var before13 = regexp.MustCompile(`^1\.[0-2]\b`)

// options is the engine's YAML file, or a section of it.
type options = map[string]any

// split returns a launch's options, with those of the raw arguments among them, and the other raw arguments.
//
// An option is typed as "--set section.name=value" because a file of the operator's would be settings that no record shows.
func split(l pyserver.Launch) (o options, raw []string, err error) {
	o = ownOptions(l)
	for args := l.Settings.Args; len(args) > 0 && err == nil; args = args[1:] {
		switch {
		case args[0] == "--set" && len(args) > 1:
			args = args[1:]
			err = assign(o, args[0])
		case args[0] == "--set", strings.HasPrefix(args[0], "--set="):
			err = errors.New("write an option of TensorRT-LLM's as two words, like --set moe_config.backend=TRTLLM")
		default:
			raw = append(raw, args[0])
		}
	}
	return o, raw, err
}

func checkArguments(s records.Settings) error {
	_, _, err := split(pyserver.Launch{Settings: s})
	return err
}

func ownOptions(l pyserver.Launch) options {
	s := l.Settings
	o := options{
		// Otherwise it refuses any prompt over max_num_tokens, whatever its window.
		"enable_chunked_prefill": true,
		// Not by its flag: older releases drop that when the file has this section.
		"kv_cache_config": options{"free_gpu_memory_fraction": float64(cmp.Or(s.MemoryPercent, usualPercent)) / 100, "dtype": cmp.Or(s.KVType, "auto")},
	}
	if !before13.MatchString(l.Version) {
		o["return_perf_metrics"], o["enable_iter_perf_stats"] = true, true
	}
	if s.CUDAGraphs != nil && !*s.CUDAGraphs {
		o["cuda_graph_config"] = nil
	}
	if s.Speculative != "" {
		o["speculative_config"] = speculation(l)
	}
	return o
}

func speculation(l pyserver.Launch) options {
	types, modelKey := map[string]string{"draft": "Draft_Target", "ngram": "NGram", "mtp": "MTP", "eagle3": "Eagle3"}, "speculative_model"
	if before13.MatchString(l.Version) {
		types["draft"], types["eagle3"], modelKey = "DraftTarget", "Eagle", "speculative_model_dir"
	}
	tokens := cmp.Or(l.Settings.DraftTokens, usualDraftTokens)
	o := options{"decoding_type": types[l.Settings.Speculative], "max_draft_len": tokens}
	switch l.Settings.Speculative {
	case "mtp":
		o["num_nextn_predict_layers"] = tokens // older releases read only this, and newer ones prefer the other
	case "ngram":
		o["max_matching_ngram_size"] = 2 // the newer releases' default; the older ones' is 0
	default:
		o[modelKey] = l.Draft.Path
	}
	return o
}

var assignment = regexp.MustCompile(`^(\w+(?:\.\w+)*)=(.+)$`)

// assign sets one value. It never replaces a section, which may hold what Assay's own settings put there.
func assign(o options, text string) error {
	var value any
	match := assignment.FindStringSubmatch(text)
	if match == nil || yaml.Unmarshal([]byte(match[2]), &value) != nil {
		return fmt.Errorf("%q is not an option of TensorRT-LLM's with a YAML value; write it like --set moe_config.backend=TRTLLM", text)
	}
	path := strings.Split(match[1], ".")
	name := path[len(path)-1]
	for _, section := range path[:len(path)-1] {
		if _, has := o[section]; !has {
			o[section] = options{}
		}
		var is bool
		if o, is = o[section].(options); !is {
			return fmt.Errorf("the option %s conflicts with another setting of %s; drop one of them", match[1], section)
		}
	}
	_, replaces := o[name].(options)
	if _, whole := value.(options); whole || replaces {
		return fmt.Errorf("the option %s is a section; set each of its values, like --set %[1]s.NAME=VALUE", match[1])
	}
	o[name] = value
	return nil
}
