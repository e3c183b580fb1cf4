package reader

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"golang.org/x/text/encoding/simplifiedchinese"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/builtin"
	"github.com/tieout/tieout/internal/format/delimited"
	"github.com/tieout/tieout/internal/format/formattest"
)

var update = flag.Bool("update", false, "rewrite the expected output in testdata")

// A case is a line of fields and settings, a file, a line of four equals signs, and what is read.
// A built-in format's fields are its own. The files are invented, in the layouts of the real ones.
type testCase struct {
	name, file, content string
	fields              []format.Field
	options             format.Options
}

const divider = "====\n"

var escapes = strings.NewReplacer("<TAB>", "\t", "<no LF>\n", "", "<SOH>", "\x01", "<E9>", "\xe9")

func parseCase(name, text string) testCase {
	first, content, _ := strings.Cut(text, "\n")
	spec, settings, _ := strings.Cut(first, "with ")
	c := testCase{name: name, file: "in", content: escapes.Replace(content), fields: formattest.Fields(spec), options: formattest.Options(settings)}
	f := builtin.Named(c.options.Format)
	if f != nil {
		c.fields = append(f.Fields()[1:], c.fields...)
		for i := range c.fields {
			if c.fields[i].Slot = i; c.fields[i].Type.Kind == column.Decimal {
				c.fields[i].Type = column.Type{Kind: column.Text}
			}
		}
	}
	if c.options.Encoding == "gb18030" || f != nil && f.Encoding == "gb18030" && c.options.Encoding == "" {
		c.content = gbk(c.content)
	}
	return c
}

func gbk(text string) string {
	encoded, _ := simplifiedchinese.GB18030.NewEncoder().String(text)
	return encoded
}

func (c testCase) read(t testing.TB) (lines []string, stats format.Stats, err error) {
	table, err := Open(formattest.Input(t, c.file, c.content, c.fields, c.options), delimited.Tuning{})
	if err != nil {
		return nil, stats, err
	}
	return formattest.Drain(table)
}

func (c testCase) outcome(t testing.TB) string {
	lines, stats, err := c.read(t)
	for _, s := range stats.Statements {
		lines = append(lines, fmt.Sprintf("%d: balance %s %s %s: %s (%s) + %s in %d = %s (%s)",
			s.Line, s.Account, s.Currency, s.Statement, s.Opening, s.OpeningDate, s.Movements, s.Records, s.Closing, s.ClosingDate))
	}
	for _, warning := range stats.Warnings {
		lines = append(lines, "warning "+warning)
	}
	if err != nil {
		lines = append(lines, "error "+err.Error())
	}
	var b strings.Builder
	for _, line := range lines {
		b.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return b.String()
}

func allCases(t testing.TB) (all []testCase) {
	paths, _ := filepath.Glob("testdata/*.txt")
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, f := range archive.Files {
			input, _, _ := strings.Cut(string(f.Data), divider)
			all = append(all, parseCase(f.Name, input))
		}
	}
	return all
}

func caseNamed(t testing.TB, name string) testCase {
	all := allCases(t)
	return all[slices.IndexFunc(all, func(c testCase) bool { return c.name == name })]
}

func TestCases(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txt")
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for i, f := range archive.Files {
			t.Run(f.Name, func(t *testing.T) {
				input, want, _ := strings.Cut(string(f.Data), divider)
				c := parseCase(f.Name, input)
				got := c.outcome(t)
				if archive.Files[i].Data = []byte(input + divider + got + "\n"); got+"\n" != want && !*update {
					t.Errorf("got\n%swant\n%s", got, want)
				}
				windows, packed := c, c
				windows.content, packed.content = strings.ReplaceAll(c.content, "\n", "\r\n"), gzipped(c.content)
				if again := windows.outcome(t); again != got {
					t.Errorf("with CRLF it gives\n%s", again)
				}
				if again := packed.outcome(t); again != got {
					t.Errorf("in gzip it gives\n%s", again)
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

func gzipped(content string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	fmt.Fprint(w, content)
	_ = w.Close()
	return b.String()
}

// zipped takes names and contents in turn.
func zipped(t testing.TB, members ...string) string {
	var b bytes.Buffer
	z := zip.NewWriter(&b)
	for member := range slices.Chunk(members, 2) {
		w, err := z.Create(member[0])
		if err != nil {
			t.Fatal(err)
		}
		fmt.Fprint(w, member[1])
	}
	if err := z.Close(); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

// FuzzText alters each case's file. No reader may panic, or give a record twice.
func FuzzText(f *testing.F) {
	cases := append(allCases(f), unionPayCase())
	for i, c := range cases {
		f.Add(uint8(i), c.content)
	}
	f.Fuzz(func(t *testing.T, i uint8, content string) {
		c := cases[int(i)%len(cases)]
		c.content = content
		checkNumbers(t, c)
	})
}

func checkNumbers(t *testing.T, c testCase) {
	lines, _, _ := c.read(t)
	seen := map[string]bool{}
	for _, line := range lines {
		number, _, _ := strings.Cut(line, ": ")
		if seen[number] && !strings.HasPrefix(line, "bad ") {
			t.Errorf("two records are numbered %s", number)
		}
		seen[number] = true
	}
}
