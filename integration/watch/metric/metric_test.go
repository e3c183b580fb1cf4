//go:build integration

// Package metric_test follows metrics of a real PostgreSQL, through two processes of a watch on Kafka.
package metric_test

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tieout/tieout/integration/servers"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/watch/metric/follow"
	"github.com/tieout/tieout/internal/watch/service"
)

// PostgreSQL runs this as it stands.
const sales = `select cast(sold_at at time zone 'Asia/Shanghai' as date) as day, branch, count(*), count(distinct agent) agents,
    sum(premium), round(avg(premium), 2) mean, max(premium), sum(premium) filter (where agent % 2 = 0) as even
    from policies p where p.id <> 7 group by day, 2 having count(*) > 1;`

type trial struct {
	*testing.T
	ctx context.Context
	db  *pgx.Conn
	dir string
}

func (t *trial) must(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (t *trial) exec(statements string) {
	t.Helper()
	_, err := t.db.Exec(t.ctx, statements)
	t.must(err)
}

// start runs a process with a folder of its own, and returns its URL.
func (t *trial) start(name, statement string, captures bool) (url string, stop func()) {
	path := filepath.Join(t.dir, name+".yaml")
	text := "name: insurer\ncapture: capture.yaml\nlisten: 0\nstate: %s\nmetrics:\n  book: select sum(premium) from policies\n  sales: %s\n"
	t.must(os.WriteFile(path, fmt.Appendf(nil, text, name, statement), 0o666))
	file, err := service.Load(path, plan.Args{})
	t.must(err)
	s, err := service.Open(t.ctx, file, slog.New(slog.NewTextHandler(t.Output(), nil)).With("process", name))
	t.must(err)
	ctx, cancel := context.WithCancel(t.ctx)
	urls, done := make(chan string, 1), make(chan error, 1)
	go func() {
		done <- s.Run(ctx, service.Options{Capture: captures, Listening: func(url string) { urls <- url }})
		close(urls)
	}()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			t.Error(err)
		}
		s.Close()
	})
	t.Cleanup(stop)
	return <-urls, stop
}

// shuffle moves premiums between policies, and policies between groups. The book's total stays as it is.
func (t *trial) shuffle(random *rand.Rand) {
	for range 100 {
		a, b := 1+random.IntN(300), 1+random.IntN(300)
		t.exec(fmt.Sprintf(`begin;
			update policies set premium = premium - 12.34, branch = (array['north', 'south', '', null])[%[3]d] where id = %[1]d;
			create temporary table moved on commit drop as select * from policies where id = %[2]d;
			delete from policies where id = %[2]d;
			insert into policies select id, branch, agent + 1, premium + 12.34, sold_at + interval '5 hours' from moved;
			commit`, a, b, 1+random.IntN(4)))
	}
}

// compare follows a copy past the present, and compares it with PostgreSQL's own result.
func (t *trial) compare(c *follow.Copy, statement string) {
	t.Helper()
	now := time.Now()
	t.must(c.Follow(t.ctx, func(m *follow.Message) bool { return m.Through.Before(now) }))
	var got, want []string
	for _, row := range c.Rows {
		values, err := row.Values()
		t.must(err)
		var line []string
		for _, column := range c.Columns[:len(c.Columns)-1] {
			value, isSet := values[column.Name]
			line = append(line, fmt.Sprint(value, isSet))
		}
		got = append(got, strings.Join(line, "|"))
	}
	results, err := t.db.PgConn().Exec(t.ctx, statement).ReadAll()
	t.must(err)
	for _, row := range results[0].Rows {
		var line []string
		for _, value := range row {
			line = append(line, fmt.Sprint(string(value), value != nil))
		}
		want = append(want, strings.Join(line, "|"))
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Fatalf("the metric is\n%s\nand PostgreSQL gives\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestMetricsEqualPostgres(test *testing.T) {
	postgres, kafka := servers.For(test, servers.LogicalPostgres), servers.For(test, servers.Kafka)
	ctx, cancel := context.WithTimeout(test.Context(), 4*time.Minute)
	defer cancel()
	t, random := &trial{T: test, ctx: ctx, dir: test.TempDir()}, rand.New(rand.NewPCG(1, 2))
	var err error
	t.db, err = pgx.Connect(ctx, servers.PostgresURL(postgres, "postgres"))
	t.must(err)
	t.exec(`create table policies (id integer primary key, branch text, agent integer, premium numeric(12, 2), sold_at timestamptz);
		alter table policies replica identity full;
		insert into policies select i, 'north', i % 9, 100, timestamptz '2026-11-30 00:00Z' + i * interval '17 minutes' from generate_series(1, 300) i`)
	t.Setenv("PGPASSWORD", servers.Password)
	text := "name: books\nkafka: kafka://%s\nsources: {db: 'postgres://%s@%s/postgres'}\ntables: {policies: public.policies}\n"
	t.must(os.WriteFile(filepath.Join(t.dir, "capture.yaml"), fmt.Appendf(nil, text, kafka.Addr, servers.User, postgres.Addr), 0o666))

	first, stopFirst := t.start("first", sales, true)
	c, book := &follow.Copy{Metric: "sales", URLs: []string{first}}, &follow.Copy{Metric: "book", URLs: []string{first}}
	t.compare(c, sales)
	watching, stopWatching := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() {
		_ = book.Follow(watching, func(m *follow.Message) bool { // it ends with its context
			if len(m.Rows) > 0 && !strings.Contains(string(m.Rows[0].RawMessage), `"30000.00"`) {
				t.Errorf("a client saw half a transaction: %s", m.Rows[0])
			}
			return true
		})
	})
	t.shuffle(random)
	second, stopSecond := t.start("second", sales, false)
	t.shuffle(random)
	c.URLs = []string{second}
	t.compare(c, sales)
	stopWatching()
	if watcher.Wait(); c.Snapshots != 1 || book.Snapshots != 1 {
		t.Errorf("the client that moved to the second process has had %d snapshots, and the other %d", c.Snapshots, book.Snapshots)
	}

	stopSecond()
	stopFirst()
	t.shuffle(random)
	changed := strings.Replace(sales, "max(premium)", "min(premium)", 1)
	c.URLs[0], _ = t.start("first", changed, true)
	t.compare(c, changed)
	t.exec("truncate policies")
	t.compare(c, changed)
}
