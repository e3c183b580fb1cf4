package books

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/tieout/tieout"
	"github.com/tieout/tieout/bench/workload"
)

// The bounds are below the benchmark's goals, since a few matches weigh much in small books.
func TestTheShippedPlanFindsMostMatches(t *testing.T) {
	dir, b := t.TempDir(), Generate(4000, 2)
	text, err := os.ReadFile("../../examples/bank-vs-ledger/plan.yaml")
	if err != nil {
		t.Fatal(err)
	}
	path, out := filepath.Join(dir, "plan.yaml"), filepath.Join(dir, "result")
	if err := errors.Join(b.Write(dir), os.WriteFile(path, text, 0o644)); err != nil {
		t.Fatal(err)
	}
	plan, err := tieout.Load(path, tieout.Args{})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := plan.Run(t.Context(), tieout.Options{Out: out}); err != nil {
		t.Fatal(err)
	}
	score := b.NewScore()
	if err := workload.EachMatch(out, score.Judge); err != nil || score.Precision() < 99.5 || score.Recall() < 94 {
		t.Errorf("precision %.2f%%, recall %.2f%%, error %v", score.Precision(), score.Recall(), err)
	}
}
