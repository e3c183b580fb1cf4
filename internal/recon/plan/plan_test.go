package plan

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
)

var update = flag.Bool("update", false, "rewrite what the cases in testdata expect")

// A case is a plan, a line of four equals signs, and what loading it gives. Its
// file's opening text, past the comments, comes before each of its plans.
// The case's name may end in --date, --set, --partition and --partial.
const divider = "====\n"

type testCase struct {
	plan string
	args Args
}

func readCases(t testing.TB, path string) (*txtar.Archive, []testCase) {
	archive, err := txtar.ParseFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var opening string
	for line := range strings.Lines(string(archive.Comment)) {
		if !strings.HasPrefix(line, "#") && line != "\n" {
			opening += line
		}
	}
	var cases []testCase
	for _, file := range archive.Files {
		plan, _, _ := strings.Cut(string(file.Data), divider)
		c := testCase{plan: opening + plan, args: Args{Set: map[string]string{}}}
		for _, option := range strings.Split(file.Name, " --")[1:] {
			switch name, value, _ := strings.Cut(option, " "); name {
			case "date":
				c.args.Date = value
			case "set":
				name, value, _ = strings.Cut(value, "=")
				c.args.Set[name] = value
			case "partition":
				c.args.Partition = value
			case "partial":
				c.args.Partial = true
			}
		}
		cases = append(cases, c)
	}
	return archive, cases
}

func caseFiles(t testing.TB) []string {
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	return paths
}

