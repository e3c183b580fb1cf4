package verify_test

import (
	"encoding/csv"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/digest"
)

func TestAnyEditFails(t *testing.T) {
	t.Parallel()
	j := newJob(t)
	j.workbook = true
	s := j.run()
	j.finds("")
	for _, name := range s.Files {
		name = "out/" + name
		before := j.read(name)
		edits := []string{"", before + "\n", before[:len(before)-1], "\ufeff" + before, strings.ReplaceAll(before, "\n", "\r\n")}
		for at := 0; at < len(before); at += 1 + len(before)/3 {
			edits = append(edits, before[:at]+string([]byte{before[at] ^ 1})+before[at+1:])
		}
		for i, edited := range edits {
			if j.write(name, edited); edited != before && !strings.Contains(j.findings(plain), name+":") {
				t.Errorf("edit %d of %s is not found", i, name)
			}
		}
		j.must(os.Remove(j.path(name)))
		j.finds(name + ": this file of the result is missing")
		j.write(name, before)
	}
	j.write("out/notes.txt", "")
	j.finds("out/notes.txt: this file has been added")
}

func TestChangedSourcesAreToldApart(t *testing.T) {
	t.Parallel()
	j := newJob(t)
	j.run()
	for _, c := range [][4]string{
		{"bank.csv", "9.98", "9.99", "bank.csv: this input of bank has changed since the run"},
		{"shop 2.csv", "7.00", "seven", "shop 2.csv: this input of shop has changed since the run"},
		{"fees.csv", "0.50", "0.51", "fees.csv: this file of the table fees has changed since the run"},
		{"fees.csv", "P2", "P1", "fees.csv: this file of the table fees has changed since the run"},
		{"plan.yaml", "0.05", "0.5", "plan.yaml: this plan, or a template that it uses, has changed since the run"},
	} {
		undo := j.edit(c[0], c[1], c[2])
		if j.finds(c[3]); strings.Contains(j.findings(plain), "out/") {
			t.Errorf("a change to %s is blamed on the result", c[0])
		}
		undo()
	}
}

// Cells and lines of each table are changed in turn, and the result sealed again.
func TestForgedTablesFail(t *testing.T) {
	t.Parallel()
	for _, name := range newJob(t).run().Files {
		if !strings.HasSuffix(name, ".csv") || name == "suggestions.csv" {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			j, name := newJob(t), "out/"+name
			j.run()
			rows, err := csv.NewReader(strings.NewReader(j.read(name))).ReadAll()
			j.must(err)
			forge := func(what string, rows [][]string) string {
				var text strings.Builder
				j.must(csv.NewWriter(&text).WriteAll(rows))
				j.write(name, text.String())
				j.reseal(nil)
				found := j.findings(plain)
				if found == "" {
					t.Errorf("%s is not found", what)
				}
				return found
			}
			for r, row := range rows {
				if r > 2 && r%11 != 0 {
					continue
				}
				forge(fmt.Sprint("the loss of ", row), slices.Delete(slices.Clone(rows), r, r+1))
				forge(fmt.Sprint("a copy of ", row), slices.Insert(slices.Clone(rows), r, row))
				if r > 0 {
					forge(fmt.Sprint("a move of ", row), slices.Replace(slices.Clone(rows), r-1, r+1, row, rows[r-1]))
				}
				for c, cell := range row {
					if r == 0 && c > 0 || isOnTrust(rows[0][c], row) {
						continue
					}
					row[c] += "1"
					if found := forge(fmt.Sprint("an edit in ", row), rows); !strings.Contains(found, name) && name != "out/differences.csv" {
						t.Errorf("an edit in %v gives only\n%s", row, found)
					}
					row[c] = cell
				}
			}
		})
	}
}

// isOnTrust lists the cells that docs/verify.md says only the digests cover.
func isOnTrust(heading string, row []string) bool {
	return heading == "problem" || heading == "detail" && row[1] != "no_counterpart"
}

// Figures of the summary are changed in turn, as is the report, and the result sealed again.
func TestForgedFiguresFail(t *testing.T) {
	t.Parallel()
	j := newJob(t)
	s := j.run()
	const name = "out/summary.json"
	text := strings.Replace(j.read(name), s.Run.Seal, strings.Repeat("0", 64), 1)
	seal := func(text string) {
		at := strings.LastIndex(text, strings.Repeat("0", 64))
		j.write(name, text[:at]+digest.Of([]byte(text))+text[at+64:])
	}
	figure := regexp.MustCompile(`(?m)^ +"(\w+)": "?-?(\d)[\d.]*"?,?$`)
	causes, warnings := strings.Index(text, "\n  \"causes\""), strings.Index(text, "\n  \"warnings\"")
	onTrust := []string{"tieout_format", "counterpart", "ambiguous", "disagreeing", "suggestions"}
	forged := map[string]bool{}
	for i, at := range figure.FindAllStringSubmatchIndex(text[:min(causes, warnings)], -1) {
		key := text[at[0]:at[3]] // with its depth
		if slices.Contains(onTrust, text[at[2]:at[3]]) || forged[key] && i%7 != 0 {
			continue
		}
		forged[key] = true
		seal(text[:at[4]] + string('1'+(text[at[4]]-'0')%9) + text[at[5]:])
		if want := fmt.Sprintf("%s:%d: ", name, 1+strings.Count(text[:at[4]], "\n")); !strings.Contains(j.findings(plain), want) {
			t.Errorf("a change to %s is not found at %s", text[at[0]:at[1]], want)
		}
	}
	if len(forged) < 25 {
		t.Errorf("only %d kinds of figure were forged", len(forged))
	}
	for old, c := range map[string][2]string{
		`"read": 31,`:    {`"read": 30, "Read": 31,`, "sides.bank.read is 30, and should be 31"},
		`"left": "shop"`: {`"left": "bank", "left": "shop"`, "left is given twice"},
		`"bridges": [`:   {`"bridges": [], "old": [`, `bridges[0].currency is empty, and should be "EUR"`},
	} {
		seal(strings.Replace(text, old, c[0], 1))
		j.finds(c[1])
	}

	seal(strings.Replace(text, `"sides": {`, `"sides": {"none": null,`, 1))
	j.finds("")

	seal(text)
	j.edit("out/report.html", "</html>", "All is well.</html>")
	j.reseal(nil)
	j.finds("this is not the report that summary.json gives")
}
