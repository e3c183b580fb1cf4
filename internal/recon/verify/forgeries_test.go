package verify_test

import (
	"os"
	"slices"
	"testing"

	"github.com/tieout/tieout/internal/recon/verify"
	"github.com/tieout/tieout/summary"
)

// The best forgery is a true run of other rules, passed off as one of the plan. All its files agree with each other.
func TestRunsOfOtherRulesFail(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		edits []string
		want  string
	}{
		"a wider tolerance": {[]string{"<= 0.05", "<= 0.10"},
			`out/matches.csv:4: this match does not meet the pass "exact": abs(shop.due - bank.paid) <= 0.05 (shop shop%201.csv:5 has "12.50", and bank 6 has "12.60")`},
		"no filter":           {[]string{"from 'held'", "from 'x'"}, `"exact": bank.memo is distinct from 'held' (bank 8 has "held")`},
		"no agree":            {[]string{"agree: shop.day = bank.day", ""}, `"exact": shop.day = bank.day`},
		"empty text as a key": {[]string{"note, 'none', ''", "note, 'none', 'z'", "memo, 'none', ''", "memo, 'none', 'z'"}, `does not meet the pass "blank"`},
		"a late reversal":     {[]string{"<= 5", "<= 50"}, `"reversals": abs(plus.day - minus.day) <= 5`},
		"a late member":       {[]string{"between 0 and 3", "between 0 and 40"}, `"payout": bank.day - shop.day between 0 and 3 (shop shop%201.csv:18`},
		"a member that fails": {[]string{"|| '.', shop.id", "|| '.', 'z' || shop.id"}, `"payout": not contains(bank.memo || '.', shop.id) (shop shop%201.csv:22`},
		"a wrong sum":         {[]string{"shop.batch) = bank.paid", "shop.batch) >= bank.paid"}, `"payout": sum(shop.due) - lookup('fees', 'fee', shop.batch) = bank.paid (shop has "47.00"`},
		"part of a group": {[]string{"like 'P%'", "like 'P%' and shop.note is null"},
			`this group is not whole: the pass "payout" would have put the row shop%201.csv:20 of shop in it too`},
		"late extremes":   {[]string{"between 0 and 2", "between 0 and 3"}, `"days": bank.day - shop.day between 0 and 2 (shop shop%202.csv:8 has "2026-11-01", and bank 25`},
		"one bad pair":    {[]string{"< 100", "< 10000"}, `"crossed": shop.due * bank.paid < 100 (shop shop%202.csv:10 has "41.00", and bank 27`},
		"a larger subset": {[]string{"subset: 2", "subset: 3"}, `the rows of shop in this match number 3, and the pass "invoices" takes 1 to 2`},
		"no group_by":     {[]string{"group_by: shop.note", ""}, "the rows shop%202.csv:19 and shop%202.csv:20 of shop cannot be in one group"},
		"a suggestion":    {[]string{"suggest: true", ""}, `the pass "guess" only suggests`},
		"a narrower tolerance": {[]string{"<= 0.05", "<= 0.01"},
			`out/differences.csv:2: these rows do not fail "abs(shop.due - bank.paid) <= 0.01"`},
		"a row dropped":       {[]string{"note = 'test'", "note in ('test', 'odd')"}, "out/dropped-shop.csv:4: record shop%201.csv:20 of shop is dropped, but no rule drops it"},
		"a row kept":          {[]string{"note = 'test'", "note = 'x'"}, "record shop%201.csv:4 of shop belongs in dropped-shop.csv, by the rule `drop when note = 'test'`"},
		"an optional row":     {[]string{"note = 'maybe'", "note = 'x'"}, "belongs in dropped-shop.csv, by the rule `optional when note = 'maybe'`"},
		"a duplicate kept":    {[]string{"dedupe by entry", "drop when false"}, "record 3 of bank belongs in dropped-bank.csv, by the rule `dedupe by entry`"},
		"a merged row split":  {[]string{"- sum due by id", ""}, "record shop%202.csv:2 of shop is part of a merged row, and is listed apart"},
		"rows merged":         {[]string{"sum due by id", "sum due by batch"}, "but no rule merges them"},
		"a good row rejected": {[]string{"amount: paid", "amount: nullif(paid, 17)\n    max_rejects: 1"}, "bank.csv:14: record 14 of bank is not among the matches"},
		"other amounts":       {[]string{"amount: paid", "amount: paid + 0 * 0.001"}, `out/matches.csv:2: difference is "0.020", and should be "0.02"`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			j := newJob(t)
			undo := j.edit("plan.yaml", c.edits...)
			j.run()
			if found := j.findings(plain); found != "" {
				t.Fatal(found)
			}
			undo()
			j.reseal(nil)
			j.finds(c.want)
		})
	}
}

