package plan

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"lukechampine.com/blake3"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
)

// opening ends inside the right side.
const opening = `match: {where: l.ref = r.ref}
sides:
  l: {from: l.csv, fields: {ref: text}}
  r:
    from: r.csv
    amount: n
    fields:
      ref: text
      n: integer
`

const twoSides = "sides:\n  l: &s {from: a.csv, fields: {ref: text}}\n  r: *s\n"

// numbered repeats a line, with its number for each %[1]d.
func numbered(n int, line string) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, line, i)
	}
	return b.String()
}

func TestLoad(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "month.end.yaml")
	if _, err := Load(path, Args{}); !errors.Is(err, fs.ErrNotExist) || !strings.HasPrefix(err.Error(), path+": ") {
		t.Errorf("a missing plan gave %v", err)
	}
	text, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes([]byte(opening))
	if err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, text, 0o644); err != nil {
		t.Fatal(err)
	}
	p, err := Load(path, Args{})
	if err != nil {
		t.Fatal(err)
	}
	digest := blake3.Sum256(text)
	if p.Name != "month.end" || p.File != path || p.Digest != hex.EncodeToString(digest[:]) || p.Sides[Right].Sources[0].Dir != dir {
		t.Errorf("got %+v, reading from %s", p, p.Sides[Right].Sources[0].Dir)
	}
}

