package engine

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/tieout/tieout/internal/recon/plan"
)

func TestWorkbook(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{
		"a.csv": "id,paid,day,memo\n1,1234.50,2026-01-31,=1+1\n2,2.00,2026-01-31,007\n3,3.00,,\n4,12345678901234567.89,,\n5,5.00,,\n",
		"b.csv": "id,paid\n1,1234.50\n2,2.00\n3,3.00\n5,5.50\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	p, err := plan.Parse(filepath.Join(dir, "plan.yaml"), []byte(`
sides:
  a: {from: a.csv, fields: {id: integer, paid: decimal(2), day: date}, show: [memo], amount: paid}
  b: {from: b.csv, fields: {id: integer, paid: decimal(2)}, amount: paid}
match: [{name: exact, where: [a.id = b.id, a.paid = b.paid]}]`), plan.Args{})
	if err != nil {
		t.Fatal(err)
	}
	out := filepath.Join(dir, "out")
	for range 2 { // a result with a workbook can be replaced
		if _, err := Run(t.Context(), p, Options{Out: out, Workbook: true, Tuning: Tuning{SheetRows: 3, Partitions: 3}}); err != nil {
			t.Fatal(err)
		}
	}
	book, err := excelize.OpenFile(filepath.Join(out, "result.xlsx"))
	if err != nil {
		t.Fatal(err)
	}
	var got strings.Builder
	for _, sheet := range book.GetSheetList()[1:] {
		rows, _ := book.GetRows(sheet)
		panes, _ := book.GetPanes(sheet)
		fmt.Fprintf(&got, "%s, frozen %v\n", sheet, panes.Freeze)
		for r, row := range rows {
			for c := range row {
				name, _ := excelize.CoordinatesToCellName(c+1, r+1)
				if kind, _ := book.GetCellType(sheet, name); kind == excelize.CellTypeUnset && row[c] != "" {
					row[c] = "#" + row[c]
				}
			}
			fmt.Fprintln(&got, strings.Join(row, "|"))
		}
	}
	const want = `Breaks a, frozen true
lines|reason|counterpart|detail|id|paid|day|memo
5|no_counterpart|||4|12345678901234567.89
6|differs|5|pass exact: a.paid = b.paid (a 5.00, b 5.50)|5|#5.00
Breaks b, frozen true
lines|reason|counterpart|detail|id|paid
5|differs|6|pass exact: a.paid = b.paid (a 5.00, b 5.50)|5|#5.50
Differences, frozen true
a|b|condition|left_value|right_value
6|5|a.paid = b.paid|#5.00|#5.50
Matches, frozen true
pass|a|b|difference|a.id|a.paid|a.day|a.memo|b.id|b.paid
exact|2|2|#0.00|1|#1,234.50|#2026-01-31|=1+1|1|#1,234.50
exact|3|3|#0.00|2|#2.00|#2026-01-31|007|2|#2.00
Matches (2), frozen true
pass|a|b|difference|a.id|a.paid|a.day|a.memo|b.id|b.paid
exact|4|4|#0.00|3|#3.00|||3|#3.00
`
	if got.String() != want || book.GetSheetName(0) != "Summary" {
		t.Errorf("after the sheet %s:\n%s", book.GetSheetName(0), &got)
	}
}
