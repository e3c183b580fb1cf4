//go:build integration

package console_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/tieout/tieout/integration/servers"
	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/server"
	"github.com/tieout/tieout/internal/server/feeds"
	"github.com/tieout/tieout/internal/server/servertest"
)

const shopWatch = `name: shop payments
capture: shards.yaml
window: 1s
sides:
  orders:
    from: {table: orders}
    time: committed
    fields: {id: integer, total: decimal(2)}
    amount: total
  payments:
    from: {http: true, key: order, lateness: 100ms}
    time: committed
    fields: {order: integer, paid: decimal(2)}
    amount: paid
match:
  - where: [orders.id = payments.order, orders.total = payments.paid]
invariants:
  within-limit: {changes: orders, check: after.total < 90000}
metrics:
  today: select count(*) as orders, sum(total) as sales, avg(total) as average from orders
  by_city: select city, count(*) as orders, sum(total) as sales from orders group by city
`

func TestALiveBreakHoldsTheGateUntilItsPaymentIsMended(t *testing.T) {
	postgres := servers.For(t, servers.LogicalPostgres)
	db, err := pgx.Connect(t.Context(), servers.PostgresURL(postgres, "postgres"))
	bookstest.Must(t, err)
	defer func() { _ = db.Close(t.Context()) }()
	exec := func(statement string) {
		_, err := db.Exec(t.Context(), statement)
		bookstest.Must(t, err)
	}
	exec(`CREATE TABLE orders_0 (id bigint PRIMARY KEY, city text, total numeric(12, 2)); ALTER TABLE orders_0 REPLICA IDENTITY FULL; CREATE TABLE orders_1 (LIKE orders_0 INCLUDING ALL); ALTER TABLE orders_1 REPLICA IDENTITY FULL`)
	t.Setenv("PGPASSWORD", servers.Password) // a capture's file may not hold it
	dir, source := t.TempDir(), fmt.Sprintf("postgres://%s@%s/postgres?sslmode=disable", servers.User, postgres.Addr)
	file := func(name, text string) feeds.Given {
		bookstest.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
		return feeds.Given{File: filepath.Join(dir, name)}
	}
	s := servertest.Start(t, func(o *server.Options) {
		o.Feeds = feeds.Options{
			Run: true, Watches: []feeds.Given{file("shop.yaml", shopWatch), file("refunds.yaml", "sides: [\n")},
			Captures: []feeds.Given{file("shards.yaml", "sources:\n  east: "+source+"\ntables:\n  orders: public.orders_*\n")},
		}
	})
	for try := 1; ; try++ { // each waits for the watch to start, though not for long
		got := s.Send(servertest.Viewer, "GET", "/api/v1/workspaces/default/live/watch/gate?watch=shop+payments&through=now&wait=1m", nil)
		if got.StatusCode == 200 {
			break
		} else if got.StatusCode != 503 || try == 6 {
			t.Fatal(got.Text)
		}
	}
	b := signedIn(t, s, servertest.Administrator)
	b.Go("/w/default/live")
	b.Sees("this is not valid YAML")
	b.Press("shop payments")
	b.Sees("Updating live")
	b.Sees("Nothing has been counted yet.")
	b.Press("Ask the gate")
	b.Sees("Everything up to this moment has been checked")
	b.Shot("watch-quiet")

	payments := "{\"order\": 40, \"paid\": \"<b>forty</b>\"}\njunk\n"
	for id := 1; id < 40; id++ {
		payments += fmt.Sprintf("{\"order\": %d, \"paid\": %d.25}\n", id, id*id)
	}
	exec(`INSERT INTO orders_0 SELECT n, (ARRAY['Leeds', 'Lyon', '杭州', 'Porto', 'Graz', 'Gent', 'Turin', 'Oslo', 'Brno', 'Cork', 'Bern', 'Riga', '<i>Ulm'])[n % 13 + 1], n * n + 0.25 FROM generate_series(1, 40) n`)
	if got := s.Send(servertest.Operator, "POST", "/api/v1/workspaces/default/live/watch/events?watch=shop+payments&input=payments", payments); got.StatusCode != 202 {
		t.Fatal(got.Text)
	}
	b.Sees("22,150.00")
	b.Sees("<i>Ulm")
	b.Sees("No counterpart")
	b.Press("Ask the gate")
	b.Sees("Open breaks: 1. Violations: 0.")
	b.Sees("Something is in quarantine.")
	b.Shot("watch")

	b.Press("Quarantine")
	b.Sees("Replay all")
	b.Shot("quarantine")
	b.Until(`((link) => link && (link.click(), true))([...document.querySelectorAll("tbody tr")].find((row) => row.innerText.includes("forty"))?.querySelector("a"))`)
	b.Sees("Mend the message")
	b.Shot("entry")
	b.Until(`document.querySelector("[name=text]").value = '{"order": 40, "paid": 1600.25}'`)
	b.Press("Replay as mended")
	b.Sees("administrator asked to replay it.")
	b.Press("Quarantine")
	b.Until(`((box) => box && (box.click(), true))(document.querySelector("[data-every-entry]"))`)
	b.Press("Discard")
	b.Type("#discard [name=note]", "a test message")
	b.Press("Discard")
	b.Sees("Nothing is in quarantine")
	b.Press("Overview")
	b.Sees("Updating live")
	b.Press("Ask the gate")
	b.Sees("Everything up to this moment has been checked")

	// The next message gives away its socket, which is then closed under the page.
	b.Until(`((badge, data) => {
		new MutationObserver(() => (window.said = (window.said ?? "") + badge.textContent)).observe(badge, {childList: true});
		return Object.defineProperty(MessageEvent.prototype, "data", {get() {
			if (!window.cut && this.target.url?.endsWith("/socket")) (window.cut = this.target).close();
			return data.call(this);
		}});
	})(document.querySelector(".connection"), Object.getOwnPropertyDescriptor(MessageEvent.prototype, "data").get)`)
	b.Until(`/Connection lost.*Updating live/.test(window.said)`)
	exec(`INSERT INTO orders_1 VALUES (41, 'Lyon', 99000)`)
	b.Sees("The condition does not hold")

	b.Press("Capture shards")
	b.Sees("public.orders_0, public.orders_1")
	b.Shot("capture")
	b.Press("Snapshot again")
	b.Press("Give the order")
	b.Sees("The capture has the order.")

	if os.Getenv("TIEOUT_TEST_SHOTS") != "" {
		b.SetCookie("tieout_language", "zh")
		b.SetCookie("tieout_theme", "dark")
		for name, path := range map[string]string{"list": "", "capture": "/capture?capture=shards", "down": "/watch?watch=refunds", "watch": "/watch?watch=shop+payments"} {
			b.Go("/w/default/live" + path)
			b.Sees("实时更新中")
			b.Until(`!document.querySelector(".metric > p:not([hidden])")`)
			b.Shot(name + "-zh")
		}
	}
	outsider := s.Cookie(servertest.Outsider)
	b.SetCookie("tieout_language", "en")
	b.Go("/assets/ui/mark.svg") // no page may be following a feed as the person changes
	b.SetCookie(outsider.Name, outsider.Value)
	b.Go("/w/other/live")
	b.Sees("Nothing is being watched yet")
	b.Shot("empty")
}