func TestForgeriesByHandFail(t *testing.T) {
	t.Parallel()
	j := newJob(t)
	j.run()
	var undo []func()
	for want, edits := range map[string][][]string{
		`out/matches.csv:2: this match does not meet the pass "exact": shop.id = bank.ref`: {
			{"matches.csv", ":2,2,", ":2,4,", ":2,4,0.00", ":2,2,0.00"},
		},
		"out/breaks-bank.csv:2: the reason is no_counterpart, but a break of shop has the same key": {
			{"matches.csv", "exact,shop%201.csv:2,2,0.02\n", ""},
			{"breaks-shop.csv", ",note\n", ",note\nshop%201.csv:2,no_counterpart,,,A,,10.00,EUR,2026-11-02,\n"},
			{"breaks-bank.csv", ",memo\n", ",memo\n2,no_counterpart,,,1,A,9.98,EUR,2026-11-02,\n"},
		},
		"record 2 of bank is listed here, and also at matches.csv:2":              {{"dropped-bank.csv", "rule\n", "rule\n2,dedupe by entry\n"}},
		"record 1 of bank does not exist":                                         {{"dropped-bank.csv", "rule\n", "rule\n1,dedupe by entry\n"}},
		"shop 2.csv:2: record shop%202.csv:2 of shop is not among the matches":    {{"matches.csv", " shop%202.csv:2,", ","}},
		`the rows of bank in this match number 2, and the pass "exact" takes one`: {{"matches.csv", ":2,4,", ":2,4 5,"}},
		`the pass "reversals" takes none`:                                         {{"matches.csv", "exact,", "reversals,"}},
		"the amounts cancel":                                                      {{"matches.csv", ",10 11,", ",10 12,"}},
		"the records of bank are not in file order":                               {{"matches.csv", ",22 23,", ",23 22,"}},
		"out/matches.csv:3: this line is not a match":                             {{"matches.csv", "0.02\n", "0.02\n\n"}},
		"out/matches.csv:3: this file is not as a run wrote it":                   {{"matches.csv", ",4,", `,4",`}},
		"under no pass is the counterpart a candidate":                            {{"breaks-bank.csv", "ambiguous,shop%201.csv:13", "ambiguous,shop%201.csv:12"}},
		"but no pass used the counterpart":                                        {{"breaks-bank.csv", "15,ambiguous", "15,counterpart_taken"}},
		"but the counterpart is not a break":                                      {{"breaks-bank.csv", "5,counterpart_taken", "5,differs"}},
		"detail does not give the conditions and values":                          {{"breaks-bank.csv", "bank 12.60", "bank 12.51"}},
		`"shop%201.csv:3" is not a row of shop`:                                   {{"breaks-bank.csv", ":3 shop%202.csv:2", ":3"}},
		"is rejected, but nothing is wrong with it": {
			{"matches.csv", "shop%201.csv:2,", ","}, {"rejects-shop.csv", "record\n", "record\nshop%201.csv:2,,,,\n"},
		},
	} {
		for _, edit := range edits {
			undo = append(undo, j.edit("out/"+edit[0], edit[1:]...))
		}
		j.reseal(nil)
		j.finds(want)
		for ; len(undo) > 0; undo = undo[1:] {
			undo[0]()
		}
	}
}

func TestATableCannotBeLeftOut(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"breaks-bank.csv", "rejects-shop.csv", "matched-shop.csv", "differences.csv", "suggestions.csv", "report.html"} {
		j := newJob(t)
		j.run()
		j.must(os.Remove(j.path("out/" + name)))
		j.reseal(func(s *summary.Summary) {
			delete(s.Run.Digests, name)
			s.Files = slices.DeleteFunc(s.Files, func(file string) bool { return file == name })
		})
		j.finds(name + ": this file of the result is missing")
	}
}

func TestOnlyTheSealShowsAForgedWorkbook(t *testing.T) {
	t.Parallel()
	j := newJob(t)
	j.workbook = true
	seal := j.run().Run.Seal
	j.write("out/result.xlsx", "")
	j.reseal(nil)
	for given, want := range map[string]bool{"": true, seal: false} {
		v, err := verify.Check(t.Context(), j.path("out"), verify.Options{Seal: given})
		if j.must(err); v.Verified != want || want && !slices.Contains(v.Checked.DigestOnly, "result.xlsx") {
			t.Errorf("with the seal %q: %+v", given, v)
		}
	}
}
