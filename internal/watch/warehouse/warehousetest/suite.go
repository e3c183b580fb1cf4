package warehousetest

import (
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/job/jobtest"
)

// Accounts and payouts always add up to the pool.
var (
	Accounts = jobtest.Table("accounts", "id integer key", "balance integer", "memo text")
	payouts  = jobtest.Table("payouts", "id text key", "amount integer")
)

// Run runs the suite, with a new target for each case.
func Run(t *testing.T, open func(*testing.T) Target) {
	for name, test := range map[string]func(*testing.T, Target){
		"whole transactions": wholeTransactions, "a backlog": backlog, "values": values, "misfits": misfits, "a clash": clash,
		"truncation": truncation, "reshaping": reshaping, "filling": filling, "another's table": anothersTable,
	} {
		t.Run(name, func(t *testing.T) { test(t, open(t)) })
	}
}

// wholeTransactions moves money between two tables, in rounds that split transactions, while loaders are killed and ousted.
func wholeTransactions(t *testing.T, target Target) {
	const accounts, opening = 20, 1000
	w, random := NewWorld(t, target, Accounts, payouts), rand.New(rand.NewPCG(1, 2))
	balances, paid := map[int]int{}, map[string]int{}
	account := func(id int) change.Change { return Put(Accounts, strconv.Itoa(id), strconv.Itoa(balances[id]), "") }
	for id := range accounts {
		balances[id] = opening
		w.Round(false, account(id))
	}
	owner := w.Start()
	w.Settle(owner)

	var reading sync.WaitGroup
	done, moments := make(chan struct{}), map[string]bool{}
	reading.Go(func() {
		for {
			var total int
			var at sql.NullString
			err := w.DB.QueryRow("select (select sum(balance) from accounts) + (select coalesce(sum(amount), 0) from payouts), (select "+w.AsText("safe_point")+" from tieout_loads)").Scan(&total, &at)
			if moments[at.String] = true; err != nil || total != accounts*opening {
				t.Errorf("a reader found %d at %s: %v", total, at.String, err)
				return
			}
			select {
			case <-done:
				return
			default:
			}
		}
	})
	finish := sync.OnceFunc(func() { close(done); reading.Wait() })
	defer finish()
	for n := range 120 {
		id, key := random.IntN(accounts), fmt.Sprint("p", random.IntN(30))
		payout := jobtest.Change(payouts, 0, 0, jobtest.Row(key, "0"), nil)
		balances[id] += paid[key]
		if paid[key] = random.IntN(3) * random.IntN(50); paid[key] > 0 {
			balances[id], payout = balances[id]-paid[key], Put(payouts, key, strconv.Itoa(paid[key]))
		}
		w.Round(false, account(id))
		switch n % 40 {
		case 10, 20:
			owner.Kill()
			owner = w.Start()
		case 30: // the old one runs on
			old := owner
			owner = w.Start()
			w.Round(true, payout)
			for !isClosed(old.ended) {
				w.Settle(owner)
			}
			if !errors.Is(old.err, bus.ErrFenced) {
				t.Fatalf("the old owner ended with %v", old.err)
			}
		}
		if w.Round(random.IntN(2) == 0, payout); n%8 == 7 {
			w.Settle(owner)
		}
	}
	w.Settle(owner)
	if finish(); len(moments) < 5 {
		t.Errorf("the reader saw only %d moments", len(moments))
	}
	if w.Agrees(); w.Restated != 2 {
		t.Errorf("rows were asked for %d times", w.Restated)
	}
}

