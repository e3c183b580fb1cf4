//go:build integration && linux

package integration

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/tieout/tieout/integration/servers"
)

func (d *desk) sql(db *sql.DB, statement string) {
	d.Helper()
	_, err := db.Exec(statement)
	must(d.T, err)
}

const databasePlan = `name: daily
timezone: Asia/Shanghai
sides:
  shop:
    connection: '{db}'
    query: select * from sales where day = :date and memo <> :memo order by id
    fields: {id: text, paid: decimal(10), day: date, at: timestamp, memo: text, rate: decimal(2)}
    amount: paid
  bank: {from: bank.csv, fields: {id: text, paid: decimal(10)}, amount: paid}
match: [where: [shop.id = bank.id, shop.paid = bank.paid]]
write_back: {connection: good, table: results}
`

// checkDatabase is what every kind of database must do. The time at is 00:42 in Shanghai.
func (d *desk) checkDatabase(db *sql.DB, url, timeType, at string) {
	d.sql(db, "create table sales (id bigint, paid decimal(38,10), day date, at "+timeType+", memo varchar(20), rate double precision)")
	d.sql(db, "insert into sales values (9007199254740993, 1234567890123456789012345.0123456789, '2026-01-31', '"+at+"', '咖啡😀', 19.989999999999998), "+
		"(0, 0, '2026-01-30', null, 'yesterday', null), (-1, -0.10, '2026-01-31', null, 'skip''s', null)")
	bank, values := "id,paid\n", []string{}
	for id := 1; id <= 5000; id++ {
		bank, values = bank+fmt.Sprintf("%d,%d.25\n", id, id), append(values, fmt.Sprintf("(%d, %d.25, '2026-01-31', null, 'x', null)", id, id))
	}
	d.sql(db, "insert into sales values "+strings.Join(values, ","))
	d.put("bank.csv", bank)
	d.put("plan.yaml", databasePlan)
	d.put("connections.yaml", fmt.Sprintf("good: {url: '%s', %s}\nbad: {url: '%[1]s', user: %[3]s, password: w0rd}", url, login, servers.User))
	run := func(status int, says, connection, date string) {
		d.Helper()
		d.tieout(status, says, "run", "plan.yaml", "--out", "out", "--set", "db="+connection, "--set", "memo=skip's", "--date", date, "--json")
	}
	stored := func(want string) {
		d.Helper()
		var matched, all int
		must(d.T, db.QueryRow("select count(match_no), count(*) from results").Scan(&matched, &all))
		if got := fmt.Sprint(matched, all); got != want {
			d.Errorf("the table has %s matched and other rows, not %s", got, want)
		}
	}
	run(0, `"read": 1,`, "good", "2026-01-30")
	for range 2 {
		run(0, `"read": 5001,`, "good", "2026-01-31")
		stored("10000 15002")
	}
	const want = "5001,no_counterpart,,,9007199254740993,1234567890123456789012345.0123456789,2026-01-31,2026-01-31 00:42:00.5"
	if got := d.get("out/breaks-shop.csv"); !strings.Contains(got, want) || !strings.HasSuffix(got, ",咖啡😀,19.99\n") {
		d.Errorf("the breaks are\n%s", got)
	}
	run(2, `cannot connect to "bad".*(?i:password)`, "bad", "2026-01-31")

	// A row that the table refuses leaves both the table and the folder as they were.
	before := d.get("out/matches.csv")
	d.sql(db, "alter table results add constraint few check (row_no <= 10001)")
	d.put("bank.csv", strings.Replace(bank, "\n7,", "\n-7,", 1)+"-8,1\n")
	run(2, "cannot write to the table results", "good", "2026-01-31")
	if stored("10000 15002"); d.get("out/matches.csv") != before {
		d.Error("the folder was published")
	}

	d.put("plan.yaml", strings.Replace(databasePlan, "from sales", "from absent", 1))
	run(2, `plan.yaml:6:\d+: the query failed on "good".*absent`, "good", "2026-01-31")

	// A connection that breaks part way is not the end of the rows.
	host := strings.Split(url, "/")[2]
	relay, _ := flaky(d.T, host, 64<<10)
	d.put("connections.yaml", fmt.Sprintf("good: {url: '%s', %s}\ncut: {url: '%s', %[2]s}", url, login, strings.Replace(url, host, relay, 1)))
	d.put("plan.yaml", databasePlan)
	run(2, `the query failed on "cut"`, "cut", "2026-01-31")
}

