package diff

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/recon/engine"
	"github.com/tieout/tieout/internal/recon/plan"
)

var rules = []string{"set n = n", "set n = n", "drop when day = 3", "sum n by k, day", "set n = n + 1 when day = 2", "set n = -n", "optional when day = 1"}

var passes = []string{
	`where: [a.k = b.k, a.n = b.n]`,
	`where: [a.k = b.k, a.n = -b.n]`,
	`where: [a.day = b.day, abs(a.n - b.n) <= 1]`,
	`where: [a.k = b.k, abs(sum(a.n) - b.n) <= 9], shape: many-to-one`,
	`where: [a.k = b.k, abs(sum(a.n) - b.n) <= 9, a.day > 0], shape: many-to-one`,
	`where: plus.day = minus.day, offset: b`,
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func table(t *testing.T, text string) [][]string {
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	check(t, err)
	return rows[1:]
}

// known is a result's matches, each spelled as a half of a change is, from the rows that --matched lists.
func known(t *testing.T, dir string) (matches []string) {
	read := func(name string) [][]string {
		text, err := os.ReadFile(filepath.Join(dir, name))
		check(t, err)
		return table(t, string(text))
	}
	rows := read("matches.csv")
	worths := make([][4]string, len(rows))
	for side, name := range []string{"matched-a.csv", "matched-b.csv"} {
		for _, r := range read(name) {
			number, _ := strconv.Atoi(r[0])
			w := worths[number-1][2*side:]
			sum, _ := strconv.Atoi(w[0])
			n, _ := strconv.Atoi(r[4])
			w[0], w[1] = strconv.Itoa(sum+n), r[6]
		}
	}
	for i, r := range rows {
		matches = append(matches, strings.Join(slices.Concat(r[:3], worths[i][:], r[3:]), ","))
	}
	return matches
}

// TestChangesLeadFromOldToNew edits a plan at random. Applied to the old matches, the changes must give the
// new; and whatever is still there to work amounts out from, none that is given may be wrong.
func TestChangesLeadFromOldToNew(t *testing.T) {
	seen := map[string]bool{}
	for seed := range uint64(6) {
		random, dir := rand.New(rand.NewPCG(seed, 2)), t.TempDir()
		write := func(name, text string) { check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600)) }
		for _, name := range []string{"a.csv", "b.csv"} {
			text := "k,n,day,cur\n"
			for range 150 {
				k := random.IntN(40)
				text += fmt.Sprintf("%d,%d,%d,%c\n", k, random.IntN(12)-4, random.IntN(4), "XY"[k%2])
			}
			write(name, text)
		}
		var truth [2][]string
		for version, name := range []string{"old", "new"} {
			text := "sides:\n"
			for _, side := range []string{"a", "b"} {
				text += fmt.Sprintf("  %s: {from: %[1]s.csv, fields: {k: text, n: integer, day: integer, cur: text}, amount: n, currency: cur, clean: [%q]}\n",
					side, rules[random.IntN(len(rules))*random.IntN(2)])
			}
			text += "match:\n"
			for _, i := range random.Perm(len(passes))[:3] {
				text += fmt.Sprintf("  - {name: p%d, %s}\n", i, passes[i])
			}
			write(name+".yaml", text)
			p, err := plan.Load(filepath.Join(dir, name+".yaml"), plan.Args{})
			check(t, err)
			for _, out := range []string{name, name + "-matched"} {
				_, err = engine.Run(t.Context(), p, engine.Options{Out: filepath.Join(dir, out), Matched: out != name})
				check(t, err)
			}
			truth[version] = known(t, filepath.Join(dir, name+"-matched"))
		}
		list := func(suffix string, memory int64) [][]string {
			var out strings.Builder
			_, err := Compare(t.Context(), filepath.Join(dir, "old"+suffix), filepath.Join(dir, "new"+suffix), Options{MatchesCSV: &out, Memory: memory})
			check(t, err)
			return table(t, out.String())
		}
		changes := list("", 0)
		rest := [2][]string{slices.Clone(truth[0]), slices.Clone(truth[1])}
		for _, c := range changes {
			seen[c[0]] = true
			for version := range rest {
				half := c[1+8*version:][:8]
				if at := slices.Index(rest[version], strings.Join(half, ",")); at >= 0 {
					rest[version] = slices.Delete(rest[version], at, at+1)
				} else if half[0] != "" {
					t.Fatalf("seed %d: no result has the match in %q", seed, c)
				}
			}
		}
		if !slices.EqualFunc(rest[0], rest[1], func(a, b string) bool { return slices.Equal(strings.Split(a, ",")[:3], strings.Split(b, ",")[:3]) }) {
			t.Fatalf("seed %d: some change is not listed:\n%q\n%q", seed, rest[0], rest[1])
		}
		same := func(when string, other [][]string, mayLack bool) {
			if len(other) != len(changes) {
				t.Fatalf("seed %d, %s: %d changes, not %d", seed, when, len(other), len(changes))
			}
			for i := range other {
				if !slices.EqualFunc(other[i], changes[i], func(got, want string) bool { return got == want || mayLack && got == "" }) {
					t.Errorf("seed %d, %s: got %q, want %q", seed, when, other[i], changes[i])
					return
				}
			}
		}
		same("with little memory", list("", 16<<10), false)
		for _, name := range []string{"old.yaml", "new.yaml"} {
			check(t, os.Remove(filepath.Join(dir, name)))
			same("without "+name, list("", 0), true)
		}
		same("with --matched and no plans", list("-matched", 0), false)
	}
	if len(seen) != len(kinds) {
		t.Errorf("only these kinds of change came up: %v", seen)
	}
}
