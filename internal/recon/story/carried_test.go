package story

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/recon/carrytest"
	"github.com/tieout/tieout/internal/recon/engine"
	"github.com/tieout/tieout/internal/recon/plan"
)

func TestStoriesOfARunWithBooks(t *testing.T) {
	dir := t.TempDir()
	write := func(name, text string) { check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600)) }
	write("plan.yaml", "sides:\n  a: &side {from: a.csv, fields: {k: text, n: integer}, amount: n, clean: sum n by k}\n"+
		"  b: {<<: *side, from: b.csv}\nmatch: {name: key, where: [a.k = b.k, a.n = b.n]}\n")
	write("a.csv", "k,n\nx,1\nx,2\nheld,4\n")
	write("b.csv", "k,n\nx,10\nheld,4\n")
	p, err := plan.Load(filepath.Join(dir, "plan.yaml"), plan.Args{Date: "2026-11-02"})
	check(t, err)
	out := filepath.Join(dir, "out")
	carrytest.Run(t, p, engine.Options{Out: out}, carrytest.Side{Carried: []string{"K1|open|7", "K2|x|10"}, Held: []int64{4}}, carrytest.Side{})
	tells := func(records string, wants ...string) {
		t.Helper()
		var text strings.Builder
		if s, err := Tell(t.Context(), out, strings.Fields(records), Options{Candidates: 3}); err != nil {
			text.WriteString(err.Error())
		} else {
			check(t, s.WriteText(&text))
			text.WriteString(s.Changed.Error())
		}
		for _, want := range wants {
			if strings.Count(text.String(), want) != 1 {
				t.Errorf("the story of %s does not once say %q:\n%s", records, want, text.String())
			}
		}
	}
	const origin = "\n\nCarried from 2026-11-01 as the break K2\n  it was a:3 in the run of that date, which cleaned it\n\n"
	tells("a:carried:2", "a:carried:2 matched b:2 in pass key"+origin+"Fields\n    k  x\n    n  10\n\nPass key: matched it")
	tells("carried:1", "a:carried:1 is a break (no_counterpart)", "no candidate meets every condition")
	tells("a:carried:1 b:2", "did not match: they come nearest in pass key, but fail a.k = b.k (a open, b x)")
	tells("a:2", "merged a:2 3 into one row\n    n: 1 -> 3\n", "which matched a:carried:2")
	tells("a:carried:3", "there is no a:carried:3, since the run carried 2 rows of a")
	tells("b:carried:1", "does not pick one of the side's inputs")
	tells("a:4", "a:4 was held out of the passes by a decision in the books\n\nIn a.csv:4")
	tells("b:3", "a candidate meets every condition, but a:4 was held out of the passes")
	tells("a:4 b:3", "did not match: a:4 was held out of the passes by a decision in the books, and so reached no pass.")

	write("a.csv", "k,n\n")
	tells("a:carried:2", origin, "The rest cannot be told")
	write("a.csv", "k,n\nx,1\nx,2\nheld,4\n")
	write("out/carried-a.csv", "break,date,lines,k,n\nK1,2026-11-01,2,open,7\nK3,2026-11-01,3,x,10\n")
	tells("a:carried:2", "a:carried:2 matched b:2 in pass key\n\nThe rest cannot be told", "these carried rows are not those that the run had")
}
