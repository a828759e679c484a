package plan

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/assaybench/assay/records"
)

const (
	maxArms      = 16
	maxNameRunes = 60
	baselineName = "baseline"
)

var errTooManyArms = fmt.Errorf("a plan has at most %d arms; split it", maxArms)

// setupKeys are those that an arm may give a value of its own, beside every setting.
var setupKeys = []string{"api_key", "engine", "engine_name", "engine_path", "hardware", "image", "model", "recipe", "remote", "url"}

// A draft is an arm as it was typed: what it changes of the plan, which flags may yet change in turn.
type draft struct {
	records.Arm
	line    int
	changes map[string]entry
	setup   *Plan // in place of changes
}

// AddArm adds an arm that has the engine, model and settings of another plan, and none of this one's.
func (p *Plan) AddArm(name string, setup *Plan) {
	p.arms = append(p.arms, draft{Arm: records.Arm{Name: name}, setup: setup})
}

func checkArmKey(key string) error {
	scratch := New()
	_, known := scratch.keys()[key]
	switch {
	case key == "name" || key == "baseline" || slices.Contains(setupKeys, key) || known && strings.HasPrefix(key, "set."):
		return nil
	case strings.HasPrefix(key, "set.") || slices.Contains(scratch.namesIn("set"), key) && !known:
		return scratch.unknownKey(key)
	case known:
		return fmt.Errorf("%s is the same for every arm; move it to the top of the plan", key)
	}
	return notAmong(key, append([]string{"name", "baseline", "set"}, setupKeys...))
}

func (d *draft) set(key string, e entry) error {
	err := checkArmKey(key)
	switch {
	case err != nil:
		return err
	case key == "name":
		err = one(&d.Name, label)(e.values)
	case key == "baseline":
		err = one(&d.Baseline, label)(e.values)
	default:
		if d.changes == nil {
			d.changes = map[string]entry{}
		}
		d.changes[key], err = e, New().Set(key, e.values...)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	return nil
}

// armsFromWords reads each value as one arm: its name, if it has one, then KEY=VALUE words. A setting needs no "set.".
func (p *Plan) armsFromWords(candidates bool) setter {
	return func(values []string) error {
		if len(values) > maxArms {
			return errTooManyArms
		}
		drafts, settings := make([]draft, len(values)), p.namesIn("set")
		for i, value := range values {
			words, err := shellquote.Split(value)
			if err != nil || len(words) == 0 {
				return errors.New(`write a name and then what differs, as in "q8 kv_type=q8_0", and close every quote`)
			}
			for j, word := range words {
				key, value, paired := strings.Cut(word, "=")
				switch key = normal(key); {
				case !paired && j > 0:
					return fmt.Errorf("word %d of arm %d is not KEY=VALUE; put a name or a value that has spaces in quotes", j+1, i+1)
				case !paired:
					key, value = "name", word
				case slices.Contains(settings, key):
					key = "set." + key
				case !strings.HasPrefix(key, "set.") && checkArmKey(key) != nil:
					return notAmong(key, slices.Concat([]string{"name", "baseline"}, setupKeys, settings))
				}
				if earlier, repeated := drafts[i].changes[key]; repeated && (key == "set.env" || key == "set.args") {
					value = earlier.values[0] + " " + value // these are lists, of which no part may be lost unseen
				}
				if err := drafts[i].set(key, entry{values: []string{value}}); err != nil {
					return err
				}
			}
		}
		delete(p.fromFile, p.armsKey())
		p.setArms(drafts, candidates)
		return nil
	}
}

// setArms puts the plan's own setup before candidates.
func (p *Plan) setArms(drafts []draft, candidates bool) {
	if p.arms, p.candidates = drafts, candidates; candidates {
		p.arms = slices.Insert(drafts, 0, draft{Arm: records.Arm{Name: baselineName}})
	}
}

func (p *Plan) armsKey() string {
	if p.candidates {
		return "candidates"
	}
	return "arms"
}

// resolveArms gives a plan without arms one, named after its recipe.
func (p *Plan) resolveArms() (named []records.Arm, plans []*Plan, err error) {
	if len(p.arms) == 0 {
		return []records.Arm{{Name: clip(p.Recipe)}}, []*Plan{p}, nil
	}
	for i, d := range p.arms {
		if d.setup != nil {
			arm := *d.setup
			arm.Workload = p.Workload
			named, plans = append(named, d.Arm), append(plans, &arm)
			continue
		}
		arm := p.inherited(d)
		for _, key := range slices.Sorted(maps.Keys(d.changes)) {
			if err := arm.Set(key, d.changes[key].values...); err != nil {
				return nil, nil, err
			}
			arm.fromFile[key] = d.changes[key]
		}
		d.Name = cmp.Or(d.Name, d.describe(), fmt.Sprint("arm ", i+1))
		if arm.Recipe == defaultRecipe {
			arm.Recipe = d.Name
		}
		named, plans = append(named, d.Arm), append(plans, arm)
	}
	return named, plans, nil
}

// inherited is the plan's own setup, less what cannot apply to an arm that attaches, or that has another engine.
func (p *Plan) inherited(d draft) *Plan {
	arm := *p
	arm.arms, arm.asked, arm.fromFile = nil, maps.Clone(p.asked), map[string]entry{}
	maps.Copy(arm.fromFile, p.fromFile)
	arm.fromFile["engine"] = entry{line: cmp.Or(d.line, p.fromFile["engine"].line)}
	spec := &arm.Engine
	if engine, changed := d.changes["engine"]; changed && strings.TrimSpace(engine.values[0]) != p.DriverName() {
		spec.Path, spec.Image, spec.Settings.Args, arm.EngineName = "", "", nil, ""
	}
	if url, attaches := d.changes["url"]; attaches {
		spec.Path, spec.Image, spec.Settings = "", "", records.Settings{}
		if spec.URL != "" && spec.URL != strings.TrimSpace(url.values[0]) {
			spec.APIKey = "" // it is the other server's
		}
	}
	return &arm
}

// describe names an arm by what it changes. The name is published, so it holds no folder, address or raw argument.
func (d draft) describe() string {
	if len(d.changes) == 0 {
		return baselineName
	}
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(d.changes)) {
		value := strings.Join(d.changes[key].values, ",")
		switch setting, isSetting := strings.CutPrefix(key, "set."); {
		case key == "model":
			parts = append(parts, strings.TrimSuffix(filepath.Base(value), ".gguf"))
		case key == "engine" || key == "engine_name" || key == "recipe":
			parts = append(parts, value)
		case isSetting && setting != "args" && setting != "env" && setting != "draft_model":
			parts = append(parts, setting+"="+value)
		}
	}
	name, _ := label(clip(strings.Join(parts, " ")))
	return name
}

func clip(name string) string { return strings.TrimSpace(fmt.Sprintf("%.*s", maxNameRunes, name)) }
