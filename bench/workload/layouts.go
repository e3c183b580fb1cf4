package workload

import (
	"bufio"
	"compress/gzip"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/parquet-go/parquet-go"
	"github.com/xuri/excelize/v2"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/transform"
	_ "modernc.org/sqlite" // registers the driver
)

// Layout is one way to store a list of payments.
type Layout struct {
	Name, File string
	Settings   string // of the side that reads it
	Write      func(path string, rows int64) error
}

type payment struct {
	ID    string `parquet:"id"`
	Cents int64  `parquet:"amount,decimal(2:18)"`
	Day   string `parquet:"day"`
	Memo  string `parquet:"memo"`
}

var goods = []string{"上海市浦东新区门店咖啡", "会员充值", "北京朝阳外卖订单配送费", "gift card"}

func paymentAt(n int64) payment {
	return payment{fmt.Sprintf("SO%012d", n*7919), 1 + n*31%99_999, fmt.Sprintf("2026-01-%02d", 1+n%28), goods[n%int64(len(goods))]}
}

func major(cents int64, mark string) string {
	return fmt.Sprintf("%d%s%02d", cents/100, mark, cents%100)
}

func totalCents(rows int64) (cents int64) {
	for n := range rows {
		cents += 1 + n*31%99_999
	}
	return cents
}

// PaymentsTotal returns the amount of so many payments.
func PaymentsTotal(rows int64) string { return major(totalCents(rows), ".") }

const paymentFields = "fields: {id: text, amount: decimal(2), day: date, memo: text}"

// Layouts are each container, and the built-in formats that stand for each kind of parser.
var Layouts = []Layout{
	{"csv", "in.csv", paymentFields, lines(nil, csvHead, csvRow, nil)},
	{"csv, GB18030", "in.csv", paymentFields + "\n    encoding: gb18030", lines(func(w io.Writer) io.WriteCloser {
		return transform.NewWriter(w, simplifiedchinese.GB18030.NewEncoder())
	}, csvHead, csvRow, nil)},
	{"csv, gzip", "in.csv.gz", paymentFields, lines(func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) }, csvHead, csvRow, nil)},
	{"long separator", "in.txt", paymentFields + "\n    separator: '|@|'", lines(nil, "id|@|amount|@|day|@|memo\n", "%s|@|%s|@|%s|@|%s\n", nil)},
	{"fixed", "in.txt", "fields: {id: {type: text, width: 14}, amount: {type: decimal(2), width: 10}, day: {type: date, width: 10}, memo: {type: text, width: 12}}" +
		"\n    widths: characters", lines(nil, "", "%s%10s%s%-12s\n", nil)},
	{"jsonl", "in.jsonl", paymentFields, lines(nil, "", `{"id":"%s","amount":%s,"day":"%s","memo":"%s"}`+"\n", nil)},
	{"xlsx", "in.xlsx", paymentFields, writeWorkbook},
	{"parquet", "in.parquet", paymentFields, writeParquet},
	{"sqlite", "in.db", paymentFields + "\n    query: select * from payments order by rowid", writeSQLite},
	{"wechatpay", "in.csv", "format: wechatpay", lines(nil, "商户订单号,应结订单金额,交易时间,商品名称,微信订单号,交易状态,手续费\n",
		"`%s,`%s,`%s 09:30:00,`%s,`4200,`SUCCESS,`0.00000\n",
		func(rows int64) string {
			return fmt.Sprintf("总交易单数,应结订单总金额\n`%d,`%s\n", rows, PaymentsTotal(rows))
		})},
	{"mt940", "in.sta", "format: mt940", lines(nil, ":20:A\n:25:77\n:60F:C260101EUR0,\n", ":61:260102C%[2]sNTRF%[1]s\n:86:%[3]s %[4]s\n",
		func(rows int64) string { return ":62F:C260102EUR" + major(totalCents(rows), ",") + "\n" })},
	{"ofx", "in.ofx", "format: ofx", lines(nil, "<OFX><STMTRS><CURDEF>EUR\n", "<STMTTRN><DTPOSTED>20260102<FITID>%s<TRNAMT>%s<NAME>%s<MEMO>%s</STMTTRN>\n",
		func(int64) string { return "</STMTRS></OFX>\n" })},
	{"camt053", "in.xml", "format: camt053", lines(nil, "<Document><BkToCstmrStmt><Stmt>\n",
		`<Ntry><Amt Ccy="EUR">%[2]s</Amt><CdtDbtInd>CRDT</CdtDbtInd><BookgDt><Dt>%[3]s</Dt></BookgDt><NtryDtls><TxDtls>`+
			"<Refs><EndToEndId>%[1]s</EndToEndId></Refs><RmtInf><Ustrd>%[4]s</Ustrd></RmtInf></TxDtls></NtryDtls></Ntry>\n",
		func(int64) string { return "</Stmt></BkToCstmrStmt></Document>\n" })},
}

const csvHead, csvRow = "id,amount,day,memo\n", "%s,%s,%s,%s\n"

func create(path string, fill func(io.Writer) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(fill(file), file.Close())
}

func lines(wrap func(io.Writer) io.WriteCloser, head, row string, tail func(rows int64) string) func(string, int64) error {
	return func(path string, rows int64) error {
		return create(path, func(file io.Writer) (err error) {
			if wrap != nil {
				wrapped := wrap(file)
				file = wrapped
				defer func() { err = errors.Join(err, wrapped.Close()) }()
			}
			w := bufio.NewWriter(file)
			w.WriteString(head)
			for n := range rows {
				p := paymentAt(n)
				fmt.Fprintf(w, row, p.ID, major(p.Cents, "."), p.Day, p.Memo)
			}
			if tail != nil {
				w.WriteString(tail(rows))
			}
			return w.Flush()
		})
	}
}

func writeWorkbook(path string, rows int64) error {
	book := excelize.NewFile()
	sheet, err := book.NewStreamWriter("Sheet1")
	if err == nil {
		err = sheet.SetRow("A1", []any{"id", "amount", "day", "memo"})
	}
	for n := int64(0); n < rows && err == nil; n++ {
		p := paymentAt(n)
		err = sheet.SetRow(fmt.Sprint("A", n+2), []any{p.ID, float64(p.Cents) / 100, p.Day, p.Memo})
	}
	if err != nil {
		return err
	}
	return errors.Join(sheet.Flush(), book.SaveAs(path), book.Close())
}

func writeParquet(path string, rows int64) error {
	return create(path, func(file io.Writer) error {
		w := parquet.NewGenericWriter[payment](file, parquet.Compression(&parquet.Snappy), parquet.MaxRowsPerRowGroup(100_000))
		for n := range rows {
			if _, err := w.Write([]payment{paymentAt(n)}); err != nil {
				return err
			}
		}
		return w.Close()
	})
}

func writeSQLite(path string, rows int64) error {
	db, err := sql.Open("sqlite", path)
	if err != nil {
		return err
	}
	_, err = db.Exec(`create table payments as with recursive count(n) as (select 0 union all select n + 1 from count where n + 1 < ?)
		select printf('SO%012d', n * 7919) as id, (1 + n * 31 % 99999) / 100.0 as amount, printf('2026-01-%02d', 1 + n % 28) as day, ? as memo from count`, rows, goods[0])
	return errors.Join(err, db.Close())
}
