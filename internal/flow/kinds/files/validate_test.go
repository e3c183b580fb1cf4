package files

import (
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/task/tasktest"
)

const bill = "ref,amount\nA,1000.25\nB,250.25\nC,-0.50\n"

func TestEveryFaultIsToldAtOnce(t *testing.T) {
	site := tasktest.NewSite(t)
	tasktest.Write(t, site.Home, "in/gd_1.csv", bill+"4,1250.01\n", "in/js_1.csv", "ref,amount\nA,x\nB,y\n2,0\n", "in/gd_3.csv", "",
		"in/SUMS", fmt.Sprintf("%x  gd_1.csv\n%[1]x *gd_2.csv\n%[1]x  notes.txt\n", sha256.Sum256([]byte(bill))))
	_, attempt := prepared(t, site, `validate: {files: "in/*.csv", name: "{partition}_*.csv", checksum: SUMS, fields: {amount: decimal(2)}, trailer: {count: 1, total: 2}}`)
	err := attempt()
	says(t, err, "its checksum is", "1250.01", "count", `js_1.csv: its name is not like "gd_*.csv"`, "js_1.csv:2", "js_1.csv:3", "gd_3.csv: it has 0 bytes", `lists "gd_2.csv"`, `js_1.csv: its checksum file "in/SUMS" does not list it`)
	if !isFinal(err) || strings.Contains(err.Error(), "notes.txt") {
		t.Error(err)
	}
	_, attempt = prepared(t, site, `validate: {files: in/gd_1.csv, checksum: .md5}`)
	if err := attempt(); err == nil || isFinal(err) {
		t.Errorf("a checksum file may yet come: %v", err)
	}
}

func TestControlFilesAsPeopleWriteThem(t *testing.T) {
	site := tasktest.NewSite(t)
	const labels = "count: records, total: total amount"
	for _, c := range []struct{ keys, text string }{
		{labels, "records=3\ntotal_amount=1250.00\n"},
		{labels, "\ufeffFile: bill.csv\r\nRecords : 3\r\nTotal Amount: 1,250.00\r\n\r\n"},
		{labels, "RECORDS 3\nTOTAL_AMOUNT 1,250.00"},
		{labels, "records;3;;\ntotal amount;1.250,00;;\n"},
		{labels, "\"records\",\"3\"\n\"total amount\",\"1,250.00\"\n"},
		{labels, "Control report\n\nfile,records,total amount\nbill.csv,0003,\"1,250.00\"\n"},
		{labels, "records;total_amount\n3;1250,0\n;\n"},
		{labels, "records  total_amount\n   3     1250.00\n"},
		{"count: 2, total: 3", "bill.csv|3|1250.00|20261130\n"},
		{"count: 1, total: 2, count_includes: header", "n\tsum\n4\t1250.00\n"},
		{"count: n, total: totals.sum", `{"n": 3, "totals": {"sum": 1250.00}}`},
		{`pattern: '共(?P<count>\d+)笔，(?P<total>[\d.]+)元'`, "本日共3笔，1250.00元"},
	} {
		r, attempt := prepared(t, site, `validate: {files: bill.csv, fields: {amount: decimal(2)}, control: {file: "*.ctl", `+c.keys+`}}`)
		tasktest.Write(t, site.Home, "bill.csv", bill, "bill.ctl", c.text)
		if err := attempt(); err != nil || r.Result.Figures["records"] != "3" || r.Result.Figures["total_amount"] != "1250.00" {
			t.Errorf("%q: %v %v", c.text, err, r.Result)
		}
		tasktest.Write(t, site.Home, "bill.csv", strings.TrimSuffix(bill, "C,-0.50\n"))
		if err := attempt(); !isFinal(err) || len(fault.In(err)) != 2 || !strings.Contains(err.Error(), "is 1250.50, but this says 1250.00") {
			t.Errorf("%q, of a short file: %v", c.text, err)
		}
	}
	_, attempt := prepared(t, site, `validate: {files: bill.csv, fields: {amount: decimal(2)}, control: {file: "*.ctl", `+labels+`}}`)
	tasktest.Write(t, site.Home, "bill.csv", bill, "bill.ctl", "records=3\nrecords=4\n")
	says(t, attempt(), `line 1 gives "3"`, `does not have "total amount"`)
}

