//go:build integration

// Package program takes the built tieout from MySQL and PostgreSQL to tail and a sink, as a newcomer would.
package program

import (
	"bufio"
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tieout/tieout/bench/rig"
	"github.com/tieout/tieout/integration/servers"
)

const secret = "s3cr#t/pw"

type desk struct {
	*testing.T
	ctx          context.Context
	dir, program string
}

func (d desk) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d desk) sql(db *sql.DB, statements ...string) {
	d.Helper()
	for _, s := range statements {
		if _, err := db.ExecContext(d.ctx, s); err != nil {
			d.Fatalf("%s: %v", s, err)
		}
	}
}

func (d desk) keep(db *sql.DB, err error) *sql.DB {
	d.must(err)
	d.Cleanup(func() { _ = db.Close() })
	return db
}

// command has the passwords, unless it is tail, which needs none.
func (d desk) command(line string) *exec.Cmd {
	cmd := exec.CommandContext(d.ctx, d.program, strings.Fields(line)...)
	cmd.Dir, cmd.Env = d.dir, []string{"HOME=" + d.dir}
	if !strings.HasPrefix(line, "tail") {
		cmd.Env = append(cmd.Env, "PGPASSWORD="+secret, "MYSQL_PWD="+secret)
	}
	return cmd
}

// run wants an exit status, and output that matches some patterns.
func (d desk) run(status int, line string, patterns ...string) string {
	d.Helper()
	cmd := d.command(line)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status || bytes.Contains(out, []byte(secret)) {
		d.Fatalf("tieout %s: %v, want status %d and no password:\n%s", line, err, status, out)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).Match(out) {
			d.Fatalf("tieout %s does not say /%s/:\n%s", line, pattern, out)
		}
	}
	return string(out)
}

// start runs the capture, and returns the URL of its metrics and what stops it.
func (d desk) start() (metrics string, stop func()) {
	cmd := d.command("capture shop.yaml --metrics 0 --json")
	stderr, err := cmd.StderrPipe()
	d.must(errors.Join(err, cmd.Start()))
	log := bufio.NewReader(stderr)
	first, err := log.ReadString('\n')
	if metrics = gjson.Get(first, "url").Str; metrics == "" {
		d.Fatalf("the capture said %q: %v", first, err)
	}
	rest := make(chan []byte, 1)
	go func() {
		text, _ := io.ReadAll(log)
		rest <- text
	}()
	stop = sync.OnceFunc(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		text := <-rest
		if err := cmd.Wait(); err != nil || d.Failed() || bytes.Contains(text, []byte(secret)) {
			d.Errorf("the capture ended with %v, and logged:\n%s", err, text)
		}
	})
	d.Cleanup(stop)
	return metrics, stop
}

