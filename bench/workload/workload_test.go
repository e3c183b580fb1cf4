package workload

import (
	"path/filepath"
	"testing"

	"github.com/tieout/tieout"
)

func TestEngineFindsTheTruth(t *testing.T) {
	for name, generate := range map[string]Generator{"wide": Wide, "one key": OneKey} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			if err := generate(dir, 5000, 1); err != nil {
				t.Fatal(err)
			}
			plan, err := tieout.Load(filepath.Join(dir, PlanFile), tieout.Args{})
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
			truth.Breaks["ledger"]++
			if truth.CheckResult(out) == nil {
				t.Error("a wrong count passed the check")
			}
		})
	}
}
