package expr

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

var update = flag.Bool("update", false, "rewrite the expected results in testdata")

// caseFile is a file in testdata: a table, a blank line, then expressions, each
// above its indented results. Lines that start with # are comments.
type caseFile struct {
	path, head string
	table      *table
	lines      []string
}

func caseFiles(t testing.TB) []caseFile {
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	var files []caseFile
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		head, body, _ := strings.Cut(string(data), "\n\n")
		files = append(files, caseFile{path, head, readTable(t, head), strings.Split(strings.TrimRight(body, "\n"), "\n")})
	}
	return files
}

func isExpression(line string) bool { return line != "" && line[0] != '#' && line[0] != ' ' }

func TestCases(t *testing.T) {
	for _, file := range caseFiles(t) {
		t.Run(filepath.Base(file.path), func(t *testing.T) {
			var ev Evaluator
			var lines []string
			for i, line := range file.lines {
				if !strings.HasPrefix(line, " ") {
					lines = append(lines, line)
				}
				if !isExpression(line) {
					continue
				}
				want := file.lines[i+1:]
				if end := slices.IndexFunc(want, func(s string) bool { return !strings.HasPrefix(s, " ") }); end >= 0 {
					want = want[:end]
				}
				got := report(t, &ev, file.table, line)
				if lines = append(lines, got...); !*update && !slices.Equal(got, want) {
					t.Errorf("%s\ngot:\n%s\nwant:\n%s", line, strings.Join(got, "\n"), strings.Join(want, "\n"))
				}
			}
			if *update {
				if err := os.WriteFile(file.path, []byte(file.head+"\n\n"+strings.Join(lines, "\n")+"\n"), 0o644); err != nil {
					t.Fatal(err)
				}
			}
		})
	}
}

func report(t *testing.T, ev *Evaluator, tab *table, src string) (lines []string) {
	e, errs := tab.compile(src)
	for _, err := range errs {
		lines = append(lines, fmt.Sprintf("    error at %d: %v", utf8.RuneCountInString(src[:err.Offset])+1, err))
	}
	if errs != nil {
		return lines
	}
	crossCheck(t, ev, tab, e)
	cells := outcomes(ev, e, tab.input(), tab.rows())
	if e.Op == Const {
		cells = cells[:1]
	}
	lines = append(lines, fmt.Sprintf("    %s: %s", e.Type, strings.Join(cells, " | ")))
	for _, f := range ev.Failures {
		lines = append(lines, fmt.Sprintf("    row %d: %s; %s", f.Row+1, f.Problem, f.Mend))
	}
	return lines
}
