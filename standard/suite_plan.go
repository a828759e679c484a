package standard

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/assaybench/assay/records"
)

// DefaultSuitePlan is the workload of a suite when its plan says nothing. It has no arms yet.
// It reports false for a name that is none of compare, batch, tune and rate.
func DefaultSuitePlan(suite string) (records.Plan, bool) {
	plan := DefaultPlan()
	plan.Suite, plan.Users, plan.Context, plan.Cache = suite, []int{1}, []int{1_000}, []string{records.Cold}
	switch suite {
	case records.SuiteCompare:
		plan.Context = []int{512, 2_048}
	case records.SuiteBatch:
		plan.Users = []int{1, 8, 32}
	case records.SuiteTune:
		plan.Samples, plan.OutputTokens, plan.MinAgreement, plan.Objective = 5, 64, new(1.0), records.ObjectiveDecode
	case records.SuiteRate:
		plan.Arrivals, plan.Rates, plan.DurationMicros = records.ArrivalsPoisson, []float64{1}, (30 * time.Second).Microseconds()
		plan.Gates = records.Gates{MinDecodeTPS: 15, MaxTTFTMicros: (2 * time.Second).Microseconds()}
	default:
		return records.Plan{}, false
	}
	return plan, true
}

// InRounds is true of the suites whose arms take turns at the same prompts, one stream at a time: compare and tune.
func InRounds(suite string) bool { return suite == records.SuiteCompare || suite == records.SuiteTune }

func outputLengths(plan records.Plan) []int {
	if len(plan.OutputLengths) == 0 {
		return []int{plan.OutputTokens}
	}
	return slices.Sorted(slices.Values(plan.OutputLengths))
}

// workloads are the cells of one arm, cheapest first.
func workloads(plan records.Plan) []records.Cell {
	var loads, cells []records.Cell
	switch {
	case plan.Search == records.SearchUsers:
		loads = append(loads, records.Cell{Search: plan.Search})
	case plan.Search == records.SearchRate:
		loads = append(loads, records.Cell{Search: plan.Search, Arrivals: plan.Arrivals})
	case plan.Suite == records.SuiteRate:
		for _, rate := range slices.Sorted(slices.Values(plan.Rates)) {
			loads = append(loads, records.Cell{Rate: rate, Arrivals: plan.Arrivals})
		}
	default:
		for _, users := range slices.Sorted(slices.Values(plan.Users)) {
			loads = append(loads, records.Cell{Users: users})
		}
	}
	for _, context := range slices.Sorted(slices.Values(plan.Context)) {
		for _, output := range outputLengths(plan) {
			for _, cell := range loads {
				cell.Suite, cell.Context, cell.OutputTokens, cell.Cache, cell.Document = plan.Suite, context, output, records.Cold, records.Distinct
				cells = append(cells, cell)
			}
		}
	}
	return cells
}

// suiteCells is empty for a plan that cannot be run, which an announcement may hold.
func suiteCells(plan records.Plan) (cells []records.Cell) {
	if cellCount(plan) > maxSuiteCells {
		return nil
	}
	each := workloads(plan)
	for _, arm := range plan.Arms {
		for _, cell := range each {
			cell.Arm = arm.Name
			cells = append(cells, cell)
		}
	}
	return cells
}

func cellCount(plan records.Plan) int {
	loads := max(len(plan.Users), len(plan.Rates))
	if plan.Search != "" {
		loads = 1
	}
	return len(plan.Arms) * len(plan.Context) * max(1, len(plan.OutputLengths)) * loads
}

func armIndex(plan records.Plan, name string) int {
	return slices.IndexFunc(plan.Arms, func(a records.Arm) bool { return a.Name == name })
}

// baselineOf names the arm that another is judged against, or is "" for the first.
func baselineOf(plan records.Plan, arm string) string {
	i := armIndex(plan, arm)
	if i == 0 {
		return ""
	}
	return cmp.Or(plan.Arms[i].Baseline, plan.Arms[0].Name)
}