func TestPostgreSQL(t *testing.T) {
	s := servers.For(t, servers.Postgres)
	db, err := servers.OpenPostgres(s)
	must(t, err)
	defer func() { _ = db.Close() }()
	d := newDesk(t)
	d.checkDatabase(db, "postgres://"+s.Addr+"/postgres", "timestamptz", "2026-01-30 16:42:00.5+00")
	d.put("plan.yaml", strings.Replace(databasePlan, "select * from sales", "with gone as (delete from sales returning *) select * from gone", 1))
	d.tieout(2, "read-only transaction", "run", "plan.yaml", "--set", "db=good", "--set", "memo=x", "--date", "2026-01-31")
}

func TestMySQL(t *testing.T) {
	s := servers.For(t, servers.MySQL)
	db, err := servers.OpenMySQL(s)
	must(t, err)
	defer func() { _ = db.Close() }()
	db.SetMaxOpenConns(1)
	d := newDesk(t)
	d.sql(db, fmt.Sprintf("create database shop charset utf8mb4; use shop; create user %s identified by '%s'; grant all on shop.* to %[1]s", servers.User, servers.Password))
	d.checkDatabase(db, "mysql://"+s.Addr+"/shop", "datetime(3)", "2026-01-31 00:42:00.5")
	t.Run("init and run a WeChat Pay bill over SFTP", func(t *testing.T) { newDesk(t).checkWechatPay(db, s.Addr) })
}

func (d *desk) checkWechatPay(db *sql.DB, database string) {
	d.sql(db, "create table orders (id int primary key, out_trade_no varchar(32), total_fen int, created_at datetime, buyer varchar(20))")
	bill, total := "交易时间,商户号,微信订单号,商户订单号,交易状态,货币种类,应结订单金额,手续费\r\n", 0
	for n := 1; n <= 20; n++ {
		fen := 100 * n
		if n == 7 {
			fen++
		}
		d.sql(db, fmt.Sprintf("insert into orders values (%d, 'SO2026%04d', %d, '2026-01-31 09:%02[1]d:00', '张三')", n, n*37, fen))
		if n != 20 {
			bill, total = bill+fmt.Sprintf("`2026-01-31 09:%02d:05,`190,`4200%08[1]d,`SO2026%04d,`SUCCESS,`CNY,`%[1]d.00,`0.01000\r\n", n, n*37), total+n
		}
	}
	d.put("served/bill-20260131.csv", "\ufeff"+bill+fmt.Sprintf("总交易单数,应结订单总金额,手续费总金额\r\n`19,`%d.00,`0.19\r\n", total))
	s, key := d.serveSFTP(filepath.Join(d.dir, "served"))
	d.put("connections.yaml", fmt.Sprintf("wechat: {url: 'sftp://%s', %s, host_key: '%s'}\nshop: {url: 'mysql://%s/shop', %[2]s}", s.Addr, login, ssh.FingerprintSHA256(key), database))
	for _, inputs := range [][2]string{{"wechat:bill-20260131.csv", "shop#orders"}, {"sftp://" + s.Addr + "/bill-*.csv", "mysql://" + database + "/shop#orders"}} {
		d.tieout(0, `(?s)format: wechatpay.*18 of 19 rows of bill .* 18 of 20 rows of orders`, "init", inputs[0], inputs[1], "--force")
		d.tieout(1, "", "run", "plan.yaml", "--out", "out", "--xlsx", "--fail-on-breaks")
		if got := d.get("out/breaks-orders.csv"); !strings.Contains(got, "\n7,differs,8,") || !strings.Contains(got, "\n20,no_counterpart,") {
			d.Errorf("the breaks are\n%s", got)
		}
	}
}