func TestCases(t *testing.T) {
	for _, path := range caseFiles(t) {
		archive, cases := readCases(t, path)
		topic := strings.TrimSuffix(filepath.Base(path), ".txt")
		for i, c := range cases {
			t.Run(topic+"/"+archive.Files[i].Name, func(t *testing.T) {
				plan, want, _ := strings.Cut(string(archive.Files[i].Data), divider)
				got := outcome(c.plan, c.args, topic) + "\n"
				if *update {
					archive.Files[i].Data = []byte(plan + divider + got)
				} else if got != want {
					t.Errorf("got:\n%swant:\n%s", got, want)
				}
				// Neither Windows' line ends nor its byte-order mark move anything.
				if windows := outcome("\ufeff"+strings.ReplaceAll(c.plan, "\n", "\r\n"), c.args, topic) + "\n"; windows != got {
					t.Errorf("with CRLF and a BOM:\n%swithout:\n%s", windows, got)
				}
			})
		}
		if *update {
			if err := os.WriteFile(path, txtar.Format(archive), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
}

// outcome describes the part of a plan that a topic is about, or its errors,
// each with the text that it points at.
func outcome(text string, args Args, topic string) string {
	var b strings.Builder
	p, err := Parse("plan.yaml", []byte(text), args)
	list, _ := errors.AsType[fault.List](err)
	for i, faults := range []fault.List{list, p.Warnings} {
		for _, e := range faults {
			fmt.Fprintf(&b, "%s %v\n", [...]string{"error", "warning"}[i], e)
			if lines := strings.Split(strings.TrimPrefix(text, "\ufeff"), "\n"); e.Line > 0 {
				rest := []rune(strings.TrimSuffix(lines[e.Line-1], "\r"))[e.Column-1:]
				fmt.Fprintf(&b, "  at ‹%s›\n", string(rest[:min(len(rest), 16)]))
			}
		}
	}
	switch {
	case err != nil:
	case topic == "cleaning" || topic == "money":
		describeCleaning(&b, p.Sides[Right])
	case topic == "matching" || topic == "groups" || topic == "references":
		describePasses(&b, p)
	case topic == "books":
		describeKeeping(&b, p)
	case topic == "files":
		describeSources(&b, p.Sides[Right])
	default:
		fmt.Fprintf(&b, "plan %s\n", p.Name)
		for _, s := range p.Sides {
			describeSources(&b, s)
			describeCleaning(&b, s)
		}
		describePasses(&b, p)
	}
	return b.String()
}

func describeSources(b *strings.Builder, s *Side) {
	for _, source := range s.Sources {
		fmt.Fprintf(b, "%s reads %s", s.Name, source.Path)
		if source.Pattern != source.Path {
			fmt.Fprintf(b, " or the glob %s", source.Pattern)
		}
		if o := source.Options; o != (format.Options{OfferRejects: o.OfferRejects}) {
			fmt.Fprintf(b, " with separator %q, encoding %q, decimal %q, order %q, pad %v", o.Separator, o.Encoding, o.DecimalMark, o.DateOrder, o.PadShortRows)
		}
		b.WriteString("\n")
		for _, f := range source.Fields {
			fmt.Fprintln(b, strings.TrimRight(fmt.Sprintf("  slot %d: %s %s from %q %s", f.Slot, f.Name, f.Type, f.Column, f.Layout), " "))
		}
	}
	if s.MaxRejects > 0 {
		fmt.Fprintf(b, "%s rejects up to %d\n", s.Name, s.MaxRejects)
	}
}

func describeCleaning(b *strings.Builder, s *Side) {
	describeRules(b, s, s.Rules, "")
	for _, f := range s.Fields {
		if f.Type != f.Read {
			fmt.Fprintf(b, "field %s: %s to %s\n", f.Name, f.Read, f.Type)
		}
	}
	if s.Amount != nil {
		fmt.Fprintf(b, "amount %s\n", typed(s.Amount))
	}
	if s.Currency != nil {
		fmt.Fprintf(b, "currency %s\n", s.Currency)
	}
}

func describeRules(b *strings.Builder, s *Side, rules []*Rule, indent string) {
	names := func(slots []int) (names []string) {
		for _, slot := range slots {
			names = append(names, s.Fields[slot].Name)
		}
		return names
	}
	for _, r := range rules {
		b.WriteString(indent + [...]string{"set", "drop", "keep", "gate", "sum", "dedupe", "optional"}[r.Kind])
		switch r.Kind {
		case Set:
			fmt.Fprintf(b, " %s = %s", s.Fields[r.Slot].Name, typed(r.Value))
		case Sum:
			fmt.Fprintf(b, " %v by %v, required %v", names(r.Summed), r.By, names(r.Required))
		case Dedupe:
			fmt.Fprintf(b, " by %v", r.By)
		}
		if r.When != nil {
			fmt.Fprintf(b, " when %s", r.When)
		}
		if r.Amount != nil {
			fmt.Fprintf(b, ", amount %s", typed(r.Amount))
		}
		if r.Currency != nil {
			fmt.Fprintf(b, ", currency %s", r.Currency)
		}
		b.WriteString("\n")
		describeRules(b, s, r.Then, indent+"  ")
	}
}

func typed(e *expr.Expr) string { return fmt.Sprintf("%s «%s»", e, e.Type) }

func describePasses(b *strings.Builder, p *Plan) {
	for _, pass := range p.Passes {
		fmt.Fprintf(b, "%q", pass.Name)
		if pass.SkipAmbiguous || pass.MaxCandidates != defaultMaxCandidates {
			fmt.Fprintf(b, " skip %v, candidates %d", pass.SkipAmbiguous, pass.MaxCandidates)
		}
		if s := pass.Subset; s != nil && s.Weight != nil {
			fmt.Fprintf(b, " up to %d that weigh %s, from %s", s.Most, s.Weight, s.Base.Big())
		}
		if pass.Opposite {
			b.WriteString(" opposite")
		}
		b.WriteString("\n")
		for i, conditions := range [][]*Condition{pass.Where, pass.Agree} {
			for _, c := range conditions {
				fmt.Fprintf(b, "  %s %s\n    %s; shows %v\n", [...]string{"where", "agree"}[i], c.Text, describeCondition(c), c.Shown)
			}
		}
	}
	for _, key := range p.Keys {
		b.WriteString("key")
		for _, c := range key {
			fmt.Fprintf(b, " [%s]", c.Text)
		}
		b.WriteString("\n")
	}
}

func describeCondition(c *Condition) string {
	switch c.Kind {
	case Equality:
		sign := "="
		if c.NullsEqual {
			sign = "≡"
		}
		return fmt.Sprintf("%s %s %s", c.Operands[Left], sign, typed(c.Operands[Right]))
	case Tolerance:
		return fmt.Sprintf("%s minus %s in %s…%s", c.Operands[Left], typed(c.Operands[Right]), c.Low.Big(), c.High.Big())
	case Percentage:
		return fmt.Sprintf("%s within %s of %s, plus %s units", c.Operands[Left], c.Rate.FloatString(4), typed(c.Operands[Right]), c.Floor.FloatString(2))
	case Contains:
		return fmt.Sprintf("%s is in %s", c.Operands[1-c.Side], c.Operands[c.Side])
	case Similar:
		return fmt.Sprintf("%s scores %d with %s", c.Operands[Left], c.Least, c.Operands[Right])
	case Filter:
		return fmt.Sprintf("filter on side %d", c.Side)
	}
	return "general"
}
