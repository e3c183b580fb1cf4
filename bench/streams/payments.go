//go:build integration

package streams

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"
)

// The table has these columns in both databases, but for the names of three types.
const paymentsTable = `CREATE TABLE pay.payments (
	id bigint PRIMARY KEY, merchant_id int NOT NULL, customer_id bigint NOT NULL, reference varchar(40) NOT NULL,
	amount decimal(18,2) NOT NULL, fee decimal(12,4) NOT NULL, currency char(3) NOT NULL, status varchar(16) NOT NULL,
	method smallint NOT NULL, card_last4 char(4), description varchar(200), metadata %s,
	version int NOT NULL, settled_on date, created_at %s NOT NULL, updated_at %s NOT NULL)`

var columns = []string{
	"id", "merchant_id", "customer_id", "reference", "amount", "fee", "currency", "status",
	"method", "card_last4", "description", "metadata", "version", "settled_on", "created_at", "updated_at",
}

var (
	opening    = time.Date(2026, 11, 30, 8, 0, 0, 0, time.UTC)
	currencies = []string{"EUR", "USD", "CNY", "GBP", "JPY"}
	statuses   = []string{"authorized", "captured", "settled", "refunded"}
	goods      = []string{"Coffee beans, 1 kg", "Monthly plan", "咖啡机配件", "Return ticket to Zürich", `Monitor 27" with stand`, "Top-up"}
)

// payment is all that is kept of a row. The rest follows from its id.
type payment struct {
	version, status  int32
	created, updated int32 // numbers of transactions
	gone             bool
}

func timeOf(txn int32) time.Time { return opening.Add(time.Duration(txn) * 1237 * time.Microsecond) }

// value is a column's, as SQL takes it and as the envelope should have it. Both are "" for a null.
type value struct{ sql, envelope string }

func number(n int64) value       { return value{strconv.FormatInt(n, 10), strconv.FormatInt(n, 10)} }
func text(s string) value        { return value{"'" + s + "'", s} }
func sqlTime(t time.Time) string { return t.Format("'2006-01-02 15:04:05.999999'") }

func (p payment) values(id int) []value {
	random := rand.New(rand.NewPCG(uint64(id), 6))
	cents, created, updated := 50+random.Int64N(1<<(8+random.IntN(18))), timeOf(p.created), timeOf(p.updated)
	v := []value{
		number(int64(id)), number(random.Int64N(40_000)), number(random.Int64N(1e12)), text(fmt.Sprintf("PAY-%016X-%06d", random.Uint64(), id%1e6)),
		text(fmt.Sprintf("%d.%02d", cents/100, cents%100)), text(fmt.Sprintf("%d.%04d", cents*2/1e4, cents*2%1e4)),
		text(currencies[random.IntN(len(currencies))]), text(statuses[p.status]), number(random.Int64N(9)), {}, {},
		text(fmt.Sprintf(`{"risk":%d,"channel":"%s"}`, random.IntN(100), [...]string{"web", "app", "pos"}[random.IntN(3)])),
		number(int64(p.version)), {}, {sqlTime(created), strconv.FormatInt(created.UnixMicro(), 10)}, {sqlTime(updated), updated.Format(time.RFC3339Nano)},
	}
	if random.IntN(3) > 0 {
		v[9] = text(fmt.Sprintf("%04d", random.IntN(1e4)))
	}
	if random.IntN(5) > 0 {
		v[10] = text(fmt.Sprintf("%s, order %d", goods[random.IntN(len(goods))], random.IntN(1e8)))
	}
	if p.status >= 2 {
		v[13] = value{updated.Format("'2006-01-02'"), strconv.FormatInt(updated.Unix()/86400, 10)}
	}
	return v
}

// ledger makes up transactions, and keeps the truth of what they did. Row 0 is none of its own.
type ledger struct {
	random *rand.Rand
	rows   []payment
	txns   int32
	truth  truth
}

func newLedger() *ledger {
	return &ledger{random: rand.New(rand.NewPCG(6, 6)), rows: make([]payment, 1)}
}

// transaction adds one of at most some changes. Nineteen in twenty have up to four statements
// of one row each, and the rest one statement of 20 to 200 rows.
func (l *ledger) transaction(sql *strings.Builder, most int) {
	l.txns++
	statements, rows := 1+l.random.IntN(4), 1
	if l.random.IntN(20) == 0 {
		statements, rows = 1, 20+l.random.IntN(181)
	}
	sql.WriteString("BEGIN;")
	for range min(statements, most) {
		switch kind, rows := l.random.IntN(10), min(rows, most); {
		case kind < 5 || len(l.rows) < 500:
			l.insert(sql, rows)
		case kind < 9:
			l.update(sql, l.recent(rows))
		default:
			l.delete(sql, l.recent(rows))
		}
	}
	sql.WriteString("COMMIT;")
}

// recent picks up to some rows that are still there.
func (l *ledger) recent(count int) (ids []int) {
	for id := len(l.rows) - 1 - l.random.IntN(min(len(l.rows)-1, 20_000)); id > 0 && len(ids) < count; id-- {
		if !l.rows[id].gone {
			ids = append(ids, id)
		}
	}
	return ids
}

func (l *ledger) insert(sql *strings.Builder, count int) {
	sql.WriteString("INSERT INTO pay.payments VALUES ")
	for i := range count {
		id, row := len(l.rows), payment{created: l.txns, updated: l.txns}
		l.rows = append(l.rows, row)
		values := row.values(id)
		l.truth.add(id, "c", nil, values)
		if i > 0 {
			sql.WriteByte(',')
		}
		sql.WriteString(tuple(values))
	}
	sql.WriteByte(';')
}

func tuple(values []value) string {
	words := make([]string, len(values))
	for i, v := range values {
		words[i] = orNull(v)
	}
	return "(" + strings.Join(words, ",") + ")"
}

func orNull(v value) string {
	if v.sql == "" {
		return "NULL"
	}
	return v.sql
}

func (l *ledger) update(sql *strings.Builder, ids []int) {
	status := 1 + l.random.Int32N(3)
	var after []value
	for _, id := range ids {
		row := &l.rows[id]
		before := row.values(id)
		row.version, row.status, row.updated = row.version+1, status, l.txns
		after = row.values(id)
		l.truth.add(id, "u", before, after)
	}
	if after != nil {
		fmt.Fprintf(sql, "UPDATE pay.payments SET version = version + 1, status = %s, settled_on = %s, updated_at = %s WHERE id IN %s;", after[7].sql, orNull(after[13]), after[15].sql, list(ids))
	}
}

func (l *ledger) delete(sql *strings.Builder, ids []int) {
	for _, id := range ids {
		l.truth.add(id, "d", l.rows[id].values(id), nil)
		l.rows[id].gone = true
	}
	if ids != nil {
		fmt.Fprintf(sql, "DELETE FROM pay.payments WHERE id IN %s;", list(ids))
	}
}

func list(ids []int) string {
	values := make([]value, len(ids))
	for i, id := range ids {
		values[i] = number(int64(id))
	}
	return tuple(values)
}
