package tieout_test

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/tieout/tieout"
	"github.com/tieout/tieout/internal/cli"
)

func TestExamples(t *testing.T) {
	breaks := map[string]int64{"shop-vs-bank": 5, "provider-vs-ledger": 3, "table-diff": 4, "bank-vs-ledger": 18}
	plans, _ := filepath.Glob("examples/*/plan.yaml")
	if len(plans) != len(breaks) {
		t.Fatalf("found %v, and expect breaks for %v", plans, breaks)
	}
	for _, path := range plans {
		plan, err := tieout.Load(path, tieout.Args{Date: "2026-11-30"})
		if err != nil {
			t.Fatal(err)
		}
		out, done := filepath.Join(t.TempDir(), "result"), 0.0
		summary, err := plan.Run(t.Context(), tieout.Options{Out: out, Progress: func(p tieout.Progress) {
			if p.Done < done {
				t.Errorf("%s: progress fell from %v to %v", path, done, p.Done)
			}
			done = p.Done
		}})
		if err != nil {
			t.Fatal(err)
		}
		if summary.Breaks() != breaks[plan.Name()] || len(summary.Warnings) > 0 || done != 1 {
			t.Errorf("%s: %d breaks, warnings %q, progress %v", path, summary.Breaks(), summary.Warnings, done)
		}
		if stored, err := tieout.ReadSummary(out); err != nil || !reflect.DeepEqual(stored, summary) {
			t.Errorf("%s: the stored summary is not the one returned: %v\n%+v\n%+v", path, err, stored, summary)
		}
	}
}

func TestReadmeShowsWhatTheExamplePrints(t *testing.T) {
	var stdout, stderr bytes.Buffer
	out := filepath.Join(t.TempDir(), "result")
	if status := cli.Main([]string{"run", "examples/shop-vs-bank/plan.yaml", "--out", out}, &stdout, &stderr); status != 0 {
		t.Fatal(stderr.String())
	}
	readme, _ := os.ReadFile("README.md")
	breaks, _ := os.ReadFile(filepath.Join(out, "breaks-bank.csv"))
	printed, _, _ := strings.Cut(stdout.String(), "\nResult:")
	for _, want := range []string{printed, string(breaks)} {
		if want == "" || !strings.Contains(string(readme), want) {
			t.Errorf("README.md lacks:\n%s", want)
		}
	}
}
