//go:build integration

package flowing

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/tieout/tieout/bench/rig"
	"github.com/tieout/tieout/integration/servers"
)

// memo would drop a table or make a file, if it were pasted into SQL or a shell.
const memo = `x'); DROP TABLE dw.daily; -- $(touch pasted) ` + "`touch pasted`"

var provinces = []string{"north", "south"}

// The night has every way of writing. Its running total makes each date rest on the one before.
const (
	nightFlow = `flow: night
partitions: [north, south]
params:
  memo: "` + memo + `"
defaults: {retries: 100, retry_after: 50ms}
tasks:
  arrive:   {each: partition, arrive: {files: "in/{partition}-{date}.csv", marker: .sha256}}
  backup:   {each: partition, needs: arrive, backup: archive}
  validate: {each: partition, needs: backup, validate: {checksum: .sha256}}
  load:
    each: partition
    needs: validate
    load:
      fields: {ref: text, due: decimal(2)}
      into: ods.payments
      partition: {day: date, province: partition}
      quality: [{unique: ref}]
  model:
    sql:
      query: |
        select province, count(*) filter (day = :date) as payments, sum(due) as running, :memo as memo
        from ods.payments where day <= :date group by province
      into: dw.daily
      partition: {day: date}
  reconcile: {each: partition, reconcile: plan.yaml}
  copy:
    sync: {from: ods.payments, incremental: day, key: ref, connection: mart, into: mart.payments}
  score:
    needs: model
    command: {run: [sh, score.sh, "{date}", "{memo}"], include: score.sh}
  job:
    needs: model
    http: {connection: service, start: "/jobs/{date}"}
`
	reportFlow = `flow: report
defaults: {retries: 100, retry_after: 50ms}
tasks:
  totals:
    sql: {connection: mart, engine: postgres, query: "select province, sum(due) as due from mart.payments where day = :date group by province", into: mart.totals, partition: {day: date}}
  export:
    export: {query: "select * from dw.daily where day = :date order by province", to: "out/{date}.csv", checksum: sha256}
`
	score = `sleep 0.2; mkdir -p scores; printf '%s\n' "$2" > "scores/$1"` + "\n"
	plan  = `name: payments
sides:
  billing:
    connection: warehouse
    query: select ref, due from ods.payments where day = :date and province = :partition order by ref
    fields: {ref: text, due: decimal(2)}
    amount: due
  bank:
    from: bank/{partition}-{date}.csv
    fields: {ref: text, paid: decimal(2)}
    amount: paid
match:
  - where: [billing.ref = bank.ref, billing.due = bank.paid]
`
)

// site is books, a warehouse, a database and a service of their own, with both flows released.
type site struct {
	*Drill
	rig.Desk
	mart    *sql.DB
	name    string
	service *httptest.Server
	days    int   // that have files
	cents   int64 // in all of those

	mu   sync.Mutex
	jobs map[string]map[string]bool // by path: the keys with which it was started
}

func dateOf(day int) string {
	return time.Date(2026, 1, 1+day, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
}

func (d *Drill) newSite(ctx context.Context, name string, inPostgres bool) (s *site, err error) {
	s = &site{Drill: d, name: name, Desk: rig.Desk{Program: d.Tieout, Dir: filepath.Join(d.Work, name)}, jobs: map[string]map[string]bool{}}
	for _, database := range []string{name, name + "_trial", name + "_books"} {
		if _, err := d.admin.ExecContext(ctx, "CREATE DATABASE "+database); err != nil {
			return nil, err
		}
	}
	if s.mart, err = sql.Open("pgx", servers.PostgresURL(d.postgres, name)); err != nil {
		return nil, err
	}
	if inPostgres {
		s.Books = servers.PostgresURL(d.postgres, name+"_books")
	}
	s.service = httptest.NewServer(http.HandlerFunc(s.hear))
	connections := func(database, path string) string {
		return fmt.Sprintf("mart: {url: %q}\nservice: {url: %q}\n", servers.PostgresURL(d.postgres, database), s.service.URL+path)
	}
	err = s.Write("night.yaml", nightFlow, "report.yaml", reportFlow, "score.sh", score, "plan.yaml", plan,
		"production.yaml", connections(name, "/production"), "development.yaml", connections(name+"_trial", "/development"))
	if err := errors.Join(err, s.deliver(1), s.Do(ctx, "books init",
		"workspace set --env production --commands --connections production.yaml", "workspace set --env development --commands --connections development.yaml"),
		s.Release(ctx, "night", dateOf(0)), s.Release(ctx, "report", dateOf(0))); err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

func (s *site) hear(_ http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.jobs[r.URL.Path] == nil {
		s.jobs[r.URL.Path] = map[string]bool{}
	}
	s.jobs[r.URL.Path][r.Header.Get("Idempotency-Key")] = true
}

func (s *site) close() error {
	s.service.Close()
	return s.mart.Close()
}

// deliver writes the files up to some number of days. The bank lacks the first payment of each.
func (s *site) deliver(days int) (err error) {
	for ; s.days < days && err == nil; s.days++ {
		random := rand.New(rand.NewPCG(s.Seed, uint64(s.days)))
		for _, province := range provinces {
			var rows strings.Builder
			for i := range s.Rows {
				cents := 1 + random.Int64N(100_000)
				fmt.Fprintf(&rows, "%s-%d-%d,%d.%02d\n", province, s.days, i, cents/100, cents%100)
				s.cents += cents
			}
			name, billing := province+"-"+dateOf(s.days)+".csv", "ref,due\n"+rows.String()
			_, paid, _ := strings.Cut(rows.String(), "\n")
			err = errors.Join(err, s.Write("in/"+name, billing, "in/"+name+".sha256", fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(billing)), name), "bank/"+name, "ref,paid\n"+paid))
		}
	}
	return err
}

// backfill asks for all the days up to some number, and so again for those that it has asked for.
func (s *site) backfill(ctx context.Context, days int) error {
	dates := " --from " + dateOf(0) + " --through " + dateOf(days-1)
	return errors.Join(s.deliver(days), s.Do(ctx, "flow backfill report"+dates, "flow backfill night"+dates))
}
