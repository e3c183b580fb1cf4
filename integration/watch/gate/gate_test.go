//go:build integration

package gate

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tieout/tieout/integration/servers"
	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/books/upkeep"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/watch/gate"
	"github.com/tieout/tieout/internal/watch/service"
)

var must = bookstest.Must

func TestTheSuitesOnPostgres(t *testing.T) {
	s := servers.For(t, servers.Postgres)
	const watch = "../../../internal/watch/"
	cmd := exec.CommandContext(t.Context(), "go", "test", "-count=1", "-p=2", "-parallel=4", watch+"record", watch+"gate", watch+"quarantine")
	cmd.Env = append(os.Environ(), "TIEOUT_TEST_POSTGRES="+servers.PostgresURL(s, "postgres"))
	must(t, servers.Run(cmd))
}

const captureFile = `kafka: kafka://%[1]s
heartbeat: 100ms
sources:
  db: %[2]s
  theirs: {url: "kafka://%[1]s", format: goldengate, topics: [theirs], lateness: 300ms, types: {AMOUNT: integer}}
tables:
  prizes: {from: public.prizes, sources: db}
  refunds: {from: PAY.REFUNDS, sources: theirs}
`

const watchFile = `capture: shards.yaml
books: %s
partitions: 2
invariants:
  prize: {rows: prizes, check: amount > 0}
  refund: {rows: refunds, check: AMOUNT > 0}
`

func TestNowThroughADatabaseATopicAndKafka(t *testing.T) {
	t.Setenv("PGPASSWORD", servers.Password)
	database, kafka, dir := servers.For(t, servers.LogicalPostgres), servers.For(t, servers.Kafka), t.TempDir()
	db, err := servers.OpenPostgres(database)
	must(t, err)
	defer func() { must(t, db.Close()) }()
	run := func(statement string) {
		_, err := db.Exec(statement)
		must(t, err)
	}
	run(`CREATE SCHEMA books; CREATE TABLE prizes (id int PRIMARY KEY, amount int); ALTER TABLE prizes REPLICA IDENTITY FULL; INSERT INTO prizes VALUES (1, 5)`)
	client, err := kgo.NewClient(kgo.SeedBrokers(kafka.Addr), kgo.DefaultProduceTopic("theirs"), kgo.UnknownTopicRetries(-1), kgo.MetadataMinAge(10*time.Millisecond))
	must(t, err)
	defer client.Close()
	_, err = kadm.NewClient(client).CreateTopic(t.Context(), 1, 1, nil, "theirs")
	must(t, err)
	refund := func(id, amount int) {
		const message = `{"table":"PAY.REFUNDS","op_type":"I","op_ts":%q,"primary_keys":["ID"],"after":{"ID":%d,"AMOUNT":%d}}`
		must(t, client.ProduceSync(t.Context(), kgo.StringRecord(fmt.Sprintf(message, time.Now().UTC().Format("2006-01-02 15:04:05.000000"), id, amount))).FirstErr())
	}
	refund(1, 5)
	url := "postgres://" + servers.User + "@" + database.Addr + "/postgres?sslmode=disable"
	ann := bookstest.Open(t, url+"&search_path=books", books.Options{Create: true, Files: t.TempDir()})
	must(t, os.WriteFile(filepath.Join(dir, "shards.yaml"), fmt.Appendf(nil, captureFile, kafka.Addr, url), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "draw.yaml"), fmt.Appendf(nil, watchFile, url+"&search_path=books"), 0o600))
	open := func() *service.Service {
		f, err := service.Load(filepath.Join(dir, "draw.yaml"), plan.Args{})
		must(t, err)
		s, err := service.Open(t.Context(), f, slog.New(slog.NewTextHandler(t.Output(), nil)))
		must(t, err)
		t.Cleanup(s.Close)
		return s
	}
	before, watch, asker := time.Now(), open(), open()
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	running.Go(func() {
		if err := watch.Run(ctx, service.Options{Capture: true}); err != nil {
			t.Error(err)
		}
	})
	expect := func(through string, wait time.Duration, want gate.Verdict, violations int64) *gate.Answer {
		t.Helper()
		a, err := gate.Ask(t.Context(), asker.Board, through, wait)
		if must(t, err); a.Verdict != want || a.Violations != violations {
			t.Fatalf("through %s the answer is %+v, want %s with %d violations", through, a, want, violations)
		}
		return a
	}
	const long = 90 * time.Second
	clean := expect("now", long, gate.Clean, 0).Through.Format(time.RFC3339Nano)
	expect(before.Format(time.RFC3339Nano), long, gate.Unknown, 0) // the snapshot came later
	backup := filepath.Join(dir, "backup")
	_, err = upkeep.Backup(ctx, ann, backup)
	must(t, err)

	run(`INSERT INTO prizes VALUES (2, -1)`)
	expect("now", long, gate.Broken, 1)
	refund(2, -1)
	broken := expect("now", long, gate.Broken, 2).Through.Format(time.RFC3339Nano)
	expect(clean, long, gate.Clean, 0)

	archive, err := upkeep.OpenArchive(ctx, backup)
	must(t, err)
	defer archive.Close()
	_, err = upkeep.Restore(ctx, ann, archive, true)
	must(t, err)
	expect(broken, long, gate.Broken, 2)

	cancel()
	running.Wait()
	expect(clean, 0, gate.Clean, 0)
	expect("now", time.Second, gate.Unknown, 2)
}
