package diff

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/recon/carrytest"
	"github.com/tieout/tieout/internal/recon/engine"
	"github.com/tieout/tieout/internal/recon/plan"
)

func TestCarriedRowsAreKnownByTheirBreaks(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"plan.yaml": "sides:\n  a: &side {from: a.csv, fields: {k: text, n: integer}, amount: n}\n  b: {<<: *side, from: b.csv}\nmatch: {name: key, where: a.k = b.k}\n",
		"a.csv":     "k,n\nown,1\n",
		"b.csv":     "k,n\nown,1\nx,10\ny,20\nz,30\n",
	} {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	p, err := plan.Load(filepath.Join(dir, "plan.yaml"), plan.Args{Date: "2026-11-02"})
	check(t, err)
	run := func(name string, carried []string) string {
		carrytest.Run(t, p, engine.Options{Out: filepath.Join(dir, name)}, carrytest.Side{Carried: carried}, carrytest.Side{})
		return filepath.Join(dir, name)
	}
	before := []string{"X|x|10", "Y|y|20", "O|open|5"}
	old := run("old", before)
	for _, c := range []struct {
		name             string
		carried          []string
		matches, records string
	}{
		{"the same", before, "", ""},
		{"one more ahead", append([]string{"Z|z|30"}, before...),
			"gained,,,,,,,,,key,carried:1,5,30,,30,,0\n", "a,carried:1,absent,matched,,key\nb,5,break,matched,no_counterpart,key\n"},
		{"another under the same name", []string{"W|x|10", "Y|y|20", "O|open|5"},
			"re_paired,key,carried:1,3,10,,10,,0,key,carried:1,3,10,,10,,0\n", "a,carried:1,matched,absent,key,\na,carried:1,absent,matched,,key\n"},
		{"only the open one", before[2:],
			"lost,key,carried:1,3,10,,10,,0,,,,,,,,\nlost,key,carried:2,4,20,,20,,0,,,,,,,,\n",
			"a,carried:1,matched,absent,key,\na,carried:2,matched,absent,key,\nb,3,matched,break,key,no_counterpart\nb,4,matched,break,key,no_counterpart\n"},
		{"none", nil,
			"lost,key,carried:1,3,10,,10,,0,,,,,,,,\nlost,key,carried:2,4,20,,20,,0,,,,,,,,\n",
			"a,carried:1,matched,absent,key,\na,carried:2,matched,absent,key,\na,carried:3,break,absent,no_counterpart,\n" +
				"b,3,matched,break,key,no_counterpart\nb,4,matched,break,key,no_counterpart\n"},
	} {
		var matches, records strings.Builder
		r, err := Compare(t.Context(), old, run(c.name, c.carried), Options{MatchesCSV: &matches, RecordsCSV: &records})
		check(t, err)
		_, gotMatches, _ := strings.Cut(matches.String(), "\n")
		_, gotRecords, _ := strings.Cut(records.String(), "\n")
		if gotMatches != c.matches || gotRecords != c.records || r.Differs != (c.records != "") || (len(r.Warnings) == 1) != r.Differs {
			t.Errorf("with %s, the changes are\n%s%s%q", c.name, gotMatches, gotRecords, r.Warnings)
		}
	}
}
