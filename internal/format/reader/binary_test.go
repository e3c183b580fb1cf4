package reader

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/xuri/excelize/v2"
)

// workbook wraps the rows of a sheet. Style 1 is a date, 2 is padded to five digits, 3 and 4 are money, and 5 has a time.
func workbook(t testing.TB, settings, rows string) string {
	const relationship = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
	link := func(id, kind, target string) string {
		return `<Relationship Id="` + id + `" Type="` + relationship + "/" + kind + `" Target="` + target + `"/>`
	}
	return zipped(t, "[Content_Types].xml", "<Types/>",
		"_rels/.rels", "<Relationships>"+link("a", "officeDocument", "xl/workbook.xml")+"</Relationships>",
		"xl/_rels/workbook.xml.rels", "<Relationships>"+link("a", "worksheet", "/xl/s.xml")+link("b", "styles", "styles.xml")+link("c", "sharedStrings", "t.xml")+"</Relationships>",
		"xl/workbook.xml", `<workbook xmlns:r="`+relationship+`"><workbookPr `+settings+`/><sheets><sheet name="S" r:id="a"/></sheets></workbook>`,
		"xl/styles.xml", `<styleSheet><numFmts><numFmt numFmtId="164" formatCode="00000"/><numFmt numFmtId="165" formatCode="#,##0.00&quot; days&quot;;[Red]\-0"/><numFmt numFmtId="166" formatCode="0.00 CHF"/></numFmts>`+
			`<cellXfs><xf/><xf numFmtId="14"/><xf numFmtId="164"/><xf numFmtId="165"/><xf numFmtId="166"/><xf numFmtId="22"/></cellXfs></styleSheet>`,
		"xl/t.xml", `<sst><si><t>id</t></si><si><r><t>pa</t></r><r><t>id</t></r><rPh><t>x</t></rPh></si><si><t/></si><si><t>A &amp; B_x000A_C</t></si></sst>`,
		"xl/s.xml", `<x:worksheet><x:sheetData>`+rows+`</x:sheetData></x:worksheet>`)
}

const sheetRows = `<row r="1"><c t="inlineStr"><is><t>Title</t></is></c></row>
<row r="3"><c r="B3" t="s"><v>0</v></c><c t="s"><v>1</v></c><c t="str"><v>Day</v></c></row>
<row><c r="B4" s="2"><v>7</v></c><c s="3"><v>19.989999999999998</v></c><c s="1"><v>46053</v></c></row>
<row><c r="B5" t="s"><v>2</v></c><c/></row>
<row><c r="B6" t="s"><v>3</v></c><c><f>1+1</f><v>1.5E+3</v></c><c><v>20260201</v></c></row>
<row><c r="B7"><v>1.2302025304E+22</v></c><c t="str"><v>1,234.50</v></c><c><v>46053.75</v></c></row>
<row><c r="C8" t="e"><v>#REF!</v></c></row>
<row><c r="C9"><f>A1</f></c></row>
<row><c r="C10" s="1"><v>46053</v></c></row>`

func TestWorkbookCells(t *testing.T) {
	c := parseCase("", "id:text paid:decimal(2) day:date\n")
	c.content = workbook(t, "", sheetRows)
	const want = `4: 00007 | 19.99 | 2026-01-31
6: A & B
C | 1500.00 | 2026-02-01
7: 12302025304000000000000 | 1234.50 | 2026-01-31
bad in:8:3: paid "#REF!" is a formula's error; mend the formula, or clear the cell
bad in:9:3: paid "=…" is a formula that was never calculated; open the workbook and save it again
bad in:10:3: paid "2026-01-31" is a date in the sheet, not a number; check the cell's format, and the field's type
warning in:7:2: id "12302025304000000000000" may be damaged`
	for _, content := range []string{c.content, gzipped(c.content), zipped(t, "book.xlsx", c.content)} {
		if c.content = content; !strings.HasPrefix(c.outcome(t), want) {
			t.Errorf("got\n%s", c.outcome(t))
		}
	}
	if c.content = workbook(t, `date1904="1"`, sheetRows); !strings.HasPrefix(c.outcome(t), "4: 00007 | 19.99 | 2030-02-01\n") {
		t.Errorf("from 1904 it gives\n%s", c.outcome(t))
	}
}

func TestBalancesRoundASheet(t *testing.T) {
	c := parseCase("", `id:text paid:decimal(2) with skip_footer: 1 and decimal: , and balance: {"Amount":"paid","Opening":"Start","Closing":"End"}`+"\n")
	c.content = workbook(t, "", `<row r="1"><c t="str"><v>Start</v></c><c s="1"><v>46053</v></c><c><v>1.25</v></c></row>
<row><c t="s"><v>0</v></c><c t="s"><v>1</v></c></row><row><c><v>7</v></c><c><v>2</v></c></row><row><c t="str"><v>End</v></c><c><v>3.25</v></c></row>`)
	if got := c.outcome(t); got != "3: 7 | 2.00\n3: balance   : 1.25 () + 2.00 in 1 = 3.25 ()\n" {
		t.Errorf("got\n%s", got)
	}
}