// ValidateSuitePlan says why a plan of compare, batch, tune or rate cannot be run. The ranges of single
// values are the schema's to check.
func ValidateSuitePlan(plan records.Plan) error {
	if !isSuite(plan.Suite) {
		return fmt.Errorf("%.40q is none of the suites %s", plan.Suite, strings.Join(suites, ", "))
	}
	for _, validate := range []func(records.Plan) error{validateMembers, validateArms, validateArrivals, validateSize} {
		if err := validate(plan); err != nil {
			return err
		}
	}
	return nil
}

func validateMembers(plan records.Plan) error {
	tune, rate := plan.Suite == records.SuiteTune, plan.Suite == records.SuiteRate
	for _, m := range []struct {
		name           string
		given, allowed bool
	}{
		{"warm cache", !slices.Equal(plan.Cache, []string{records.Cold}), false},
		{"shared document", plan.Document != records.Distinct, false},
		{"number of users but 1", !slices.Equal(plan.Users, []int{1}), plan.Suite == records.SuiteBatch || rate && plan.Search == records.SearchUsers},
		{"list of output lengths", len(plan.OutputLengths) > 0, plan.Suite == records.SuiteBatch},
		{"min_agreement or objective", plan.MinAgreement != nil || plan.Objective != "", tune},
		{"arrivals, rates, duration or search", plan.Arrivals != "" || len(plan.Rates) > 0 || plan.DurationMicros != 0 || plan.Search != "", rate},
		{"gates or targets", plan.Gates != records.Gates{}, rate},
		{"gate on hidden facts", plan.Gates.MinHiddenFacts != 0, false},
	} {
		if m.given && !m.allowed {
			return fmt.Errorf("this %s plan takes no %s; leave that out", plan.Suite, m.name)
		}
	}
	switch {
	case len(plan.Users) == 0 || len(plan.Context) == 0 || plan.Samples < 1 || plan.OutputTokens < 1:
		return errors.New("a plan needs users, a context, samples and output tokens")
	case tune && (plan.MinAgreement == nil || plan.Objective == ""):
		return errors.New("a tune plan needs min_agreement and an objective")
	case tune && plan.Samples < 2:
		return errors.New("a tune plan needs two rounds or more, or nothing tells a gain from noise")
	case tune && plan.Objective == records.ObjectiveDecode && plan.OutputTokens < 2:
		return errors.New("an answer of one token has no decode speed; ask for more output tokens")
	}
	return nil
}

func validateArms(plan records.Plan) error {
	switch n := len(plan.Arms); {
	case n < 2 && plan.Suite == records.SuiteTune:
		return errors.New("a tune plan needs a baseline and at least one candidate")
	case n < 1 || n > maxArms:
		return fmt.Errorf("a plan has from 1 to %d arms, not %d", maxArms, n)
	}
	for i, arm := range plan.Arms {
		baseline := armIndex(plan, arm.Baseline)
		switch {
		case strings.TrimSpace(arm.Name) == "" || utf8.RuneCountInString(arm.Name) > maxArmNameRunes || strings.ContainsFunc(arm.Name, unicode.IsControl):
			return fmt.Errorf("the name %.80q is not one line of 1 to %d characters", arm.Name, maxArmNameRunes)
		case armIndex(plan, arm.Name) != i:
			return fmt.Errorf("two arms are named %q; rename one", arm.Name)
		case arm.Baseline == "":
		case plan.Suite != records.SuiteCompare:
			return fmt.Errorf("%q names a baseline of its own, which only a compare plan's arms can", arm.Name)
		case baseline < 0 || baseline >= i:
			return fmt.Errorf("the baseline of %q must be an arm listed before it, which %.80q is not", arm.Name, arm.Baseline)
		}
	}
	return nil
}