func isClosed(c chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// backlog is one transaction that memory does not hold, and whose last rows have another column.
func backlog(t *testing.T, target Target) {
	w := NewWorld(t, target, Accounts)
	owner := w.Start()
	w.Settle(owner)
	memo := strings.Repeat("m", 8<<10)
	for round := range 14 {
		var changes []change.Change
		for i := range 250 {
			changes = append(changes, Put(Accounts, strconv.Itoa(round%10*250+i), strconv.Itoa(round), memo))
		}
		w.Round(false, changes...)
	}
	w.Round(false, Put(jobtest.Table("accounts", "id integer key", "balance integer", "memo text", "tier text"), "0", "0", "", "gold"))
	w.Expect("select count(*) from accounts", "0")
	w.Settle(owner)
	w.Expect("select count(*), sum(balance), sum(length(memo)), max(tier) from accounts", fmt.Sprintf("2500|%d|%d|gold", 250*(4+5+6+7+8+9+10+11+12+13)-10, 2499*len(memo)))
}

func truncation(t *testing.T, target Target) {
	s := *Accounts
	s.Merged, s.Namespaced = true, true
	merged := change.NewSchema(s)
	row := func(shard, id string) change.Change {
		c := Put(merged, id, "1", shard)
		c.Origin, c.Namespace = "db/"+shard+".accounts", shard
		return c
	}
	w := NewWorld(t, target, merged)
	owner := w.Start()
	w.Round(true, row("east", "1"), row("east", "2"), row("west", "1"), row("", "1"))
	w.Settle(owner)
	w.Round(true, row("east", "3"), change.Change{Op: change.Truncate, Schema: merged, Key: change.RowOf("db/east.accounts")}, row("east", "4"))
	w.Settle(owner)
	w.Expect("select id, _tieout_namespace from accounts", "4|east", "1|west", "1|")
	w.Round(true, row("west", "5"), change.Change{Op: change.Truncate, Schema: merged}, row("west", "6"))
	w.Settle(owner)
	w.Expect("select id from accounts", "6")
}

func reshaping(t *testing.T, target Target) {
	first := jobtest.Table("order-lines", "id integer key", "select text", "total decimal(2)", "gone text")
	w := NewWorld(t, target, first)
	owner := w.Start()
	w.Round(true, Put(first, "1", "a", "1.50", "x"))
	w.Settle(owner)

	grown := jobtest.Table("order-lines", "id integer key", "select text", "total decimal(4)", "gone text", "名前 text", "more integer")
	w.Round(true, Put(grown, "2", "b", "0.0001", "y", "王", "7"))
	w.Settle(owner)
	w.Expect("select "+w.AsText("total")+`, "名前" from "order-lines"`, "1.5000|<null>", "0.0001|王")

	rebuilt := jobtest.Table("order-lines", "id integer key", "select integer", "total decimal(2)")
	w.Round(false, change.Change{Op: change.Truncate, Schema: rebuilt}, Put(rebuilt, "3", "30", "3.00"))
	w.Settle(owner)
	w.Agrees()
	w.Expect(`select "select" + 1 from "order-lines"`, "31")
	if _, err := w.DB.Exec(w.SQL(`select gone from "order-lines"`)); err == nil {
		t.Error("a column that the rebuilt table lacks is still there")
	}

	rekeyed := jobtest.Table("order-lines", "id integer key", "line integer key")
	w.Round(false, change.Change{Op: change.Truncate, Schema: rekeyed}, Put(rekeyed, "3", "1"), Put(rekeyed, "3", "2"))
	w.Settle(owner)
	w.Agrees()

	// A job that starts again under another key may not say that its rows have gone.
	clear(w.rows["order-lines"])
	w.Round(true, Put(first, "9", "z", "9.00", "x"))
	w.Settle(owner)
	w.Agrees()
}

func filling(t *testing.T, target Target) {
	w := NewWorld(t, target, Accounts, payouts)
	w.Round(true, Put(Accounts, "1", "10", "a"), Put(Accounts, "2", "20", "b"), Put(payouts, "p", "5"), Put(payouts, "q", "6"))
	w.Settings = "tables: accounts"
	owner := w.Start()
	w.Settle(owner)
	w.Expect("select id from accounts", "1", "2")

	for name, spoil := range []func(){
		func() { w.Settings = "" }, // a new table
		func() { w.Exec("drop table accounts") },
		func() { w.Exec("delete from tieout_loads") },
		func() { // the position has expired, and with it a delete
			w.Round(true, jobtest.Change(payouts, 0, 0, jobtest.Row("q", "6"), nil))
			w.NewBus()
		},
	} {
		owner.Kill()
		spoil()
		w.Round(true, Put(Accounts, "1", strconv.Itoa(name), "a"))
		owner = w.Start()
		w.Settle(owner)
		w.Agrees()
	}

	w.Exec("delete from accounts")
	w.Round(true, Put(Accounts, "3", "30", "c"))
	w.Settle(owner)
	if w.Agrees(); w.Restated != 8 {
		t.Errorf("rows were asked for %d times", w.Restated)
	}
}

func anothersTable(t *testing.T, target Target) {
	w := NewWorld(t, target, Accounts)
	w.Exec("create table accounts (id bigint primary key, balance bigint, memo text, mine integer default 7)")
	w.Exec("insert into accounts (id) values (99)")
	w.Round(true, Put(Accounts, "1", "10", "a"))
	w.Stops(w.Start(), "accounts", "did not load")
	w.Expect("select id from accounts", "99")
	w.Exec("delete from accounts")
	owner := w.Start()
	w.Settle(owner)
	w.Round(true, Put(Accounts, "1", "11", "a"))
	w.Settle(owner)
	w.Expect("select id, balance, mine from accounts", "1|11|7")
}
