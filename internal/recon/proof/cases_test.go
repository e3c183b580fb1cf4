package proof

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/summary"
)

var update = flag.Bool("update", false, "rewrite the expected results in testdata")

// resultPrefix starts the names of a case's expectations; see testdata/README.md.
const resultPrefix = "result/"

func TestCases(t *testing.T) {
	t.Parallel()
	paths, err := filepath.Glob("testdata/*/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	for _, path := range paths {
		t.Run(strings.TrimPrefix(filepath.ToSlash(path), "testdata/"), func(t *testing.T) {
			t.Parallel()
			archive, err := txtar.ParseFile(path)
			if err != nil {
				t.Fatal(err)
			}
			want := string(txtar.Format(archive))
			archive.Files = only(archive.Files, func(f txtar.File) bool { return !strings.HasPrefix(f.Name, resultPrefix) })
			archive.Files = append(archive.Files, runCase(t, archive)...)
			got := txtar.Format(archive)
			if *update {
				if err := os.WriteFile(path, got, 0o644); err != nil {
					t.Fatal(err)
				}
			} else if string(got) != want {
				t.Errorf("got\n%s\nwant\n%s", got, want)
			}
		})
	}
}

func runCase(t *testing.T, archive *txtar.Archive) (results []txtar.File) {
	dir := t.TempDir()
	for _, f := range archive.Files {
		writeFiles(t, dir, map[string]string{f.Name: string(f.Data)})
	}
	show := func(name, content string) {
		content = strings.ReplaceAll(content, dir+string(filepath.Separator), "")
		results = append(results, txtar.File{Name: resultPrefix + name, Data: []byte(content)})
	}
	var o outcome
	p, err := plan.Load(filepath.Join(dir, "plan.yaml"), plan.Args{})
	if o.err = err; err == nil {
		a, b := plain, cramped
		a.Matched = strings.Contains(string(archive.Comment), "--matched")
		b.Matched = a.Matched
		o = runAlike(t, p, a, b)
	}
	if o.err != nil {
		show("error", o.err.Error()+"\n")
		return results
	}
	for _, name := range o.summary.Files {
		if table := o.tables[name]; strings.Count(table, "\n") > 1 {
			show(name, table)
		}
	}
	show("summary", digest(o.summary))
	return results
}

// digest gives a summary's main figures in a few lines.
func digest(s *summary.Summary) string {
	var b strings.Builder
	for _, name := range []string{s.Left, s.Right} {
		side := s.Sides[name]
		fmt.Fprintf(&b, "%s: %d read = %d rejected + %d dropped + %d matched + %d unmatched\n",
			name, side.Read, side.Rejected, side.Dropped, side.Matched, side.Unmatched)
		totals := func(currency string, t summary.Totals) {
			if t.TotalAmount != nil {
				fmt.Fprintf(&b, "  total %s%s = %s matched + %s unmatched\n", currency, *t.TotalAmount, *t.MatchedAmount, *t.UnmatchedAmount)
			}
		}
		totals("", side.Totals)
		for _, currency := range slices.Sorted(maps.Keys(side.ByCurrency)) {
			totals(fmt.Sprintf("in %q ", currency), side.ByCurrency[currency])
		}
		for _, d := range side.DroppedBy {
			fmt.Fprintf(&b, "  %d by %s\n", d.Records, d.Rule)
		}
	}
	for _, p := range s.Passes {
		fmt.Fprintf(&b, "matches in %s: %d", p.Name, p.Matches)
		if p.CutShort > 0 {
			fmt.Fprintf(&b, "; searches cut short: %d", p.CutShort)
		}
		b.WriteString("\n")
	}
	for _, bridge := range s.Bridges {
		// A bridge with nothing to cross would only repeat the totals.
		if steps := only(bridge.Steps, func(step summary.Step) bool { return rat(step.Amount).Sign() != 0 }); len(steps) > 0 {
			fmt.Fprintf(&b, "%s: %s", strings.TrimSpace("bridge "+bridge.Currency), bridge.From)
			for _, step := range steps {
				fmt.Fprintf(&b, ", %s (%s, %s)", step.Amount, step.Name, step.Kind)
			}
			fmt.Fprintf(&b, " = %s\n", bridge.To)
		}
	}
	for _, w := range s.Warnings {
		fmt.Fprintf(&b, "warning: %s\n", w)
	}
	return b.String()
}
