package plan

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

// loadAndRemove loads the plan in freeze.txtar, and then takes its files away.
func loadAndRemove(t *testing.T) *Plan {
	archive, err := txtar.ParseFile("testdata/freeze.txtar")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	if err := txtar.Write(archive, dir); err != nil {
		t.Fatal(err)
	}
	set := map[string]string{"province": "js", "token": "hunter2", "url": "https://bank.example/a.csv?sig=hunter2"}
	p, err := Load(filepath.Join(dir, "daily.yaml"), Args{Date: "2026-12-24", Set: set})
	if err != nil {
		t.Fatal(err)
	}
	if err := os.RemoveAll(dir); err != nil {
		t.Fatal(err)
	}
	return p
}

func freeze(t *testing.T, p *Plan) string {
	var b strings.Builder
	if err := p.Freeze(&b); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func describeForReplay(p *Plan) string {
	var b strings.Builder
	fmt.Fprintln(&b, p.Name, p.Digest, p.Args.Date, p.Tables, p.TableBytes, p.Keeping.Partition)
	for _, s := range p.Sides {
		fmt.Fprintln(&b, s.Fields)
		describeCleaning(&b, s)
	}
	describePasses(&b, p)
	describeKeeping(&b, p)
	for _, table := range p.made.tablesRead {
		for row := range table.Len() {
			for field := range table.Types {
				fmt.Fprintln(&b, table.Place(row), table.Value(field, row))
			}
		}
	}
	return b.String()
}

// Books hold files such as frozen-1.golden, so it is never rewritten: a new format gets a new one.
func TestAFrozenPlanThawsAsItWas(t *testing.T) {
	golden, err := os.ReadFile("testdata/frozen-1.golden")
	if err != nil {
		t.Fatal(err)
	}
	p := loadAndRemove(t)
	if got := freeze(t, p); got != string(golden) || strings.Contains(got, "hunter2") {
		t.Errorf("froze as:\n%s", got)
	}
	thawed, err := Thaw(bytes.NewReader(golden))
	if err != nil {
		t.Fatal(err)
	}
	if got, want := describeForReplay(thawed), describeForReplay(p); got != want || !strings.Contains(got, "due on 2026-12-27") {
		t.Errorf("thawed as:\n%swant:\n%s", got, want)
	}
	if _, err := thawed.Args.Resolver.Path("testdata", false); err == nil || thawed.WriteBack != nil {
		t.Error("a thawed plan can reach out")
	}
	if again := freeze(t, thawed); again != string(golden) {
		t.Errorf("froze again as:\n%s", again)
	}
}

func TestEveryCaseThaws(t *testing.T) {
	for _, path := range caseFiles(t) {
		archive, cases := readCases(t, path)
		for i, c := range cases {
			p, err := Parse("plan.yaml", []byte(c.plan), c.args)
			if err != nil || c.args.Partial {
				continue
			}
			thawed, err := Thaw(strings.NewReader(freeze(t, p)))
			if err != nil || describeForReplay(thawed) != describeForReplay(p) {
				t.Errorf("%s: %s changed in thawing: %v", path, archive.Files[i].Name, err)
			}
		}
	}
}

func TestThawRefusesDamage(t *testing.T) {
	whole := freeze(t, loadAndRemove(t))
	broken := []string{whole + "1\n", strings.Replace(whole, "\t30\t", "\tx\t", 1), strings.Replace(whole, "\t30\t", "\t", 1), "sides:\n"}
	for cut := len(whole) - 1; cut >= 0; cut -= 7 {
		broken = append(broken, whole[:cut])
	}
	for _, text := range broken {
		if _, err := Thaw(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), "the plan that the books kept cannot be read") {
			t.Fatalf("got %v for:\n%s", err, text)
		}
	}
	if _, err := Thaw(strings.NewReader(strings.Replace(whole, "plan 1", "plan 2", 1))); err == nil || !strings.Contains(err.Error(), "newer version") {
		t.Errorf("a later format gave %v", err)
	}
}

func TestOnlyCredentialsAreMasked(t *testing.T) {
	text := strings.Replace(opening, "r.csv", "https://h.example/r.csv?token={token}", 1) + "    clean: drop when ref = :shop\n"
	// The shop is part of the token only by chance.
	p, err := Parse("plan.yaml", []byte(text), Args{Set: map[string]string{"token": "z9z9", "shop": "z9"}})
	if err != nil {
		t.Fatal(err)
	}
	thawed, err := Thaw(strings.NewReader(freeze(t, p)))
	if err != nil {
		t.Fatal(err)
	}
	if set := thawed.Args.Set; !slices.Equal([]string{set["token"], set["shop"]}, []string{"***", "z9"}) {
		t.Errorf("kept %v", set)
	}
	if p, err = Parse("plan.yaml", []byte(strings.Replace(text, ":shop", ":token", 1)), p.Args); err != nil {
		t.Fatal(err)
	}
	if err := p.Freeze(new(bytes.Buffer)); err == nil || !strings.Contains(err.Error(), "keep no credentials") {
		t.Errorf("a token that a rule reads gave %v", err)
	}
}