func TestMidnightIsATimeOnlyIfTheSheetShowsOne(t *testing.T) {
	c := parseCase("", "day@1:date paid@2:decimal(2) with header: false and timezone: America/New_York\n")
	c.options.Calendar.Written = "UTC"
	c.content = workbook(t, "", `<row><c s="1"><v>46053</v></c><c s="4"><v>100.5</v></c></row><row><c s="5"><v>46053</v></c></row>`)
	if got := c.outcome(t); got != "1: 2026-01-31 | 100.50\n2: 2026-01-30 |\n" {
		t.Errorf("got\n%s", got)
	}
}

func TestAnArchiveAndItsContentAreKnownToBeTheSame(t *testing.T) {
	for _, name := range []string{"amounts as people write them", "fixed width in characters"} {
		c := caseNamed(t, name)
		_, plain, _ := c.read(t)
		c.content = gzipped(c.content)
		if _, packed, _ := c.read(t); packed.Content != plain.Digest || packed.Digest == plain.Digest {
			t.Errorf("%s: %+v, and packed %+v", name, plain, packed)
		}
	}
}

func TestWorkbookSheets(t *testing.T) {
	book := excelize.NewFile()
	for sheet, rows := range map[string][][]any{
		"Sheet1": {{"Notes"}}, "Jan": {{"id", "paid"}, {"A", 1.1}, {"Total", 1.1}}, "Feb 2": {{"id", "paid"}, {"B", 0.1 + 0.2}},
	} {
		_, err := book.NewSheet(sheet)
		for r := 0; r < len(rows) && err == nil; r++ {
			err = book.SetSheetRow(sheet, "B"+string(rune('2'+r)), &rows[r])
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	content, err := book.WriteToBuffer()
	if err != nil {
		t.Fatal(err)
	}
	for spec, want := range map[string]string{
		"id:text paid:decimal(2)":                                               "error in: 2 sheets have the fields",
		"id:text paid:decimal(2) with sheet: feb2":                              "3: B | 0.30\n",
		"id:text paid:decimal(2) with sheet: Jan and skip_footer: 1":            "3: A | 1.10\n",
		"id@1:text paid@C:text with sheet: Jan and header: false and range: B4": "4: Total | 1.1\n",
		"id:text with sheet: March":                                             `error in: the workbook has no sheet "March"`,
		"id:text pad:text with sheet: Jan":                                      `error in:2: in the sheet "Jan", the header has no column "pad"; did you mean "paid"?`,
	} {
		c := parseCase("", spec+"\n")
		if c.content = content.String(); !strings.HasPrefix(c.outcome(t), want) {
			t.Errorf("%s gives\n%s", spec, c.outcome(t))
		}
	}
}

func FuzzSheet(f *testing.F) {
	f.Add(sheetRows)
	f.Fuzz(func(t *testing.T, rows string) {
		c := parseCase("", "id:text paid:decimal(2) day:date\n")
		c.content = workbook(t, "", rows)
		checkNumbers(t, c)
	})
}

func parquetCase(t testing.TB) testCase {
	type card struct {
		Last4 *string `parquet:"last4"`
	}
	type payment struct {
		ID    int64     `parquet:"ID"`
		Paid  int64     `parquet:"paid,decimal(2:18)"`
		Wide  [16]byte  `parquet:"wide,decimal(3:38)"`
		Rate  float64   `parquet:"rate"`
		Day   int32     `parquet:"day,date"`
		At    time.Time `parquet:"at,timestamp(microsecond)"`
		Card  card      `parquet:"card"`
		Items []string  `parquet:"items"`
	}
	minusOne := [16]byte(bytes.Repeat([]byte{0xff}, 16))
	var b bytes.Buffer
	err := parquet.Write(&b, []payment{
		{1, -5, minusOne, 19.989999999999998, 20484, time.Date(2026, 1, 31, 16, 42, 0, 0, time.UTC), card{new("0042")}, []string{"a", "b"}},
		{2, 123456, [16]byte{15: 1}, 2, 0, time.Unix(0, 0), card{}, nil},
	}, parquet.MaxRowsPerRowGroup(1))
	if err != nil {
		t.Fatal(err)
	}
	c := parseCase("", "id:text paid:decimal(2) wide:decimal(3) rate:decimal(2) day:date at:date card.last4:text with timezone: Asia/Shanghai\n")
	c.content = b.String()
	return c
}

func TestParquet(t *testing.T) {
	c := parquetCase(t)
	const want = "1: 1 | -0.05 | -0.001 | 19.99 | 2026-01-31 | 2026-02-01 | 0042\n2: 2 | 1234.56 | 0.001 | 2.00 | 1970-01-01 | 1970-01-01 |\n"
	whole := c.content
	for _, content := range []string{whole, gzipped(whole)} {
		if c.content = content; c.outcome(t) != want {
			t.Errorf("got\n%s", c.outcome(t))
		}
	}
	if c.content = whole[:len(whole)-9]; !strings.Contains(c.outcome(t), "cut off") {
		t.Errorf("cut off, it gives\n%s", c.outcome(t))
	}
	lists := parseCase("", "items:text\n")
	if lists.content = whole; !strings.Contains(lists.outcome(t), "holds lists") {
		t.Errorf("a list gives\n%s", lists.outcome(t))
	}
}