// expect takes what tail has not printed before, and adds it to a file.
func (d desk) expect(want ...string) {
	d.Helper()
	out := d.run(0, "tail shop.yaml --position tail.position --until now", `{"table":"orders","safe":"`)
	f, err := os.OpenFile(filepath.Join(d.dir, "received.jsonl"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	d.must(err)
	_, err = f.WriteString(out)
	d.must(errors.Join(err, f.Close()))
	var got []string
	for line := range strings.Lines(out) {
		if c := gjson.Parse(line); c.Get("id").Exists() {
			got = append(got, strings.TrimSpace(fmt.Sprint(c.Get("origin"), " ", c.Get("op"), " ", c.Get("key.id"), " ", c.Get("after.total"))))
		}
	}
	// The order holds only within a source.
	slices.SortStableFunc(got, func(a, b string) int { return strings.Compare(a[:4], b[:4]) })
	if !slices.Equal(got, want) {
		d.Fatalf("tail printed %q, want %q", got, want)
	}
}

// statementsFor returns those that a check printed for one source.
func statementsFor(source, report string) (statements []string) {
	for line := range strings.Lines(regexp.MustCompile(`source ` + source + `:\n(  .*\n)*`).FindString(report)) {
		if strings.HasPrefix(line, "    ") && !strings.HasPrefix(line, "    --") {
			statements = append(statements, line)
		}
	}
	return statements
}

func TestFromTwoDatabasesToTailAndACopy(t *testing.T) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	t.Cleanup(cancel)
	d := desk{T: t, ctx: ctx, dir: t.TempDir()}
	var err error
	d.program, err = rig.Build(ctx, d.dir)
	d.must(err)
	myServer, pgServer := servers.For(t, servers.BinlogMySQL()), servers.For(t, servers.LogicalPostgres)
	my, admin := d.keep(servers.OpenMySQL(myServer)), d.keep(servers.OpenPostgres(pgServer))
	d.sql(admin, "CREATE ROLE capture LOGIN PASSWORD '"+secret+"'", "CREATE DATABASE shop OWNER capture", "CREATE DATABASE copied OWNER capture")
	pg, copied := d.keep(sql.Open("pgx", servers.PostgresURL(pgServer, "shop"))), d.keep(sql.Open("pgx", servers.PostgresURL(pgServer, "copied")))
	const table = "CREATE TABLE shop.orders (id bigint PRIMARY KEY, total decimal(12,2))"
	d.sql(my, "CREATE DATABASE shop", table, "INSERT INTO shop.orders VALUES (1, 23.40)",
		"CREATE USER capture IDENTIFIED BY '"+secret+"'", "GRANT SELECT ON shop.* TO capture", "SET GLOBAL binlog_row_metadata = MINIMAL")
	d.sql(pg, "CREATE SCHEMA shop AUTHORIZATION capture", table, "ALTER TABLE shop.orders OWNER TO capture", "INSERT INTO shop.orders VALUES (2, 0.10)")
	d.must(os.WriteFile(filepath.Join(d.dir, "shop.yaml"), fmt.Appendf(nil, `heartbeat: 100ms
sources:
  east: mysql://capture@%s
  west: postgres://capture@%[2]s/shop
tables:
  orders: shop.orders
sinks:
  warehouse: postgres://capture@%[2]s/copied
`, myServer.Addr, pgServer.Addr), 0o644))

	// What the check prints is all that it takes.
	report := d.run(1, "capture check shop.yaml", "binlog_row_metadata", "may not replicate")
	d.sql(my, statementsFor("east", report)...)
	d.sql(pg, statementsFor("west", report)...)
	d.run(0, "capture check shop.yaml", "table orders, 2 shards: ok", "shop: ready")

	_, stop := d.start()
	d.expect("east/shop.orders read 1 23.40", "west/shop.orders read 2 0.10")
	d.run(2, "capture shop.yaml", "another process|running")
	stop()
	d.sql(my, "UPDATE shop.orders SET id = 3")
	metrics, _ := d.start()
	d.sql(pg, "UPDATE shop.orders SET total = 7", "INSERT INTO shop.orders VALUES (4, 1.5)")
	d.expect("east/shop.orders delete 1", "east/shop.orders insert 3 23.40", "west/shop.orders update 2 7.00", "west/shop.orders insert 4 1.50")

	d.run(0, "capture verify shop.yaml --sink warehouse", "3 rows, and 3 in warehouse; the copy is equal")
	d.sql(copied, "UPDATE orders SET total = 7.01 WHERE id = 2")
	d.run(1, "capture verify shop.yaml --sink warehouse", `altered +orders id=2: total is 7(.00)?, and 7.01 in the copy`)
	d.run(0, "capture verify shop.yaml --sink warehouse --repair --json", `"repaired":1`)
	var rows string
	d.must(copied.QueryRowContext(ctx, "SELECT string_agg(id || '=' || total, ' ' ORDER BY id) FROM orders").Scan(&rows))
	if rows != "2=7.00 3=23.40 4=1.50" {
		t.Errorf("the copy has %s", rows)
	}

	d.run(0, "capture verify shop.yaml", "6 indexed and 6 found")
	d.run(0, "capture index shop.yaml orders --key 2", `^read of orders.*\nupdate of orders.*\n$`)
	d.run(0, "capture verify shop.yaml --received received.jsonl", "6 indexed and 6 found")
	received, err := os.ReadFile(filepath.Join(d.dir, "received.jsonl"))
	d.must(errors.Join(err, os.WriteFile(filepath.Join(d.dir, "altered.jsonl"), bytes.Replace(received, []byte(`"1.50"`), []byte(`"1.05"`), 1), 0o644)))
	d.run(1, "capture verify shop.yaml --received altered.jsonl", `altered: insert of orders, key "4"`)

	response, err := http.Get(metrics)
	d.must(err)
	body, err := io.ReadAll(response.Body)
	d.must(errors.Join(err, response.Body.Close()))
	for _, want := range []string{`source_changes_total{capture="shop",source="east"} 3`, `table_lag_seconds{capture="shop",table="orders"}`, `source_retained_log_bytes{capture="shop",source="west"}`} {
		if !bytes.Contains(body, []byte("tieout_capture_"+want)) {
			t.Errorf("the metrics lack %s:\n%s", want, body)
		}
	}
}
