package reader

import (
	"encoding/csv"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/format/builtin"
)

func TestCutOffStatementsLoseNoRowInSilence(t *testing.T) {
	for _, name := range []string{"wechatpay 27 columns", "wechatpay funds", "alipay trades", "alipay funds", "paypal settlement", "camt details", "mt940 marks", "bai2 continuations", "ofx one id"} {
		c := caseNamed(t, name)
		whole, _, err := c.read(t)
		if err != nil || len(whole) == 0 {
			t.Fatalf("%s: %d rows, %v", name, len(whole), err)
		}
		for content, end := c.content, 0; end < len(content); end += 7 {
			c.content = content[:end]
			if lines, _, err := c.read(t); err == nil && fmt.Sprint(lines) != fmt.Sprint(whole) {
				t.Errorf("%s, cut after %d bytes, gives %q", name, end, lines)
			}
		}
	}
}

func TestNoFormatTakesAnotherFileForAnEmptyDay(t *testing.T) {
	for _, name := range builtin.Names() {
		for _, content := range []string{
			"", "\n\n", "No Bill Exist", "<html><body><h1>502 Bad Gateway</h1></body></html>", `{"code":"NO_STATEMENT_EXIST","message":"none"}`,
			"<xml><return_code>FAIL</return_code></xml>", "id,total\n1,2.00\n",
		} {
			c := parseCase(name, "with controls: warn and format: "+name+"\n"+content)
			if lines, _, err := c.read(t); err == nil {
				t.Errorf("%s reads %q as %q", name, content, lines)
			}
		}
	}
}

var (
	isoDay   = regexp.MustCompile(`^(\d{4})-(\d\d)-(\d\d)`)
	anAmount = regexp.MustCompile(`^-?\d+\.\d\d$`)
)

// resave writes a bill again as a German spreadsheet would, under a title.
func resave(t *testing.T, content string) string {
	r := csv.NewReader(strings.NewReader(content))
	r.FieldsPerRecord = -1
	rows, err := r.ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	var b strings.Builder
	b.WriteString("Export;;\n;;\n")
	w := csv.NewWriter(&b)
	w.Comma = ';'
	for n, row := range rows {
		for i, text := range row {
			if row[i] = isoDay.ReplaceAllString(text, "$3.$2.$1"); anAmount.MatchString(text) {
				row[i] = strings.Replace(text, ".", ",", 1)
			} else if n == 0 {
				row[i] = strings.ToUpper(text)
			}
		}
		_ = w.Write(row)
	}
	w.Flush()
	return b.String()
}

func TestBillsThatWereSavedAgain(t *testing.T) {
	values := func(c testCase) string {
		return regexp.MustCompile(`(?m)^\d+: |^warning.*\n`).ReplaceAllString(c.outcome(t), "")
	}
	for _, name := range []string{"wechatpay 27 columns", "wechatpay funds", "stripe itemized", "paypal activity", "paypal settlement", "adyen batch"} {
		c := caseNamed(t, name)
		want := values(c)
		if c.content = resave(t, c.content); values(c) != want {
			t.Errorf("%s gives\n%swant\n%s", name, values(c), want)
		}
	}
}

func TestAlipayZipWithItsSummaryFirst(t *testing.T) {
	c := caseNamed(t, "alipay trades")
	want := c.outcome(t)
	c.content = zipped(t, gbk("20880_20260131_业务明细(汇总).csv"), gbk("#支付宝业务汇总查询\n"), gbk("20880_20260131_业务明细.csv"), c.content)
	if got := c.outcome(t); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

// zm builds a record from its fields' offsets.
func zm(fields map[int]string) string {
	record := []byte(strings.Repeat(" ", 607))
	for at, text := range fields {
		copy(record[at:], gbk(text))
	}
	return string(record) + "\r\n"
}

func unionPayCase() testCase {
	c := parseCase("unionpay", "with format: unionpay\n")
	c.file = "INN26010188ZM_777290058110048"
	c.content = zm(map[int]string{0: "S22", 35: "1231230501", 66: "000000012000", 87: "Q1", 112: "ORDER1", 166: "D000000000072", 180: "C000000011928", 215: "01", 293: "777290058110048", 327: "咖啡店"}) +
		zm(map[int]string{0: "S30", 35: "0101090000", 66: "000000002000", 87: "Q2", 112: "REFUND1", 166: "C000000000012", 180: "D000000001988", 215: "04", 271: "Q1", 293: "777290058110048"})
	return c
}

func TestUnionPay(t *testing.T) {
	const want = "1: 2025-12-31 | 120.00 | -0.72 | 119.28 | CNY | ORDER1 | 777290058110048 | 2025-12-31 15:05:01 | 01 | Q1 |  |  |  | 119.28 |  | 咖啡店\n" +
		"2: 2026-01-01 | -20.00 | 0.12 | -19.88 | CNY | REFUND1 | 777290058110048 | 2026-01-01 01:00:00 | 04 | Q2 | Q1 |  |  | -19.88 |  |\n"
	c := unionPayCase()
	zip := c
	zip.file, zip.content = "777290058110048_20260101.zip", zipped(t, "RD2010260101_777", "summary", "INN26010188ZME_777", "disputes", c.file, c.content)
	for _, c := range []testCase{c, zip} {
		if got := c.outcome(t); got != want {
			t.Errorf("%s gives\n%s", c.file, got)
		}
	}
	if c.content = c.content[:len(c.content)-100]; !strings.Contains(c.outcome(t), "cut off") {
		t.Errorf("cut off, it gives\n%s", c.outcome(t))
	}
}