func validateArrivals(plan records.Plan) error {
	if plan.Suite != records.SuiteRate {
		return nil
	}
	switch {
	case plan.Gates.MinDecodeTPS == 0 && plan.Gates.MaxTTFTMicros == 0:
		return errors.New("a rate plan needs a target for the first token, for each person's speed, or both")
	case plan.Gates.MinDecodeTPS > 0 && plan.OutputTokens < 2:
		return errors.New("an answer of one token has no speed to hold to a target; ask for more output tokens")
	case plan.Search == records.SearchUsers && (len(plan.Users) > 2 || !slices.IsSorted(plan.Users)),
		plan.Search == records.SearchRate && (len(plan.Rates) > 2 || !slices.IsSorted(plan.Rates)):
		return errors.New("a search takes the value to start from and, if you wish, a higher one to stop at")
	case plan.Search == records.SearchUsers:
		return nil // all are due at once
	case plan.Arrivals == "" || len(plan.Rates) == 0 || plan.DurationMicros < 1 || plan.DurationMicros > maxDurationMicros:
		return errors.New("a rate plan needs arrivals, a rate, and a duration of up to an hour")
	}
	for _, rate := range plan.Rates {
		switch {
		case !(rate > 0 && rate <= maxRate) || perSecond(milli(rate)) != rate:
			return fmt.Errorf("a rate is from 0.001 to %d requests a second, with at most three decimals, not %v", maxRate, rate)
		case arrivalCount(plan, milli(rate)) < 1:
			return fmt.Errorf("at %v requests a second none is due within the duration; lengthen it", rate)
		}
	}
	return nil
}

// validateSize keeps each record's evidence within what an artifact and a submission can hold.
func validateSize(plan records.Plan) error {
	requests := slices.Max(plan.Users)
	if plan.Suite == records.SuiteRate && plan.Search != records.SearchUsers {
		requests = arrivalCount(plan, milli(slices.Max(plan.Rates)))
	}
	switch cells := cellCount(plan); {
	case cells > maxSuiteCells:
		return fmt.Errorf("the plan has %d cells, and the most is %d; split it", cells, maxSuiteCells)
	case InRounds(plan.Suite) && plan.Samples > maxRounds:
		return fmt.Errorf("the plan has %d rounds, and the most is %d", plan.Samples, maxRounds)
	case plan.Suite == records.SuiteTune && (2*len(plan.Arms)+cells*(plan.Samples+2) > maxTuneArtifacts || cells*plan.Samples*plan.OutputTokens > maxTraceTokens):
		return fmt.Errorf("%d arms, %d prompt lengths and %d rounds of %d tokens are more evidence than the last verdict can cite; use fewer of one",
			len(plan.Arms), len(plan.Context), plan.Samples, plan.OutputTokens)
	case !InRounds(plan.Suite) && requests > mostRequests(plan):
		return fmt.Errorf("a sample would have %d requests, and the evidence has room for %d at this many samples and output tokens; "+
			"lower the load, the duration, or one of those", requests, mostRequests(plan))
	}
	return nil
}

// mostRequests is how many requests one sample of a batch or rate plan may have.
func mostRequests(plan records.Plan) int {
	tokens := maxTraceTokens
	if plan.Search != "" {
		tokens /= 2 // every probe is kept
	}
	return min(maxWaveRequests, maxTraceRequests/plan.Samples, tokens/(plan.Samples*slices.Max(outputLengths(plan))))
}

// milli is a rate in thousandths, in which all arithmetic on rates is done.
func milli(rate float64) int64 { return int64(math.Round(rate * 1000)) }

func perSecond(milli int64) float64 { return float64(milli) / 1000 }

// arrivalCount is how many requests a window holds: the rate times the duration, rounded down.
func arrivalCount(plan records.Plan, milli int64) int { return int(milli * plan.DurationMicros / 1e9) }

// windowMicros is the time over which that many requests make exactly the rate.
func windowMicros(requests int, milli int64) int64 { return int64(requests) * 1e9 / milli }
