package workload

import (
	"path/filepath"
	"testing"

	"github.com/tieout/tieout"
)

func TestEngineFindsTheTruth(t *testing.T) {
	type job struct {
		generate Generator
		plan     string
	}
	jobs := map[string]job{
		"wide": {Wide, PlanFile}, "one key": {OneKey, PlanFile},
		"payouts": {Payouts(20), PlanFile}, "pairs": {Payouts(1), PlanFile}, "subsets": {Subsets, PlanFile},
	}
	for _, p := range TextPlans {
		jobs[p.Name] = job{Texts, p.File}
	}
	for name, j := range jobs {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			if err := j.generate(dir, 3000, 1); err != nil {
				t.Fatal(err)
			}
			plan, err := tieout.Load(filepath.Join(dir, j.plan), tieout.Args{})
			if err != nil {
				t.Fatal(err)
			}
			out := filepath.Join(dir, "result")
			if _, err := plan.Run(t.Context(), tieout.Options{Out: out}); err != nil {
				t.Fatal(err)
			}
			truth, err := ReadTruth(dir)
			if err != nil {
				t.Fatal(err)
			}
			if err := truth.CheckResult(out); err != nil {
				t.Error(err)
			}
			other := truth
			if other.Links++; other.CheckResult(out) == nil {
				t.Error("other matches passed the check")
			}
			truth.Breaks["ledger"]++
			if truth.CheckResult(out) == nil {
				t.Error("a wrong count passed the check")
			}
		})
	}
}
