package story

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/recon/engine"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/replay"
	"github.com/tieout/tieout/internal/recon/result"
)

const sides = `
sides:
  a:
    from: a.csv
    fields: &fields {id: integer, k: text, n: decimal(1), day: integer, cur: text}
    amount: n
    currency: cur
    clean:
      - drop when day = 9
      - set n = n * 1.5 when day = 8
      - when: day < 2
        then: [sum n by k, set tag = k || 'x', optional when n < 0]
      - dedupe by id
      - when: day > 6
        then: [sum n by day]
  b: {from: b.csv, fields: *fields, amount: n, currency: cur, clean: [dedupe by id, "set k = nullif(k, 'k0')"]}
match:
`

var passes = []string{
	`where: [a.k = b.k, a.n = b.n]`,
	`where: [abs(a.n - b.n) <= 1, b.day - a.day between 0 and 1], ambiguous: skip`,
	`where: [a.k = b.k, a.day > 4], agree: a.n = b.n`,
	`where: [a.k = b.k, sum(a.n) = b.n, abs(a.day - b.day) <= 5], shape: many-to-one`,
	`where: [abs(sum(a.n) - sum(b.n)) <= 1, a.day <> b.day, sum(b.n) > 0], shape: many-to-many, group_by: [a.k, b.day]`,
	`where: [a.k = b.k, sum(b.n) = a.n, b.day > 1], shape: one-to-many, subset: 3`,
	`where: [abs(a.day - b.day) <= 1, b.n - sum(a.n) between 0 and 1], shape: many-to-one, subset: 2, ambiguous: skip`,
	`where: plus.day <= minus.day, offset: b`,
	`where: [a.n = b.n, a.day >= b.day], suggest: true`,
}

func randomResult(t *testing.T, random *rand.Rand, rows int) string {
	dir, text := t.TempDir(), sides
	for _, i := range append(random.Perm(len(passes) - 1)[:4], len(passes)-1) { // the last only suggests
		text += fmt.Sprintf("  - {name: p%d, %s}\n", i, passes[i])
	}
	files := map[string]string{"plan.yaml": text}
	for _, name := range []string{"a.csv", "b.csv"} {
		files[name] = "id,k,n,day,cur\n"
		for range rows {
			files[name] += fmt.Sprintf("%d,k%d,%d,%d,%s\n", random.IntN(4*rows), random.IntN(5), random.IntN(12)-3, random.IntN(10), []string{"X", "X", "X", "Y"}[random.IntN(4)])
		}
	}
	for name, content := range files {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	p, err := plan.Load(filepath.Join(dir, "plan.yaml"), plan.Args{})
	check(t, err)
	_, err = engine.Run(t.Context(), p, engine.Options{Out: filepath.Join(dir, "r"), Matched: true})
	check(t, err)
	return filepath.Join(dir, "r")
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// TestStoriesAgreeWithTheRun works out each record's story afresh, and holds it to what the engine did.
func TestStoriesAgreeWithTheRun(t *testing.T) {
	const rows = 16
	seen := map[Status]bool{}
	for seed := range uint64(3) {
		random := rand.New(rand.NewPCG(seed, 1))
		dir := randomResult(t, random, rows)
		tell := func(cramped bool, records ...string) *Story {
			s, err := Tell(t.Context(), dir, records, Options{replay.Options{Workers: 1, Cramped: cramped}, 3})
			check(t, err)
			if problem := contradiction(s, dir); problem != "" {
				var text strings.Builder
				check(t, s.WriteText(&text))
				t.Fatalf("seed %d: %s\n%s", seed, problem, text.String())
			}
			for _, p := range s.Passes {
				seen[p.Status] = true
			}
			return s
		}
		for i := range 2 * rows {
			name := fmt.Sprintf("%c:%d", "ab"[i%2], 2+i/2)
			s := tell(false, name)
			if first, _, _ := strings.Cut(s.Records[0].Outcome.Counterpart, " "); first != "" {
				answer := tell(false, name, s.Records[0].Outcome.other+":"+first).Answer
				if strings.Contains(answer, "did match") != (s.Records[0].Outcome.State == matched) {
					t.Fatalf("seed %d: %s", seed, answer)
				}
			}
			if i%8 == 0 {
				roomy, _ := json.Marshal(s)
				if cramped, _ := json.Marshal(tell(true, name)); string(roomy) != string(cramped) {
					t.Fatalf("seed %d: memory changes the story:\n%s\n%s", seed, roomy, cramped)
				}
			}
		}
	}
	for _, status := range []Status{Matched, Disagreed, AlreadyUsed, FilteredOut, NoFit, Taken, Ambiguous, Suggested, NotApplicable} {
		if !seen[status] {
			t.Errorf("no story had the status %s", status)
		}
	}
}

func contradiction(s *Story, dir string) string {
	r := s.Records[0]
	o := r.Outcome
	var fields []string
	for _, f := range r.Fields {
		fields = append(fields, strings.TrimSuffix(text(f.Value), "null"))
	}
	if want := fieldsInResult(dir, r); want != nil && !slices.Equal(fields, want) {
		return fmt.Sprintf("the run's fields are %q", want)
	}
	if o.State == dropped && !slices.ContainsFunc(r.Cleaning, func(step Step) bool { return step.Rule == o.Rule }) {
		return "no step drops it"
	}
	for _, p := range s.Passes {
		checks, blamed := p.Conditions, strings.HasPrefix(o.Detail, "pass "+p.Name+":")
		if len(p.Candidates) > 0 {
			checks = p.Candidates[0].Conditions
		}
		switch fits := len(failed(checks)) == 0; {
		case (p.Status == Matched) != (o.Pass == p.Name):
			return "the wrong pass matched it"
		case p.Status == CutShort || strings.HasSuffix(p.Says, "but "):
			return "nothing explains " + p.Name
		case !fits && slices.Contains([]Status{Matched, Disagreed, Taken, Suggested}, p.Status), fits && checks != nil && p.Status == NoFit:
			return "the conditions belie the status of " + p.Name
		case blamed && o.Reason == "ambiguous" && !fits && len(s.Records) == 1:
			return "nothing fits in " + p.Name
		case blamed && o.Reason == "counterpart_taken" && p.Name <= "p2" && p.Status == NoFit:
			return "the taken counterpart does not fit in " + p.Name
		}
	}
	return ""
}

func fieldsInResult(dir string, r *Record) (fields []string) {
	for file, at := range map[string][2]int{"matched-": {2, 3}, "breaks-": {0, 4}} {
		rows := result.OpenListed(dir, file+r.Side+".csv", 4)
		for ; rows.Cells != nil; rows.Next() {
			if lists(rows.Cells[at[0]], r.Name) {
				fields = slices.Clone(rows.Cells[at[1]:])
			}
		}
		_ = rows.Close()
	}
	return fields
}