func TestOneControlFileForSeveral(t *testing.T) {
	site := tasktest.NewSite(t)
	_, attempt := prepared(t, site, `validate: {files: "*", fields: {cents: {type: decimal(2), implied_decimals: 2}}, control: {file: all.ctl, count: rows, total: sum}}`)
	site.Home = t.TempDir()
	tasktest.Write(t, site.Home, "a.csv", "cents\n100\n5\n", "b.csv", "cents\n7\n")
	for text, want := range map[string]string{
		"rows=3\nsum=112":                                  "",
		"rows=3\nsum=113":                                  "of the 2 files is 1.12, but this says 1.13",
		"name,rows,sum\na.csv,2,105\nb.csv,1,7":            "",
		"name,rows,sum\nb.csv,2,105\na.csv,1,7":            `all.ctl:3: the count of "a.csv" is 2`,
		"name,rows,sum\na.csv,2,105":                       "does not list it",
		"name,rows,sum\na.csv,2,105\nb.csv,1,7\nc.csv,1,1": `lists "c.csv"`,
	} {
		if tasktest.Write(t, site.Home, "all.ctl", text); want == "" {
			bookstest.Must(t, attempt())
		} else {
			says(t, attempt(), want)
		}
	}
}

func TestTotalsAreExact(t *testing.T) {
	site, random := tasktest.NewSite(t), rand.New(rand.NewPCG(1, 2))
	_, attempt := prepared(t, site, `validate: {files: a.csv, seen: allow, fields: {x: decimal(4)}, control: {file: .ctl, total: sum}}`)
	for range 20 {
		text, sum := "x\n", new(big.Rat)
		for range 1 + random.IntN(300) {
			x := big.NewRat(random.Int64()-random.Int64(), 10_000)
			text += x.FloatString(4) + "\n"
			sum.Add(sum, x)
		}
		tasktest.Write(t, site.Home, "a.csv", text, "a.csv.ctl", "sum="+sum.FloatString(4))
		bookstest.Must(t, attempt())
		tasktest.Write(t, site.Home, "a.csv.ctl", "sum="+sum.Add(sum, big.NewRat(1, 10_000)).FloatString(4))
		says(t, attempt(), "but this says")
	}
}

func TestAFileThatWasSeenBefore(t *testing.T) {
	site := tasktest.NewSite(t)
	var packed strings.Builder
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(bill))
	bookstest.Must(t, w.Close())
	for _, c := range []struct{ date, partition, name, text, keys, resent, want string }{
		{"2026-11-28", "gd", "a.csv", bill, ", min_size: 1kB", "", "min_size"}, // what is refused is not recorded
		{"2026-11-29", "gd", "a.csv", bill, "", "", ""},
		{"2026-11-29", "gd", "a.csv", bill, "", "", ""},
		{"2026-11-29", "gd", "b.csv", bill, "", "", `same content as "gd/a.csv" of 2026-11-29 (gd)`},
		{"2026-11-29", "js", "a.csv", bill, "", "", "same content"},
		{"2026-11-30", "gd", "a.csv", bill, "", "", "same content"},
		{"2026-11-30", "gd", "a.csv.gz", packed.String(), "", "", "same content"},
		{"2026-11-30", "gd", "a.csv.gz", packed.String(), ", fields: {ref: text}", "", "same content"},
		{"2026-11-30", "gd", "a.csv.gz", packed.String()[:packed.Len()-6], "", "", "a.csv.gz"},
		{"2026-11-30", "gd", "a.csv", bill, "", "warn", ""},
		{"2026-11-30", "gd", "a.csv", bill, "", "", ""},
		{"2026-11-29", "gd", "a.csv", bill + "D,1\n", "", "", ""},
		{"2026-12-01", "gd", "a.csv", "ref,amount\n", ", fields: {ref: text}", "", ""},
		{"2026-12-02", "gd", "a.csv", "ref,amount\n", ", fields: {ref: text}", "", ""},
	} {
		r, attempt := prepared(t, site, `validate: {files: "{partition}/`+c.name+`", seen: "{resent}"`+c.keys+`}`)
		r.Date, r.Partition, r.Params["resent"] = c.date, c.partition, c.resent
		if tasktest.Write(t, site.Home, c.partition+"/"+c.name, c.text); c.want != "" {
			says(t, attempt(), c.want)
		} else if err := attempt(); err != nil || (r.Result.Warnings != nil) != (c.resent == "warn") {
			t.Errorf("%v: %v %v", c, err, r.Result)
		}
	}
	tasktest.Write(t, site.Home, "twins/1.csv", "a\nb\n", "twins/2.csv", "a\nb\n")
	_, attempt := prepared(t, site, `validate: {files: "twins/*"}`)
	says(t, attempt(), `2.csv: it has the same content as "twins/1.csv"`)
}

func TestAManifestAloneIsNoDelivery(t *testing.T) {
	site := tasktest.NewSite(t)
	tasktest.Write(t, site.Home, "in/SUMS", fmt.Sprintf("%x  bill.csv\n", sha256.Sum256([]byte(bill))))
	_, attempt := prepared(t, site, `validate: {files: "in/*", checksum: SUMS}`)
	says(t, attempt(), `there is "in/SUMS", but no file that it is for`)
}