func TestAValueIsNotAGlob(t *testing.T) {
	const value = `a*[1]?\`
	p, err := Parse("plan.yaml", []byte(strings.Replace(opening, "r.csv", "x{shop}-*.csv", 1)), Args{Set: map[string]string{"shop": value}})
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]bool{"x" + value + "-7.csv": true, `xab1c\-7.csv`: false} {
		if got, err := filepath.Match(p.Sides[Right].Sources[0].Pattern, name); got != want || err != nil {
			t.Errorf("%s matches: %v, %v", name, got, err)
		}
	}
}

// Each of these takes minutes if any step is quadratic.
func TestLargePlans(t *testing.T) {
	bomb := "a: &a0 [x, x]\n"
	for i := range 80 {
		bomb += fmt.Sprintf("a%d: &a%d [*a%[1]d, *a%[1]d]\n", i, i+1)
	}
	for _, c := range []struct{ name, plan, want string }{
		{"rules", opening + "    clean:\n" + numbered(50_000, "      - set x = 'v%[1]d' when ref = 'S%[1]d'\n"), ""},
		{"rules on one line", opening + "    clean: [" + numbered(20_000, `"drop when ref = '店%d'", `) + "]", ""},
		{"conditions in one rule", twoSides + "match:\n  where: " + numbered(20_000, "l.ref <> '%d' and ") + "l.ref = r.ref", ""},
		{"errors", opening + numbered(2000, "      f%d: text\n") + "    clean:\n" + numbered(20_000, "      - drop when g%d = 1\n"), "19000 more errors are not shown"},
		{"split rules", opening + "    clean:\n" + numbered(300, "      - set x = '%d: b: c'\n"), "YAML splits the rule"},
		{"cut rules", opening + "    clean:\n" + numbered(20_000, "      - set x = 'a #%d'\n"), "19000 more errors"},
		{"open brackets", opening + "    clean: [" + numbered(20_000, "drop when (%d, ") + "]", "19000 more errors"},
		{"fields", opening + numbered(maxFields, "      f%d: text\n"), "r has more than 10000 fields"},
		{"sums", opening + "    clean:\n" + numbered(maxSums+1, "      - sum n by ref # %d\n"), "more than 1000 sum rules"},
		{"passes", twoSides + "match:\n" + numbered(maxPasses+1, "  - where: l.ref = '%d'\n"), "match has more than 1000 entries"},
		{"conditions", twoSides + "match:\n  where: " + strings.Repeat("true and ", maxConditions) + "true", "more than 100000 conditions"},
		{"bytes", strings.Repeat("#", maxBytes+1), "larger than 16 MiB"},
		{"values", "a: [" + strings.Repeat("1,", maxValues) + "]", "more than 1000000 values"},
		{"aliases", bomb, "counting each use of an alias"},
		{"nesting", "a: " + strings.Repeat("[", 300) + strings.Repeat("]", 300), "nested more than 200"},
		{"endless nesting", "a: " + strings.Repeat("[", 50_000), "nested more than 200"},
		{"another encoding", "name: \xb5\xea\n", "plan.yaml:1:7: the plan is not UTF-8"},
		{"a control character", "name: a\n# \x00", "plan.yaml:2:3: the plan holds the invisible character U+0000"},
	} {
		t.Run(c.name, func(t *testing.T) {
			start := time.Now()
			_, err := Parse("plan.yaml", []byte(c.plan), Args{})
			if got := fmt.Sprint(err); (err == nil) != (c.want == "") || !strings.Contains(got, c.want) {
				t.Errorf("got %.500s, want %q", got, c.want)
			}
			if took := time.Since(start); took > 30*time.Second {
				t.Errorf("took %v", took)
			}
		})
	}
}

func FuzzParse(f *testing.F) {
	for _, path := range caseFiles(f) {
		_, cases := readCases(f, path)
		for _, c := range cases {
			f.Add(c.plan)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		p, err := Parse("plan.yaml", []byte(text), Args{Date: "2026-11-30", Set: map[string]string{"t": "1"}})
		if err == nil {
			checkWhole(t, p)
			return
		}
		list, ok := errors.AsType[fault.List](err)
		if !ok || len(list) == 0 || p == nil || p.Passes != nil {
			t.Fatalf("got %v with %+v", err, p)
		}
		for _, e := range list {
			if e.Problem == "" || e.Line > int64(len(text)+1) || e.Column > len(text)+1 || !utf8.ValidString(e.Error()) || strings.Contains(e.Error(), "\n") {
				t.Fatalf("malformed error %q", e)
			}
		}
	})
}

// checkWhole asserts what the engine relies on in a plan that loaded.
func checkWhole(t *testing.T, p *Plan) {
	var checkRules func(s *Side, rules []*Rule)
	checkRules = func(s *Side, rules []*Rule) {
		for _, r := range rules {
			whole := r.When != nil
			switch r.Kind {
			case Set:
				whole = r.Value != nil && r.Slot < len(s.Fields)
			case Sum, Dedupe:
				whole = len(r.By) > 0
			}
			if !whole {
				t.Fatalf("the rule %q is incomplete", r.Text)
			}
			checkRules(s, r.Then)
		}
	}
	for _, s := range p.Sides {
		if s.Name == "" || len(s.Sources) == 0 || len(s.Sources[0].Fields) == 0 || (s.Amount == nil) != (s.AmountAt.Text == "") {
			t.Fatalf("the side %+v is incomplete", s)
		}
		for _, f := range s.Fields {
			if f.Type.Kind == column.None {
				t.Fatalf("the field %s has no type", f.Name)
			}
		}
		checkRules(s, s.Rules)
	}
	if len(p.Passes) == 0 {
		t.Fatal("no passes")
	}
	for _, pass := range p.Passes {
		if len(pass.Where) == 0 {
			t.Fatalf("the pass %q has no conditions", pass.Name)
		}
	}
}

func TestTheManualsPlansLoad(t *testing.T) {
	for name, set := range map[string]map[string]string{"plans.md": nil, "rules.md": {"province": "js", "bank": "icbc"}} {
		page, err := os.ReadFile("../../../docs/" + name)
		if err != nil {
			t.Fatal(err)
		}
		_, text, _ := strings.Cut(string(page), "```yaml")
		text, _, _ = strings.Cut(text, "```")
		if p, err := Parse("plan.yaml", []byte(text), Args{Date: "2026-11-30", Set: set}); err != nil || p.Warnings != nil {
			t.Errorf("%s has errors: %v; warnings: %v", name, err, p.Warnings)
		}
	}
}
