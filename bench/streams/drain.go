//go:build integration

package streams

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tieout/tieout/bench/rig"
	"github.com/tieout/tieout/integration/servers"
)

// Drained is what one entrant took over the backlog.
type Drained struct {
	Took  time.Duration
	Bytes int64 // of its messages, before compression
	// Ours only.
	CPU  time.Duration
	Peak int64
}

// race is one backlog, and those who drain it.
type race struct {
	*Bench
	name           string
	db             *sql.DB
	ledger         *ledger
	warming, timed servers.Debezium
	capture        *rig.Capture
}

const drainFile = `sources:
  pay: {connection: pay}
tables:
  payments: {from: pay.payments, partitions: %d}
sinks:
  envelope: {kind: debezium, url: "kafka://%s", into: "%s_tieout.pay.{table}", compression: lz4, decimals: string}
`

// Drain writes a backlog while nobody captures it. Debezium then drains all of it twice in one
// process, and its better time counts, from its first message on. Tieout is timed from the start of its process.
func (b *Bench) Drain(ctx context.Context, from Database, changes int) (ours, theirs Drained, err error) {
	r := &race{Bench: b, name: strings.ToLower(from.Name), ledger: newLedger()}
	server, err := servers.Start(from.server)
	if err != nil {
		return ours, theirs, err
	}
	defer server.Stop()
	if r.db, err = from.open(server); err != nil {
		return ours, theirs, err
	}
	defer func() { _ = r.db.Close() }()
	connect, err := servers.Start(servers.Connect(b.kafka.Server, debeziumFlags...))
	if err != nil {
		return ours, theirs, err
	}
	defer connect.Stop()
	r.warming, r.timed = servers.Debezium{Connect: connect, Name: r.name + "_warming"}, servers.Debezium{Connect: connect, Name: r.name + "_debezium"}
	if r.capture, err = rig.NewCapture(b.Program, b.Dir, r.name, fmt.Sprintf(drainFile, partitions, b.kafka.Addr, r.name), "PAY="+from.url(server)); err != nil {
		return ours, theirs, err
	}
	if err = r.capture.Stop(r.lineUp(ctx, from, server)); err != nil {
		return ours, theirs, err
	}
	log.Printf("%s: writing %d changes", from.Name, changes)
	if err = r.ledger.write(ctx, r.db, changes); err != nil {
		return ours, theirs, err
	}
	for _, d := range []servers.Debezium{r.warming, r.timed} {
		took, err := r.runDebezium(ctx, d)
		if err != nil {
			return ours, theirs, err
		}
		log.Printf("%-44s %7.2f s", d.Name, took.Seconds())
		theirs.Took = min(cmp.Or(theirs.Took, took), took)
	}
	connect.Stop()
	if ours, err = r.runOurs(ctx); err != nil {
		return ours, theirs, err
	}
	log.Printf("%-44s %7.2f s", r.name+"_tieout", ours.Took.Seconds())
	var checks errgroup.Group
	for prefix, d := range map[string]*Drained{r.warming.Name: {}, r.timed.Name: &theirs, r.name + "_tieout": &ours} {
		checks.Go(func() (err error) {
			d.Bytes, err = r.ledger.truth.check(ctx, b.kafka, topicOf(prefix))
			return err
		})
	}
	err = checks.Wait()
	return ours, theirs, err
}

func topicOf(prefix string) string { return prefix + ".pay.payments" }

// lineUp has each entrant follow the log for a moment, and stop with its position stored.
func (r *race) lineUp(ctx context.Context, from Database, server *servers.Server) error {
	topics := []string{topicOf(r.warming.Name), topicOf(r.timed.Name), topicOf(r.name + "_tieout")}
	created, err := r.kafka.admin.CreateTopics(ctx, partitions, 1, nil, topics...)
	if err = errors.Join(err, created.Error()); err != nil {
		return err
	}
	if _, err := r.db.ExecContext(ctx, from.create+"; INSERT INTO pay.payments VALUES "+tuple(payment{}.values(0))); err != nil {
		return err
	}
	if err := errors.Join(from.follow(r.warming, server, 1, debeziumSettings), from.follow(r.timed, server, 2, debeziumSettings), r.capture.Start(ctx)); err != nil {
		return err
	}
	err = rig.Await(ctx, "all to follow the log", 200*time.Millisecond, func() (bool, error) {
		_, err := r.db.ExecContext(ctx, "UPDATE pay.payments SET version = version + 1 WHERE id = 0")
		following := true
		for _, topic := range topics {
			messages, _ := r.kafka.ends(ctx, topic) // a new topic has no leader for a moment
			following = following && messages > 10
		}
		return following, errors.Join(err, failure(r.warming), failure(r.timed), r.capture.Ended())
	})
	return errors.Join(err, stop(ctx, r.warming), stop(ctx, r.timed))
}

func (r *race) runDebezium(ctx context.Context, d servers.Debezium) (time.Duration, error) {
	first, last, err := r.watch(ctx, topicOf(d.Name), func() error { return d.Do("resume") }, func() error { return failure(d) })
	return last.Sub(first), errors.Join(err, stop(ctx, d))
}

func (r *race) runOurs(ctx context.Context) (ours Drained, err error) {
	var began time.Time
	_, last, err := r.watch(ctx, topicOf(r.name+"_tieout"), func() error {
		began = time.Now()
		return r.capture.Start(ctx)
	}, r.capture.Ended)
	if err == nil {
		ours.Peak, err = peakOf(r.capture.Cmd.Process.Pid)
	}
	if err = r.capture.Stop(err); err == nil {
		ours.Took, ours.CPU = last.Sub(began), r.capture.Cmd.ProcessState.UserTime()+r.capture.Cmd.ProcessState.SystemTime()
	}
	return ours, err
}

// watch starts an entrant, and returns when its topic first and last grew, once that has the whole backlog.
func (r *race) watch(ctx context.Context, topic string, start, failure func() error) (first, last time.Time, err error) {
	syscall.Sync() // nobody is charged for flushing another's writes
	before, err := r.kafka.ends(ctx, topic)
	if err == nil {
		err = start()
	}
	if err != nil {
		return first, last, err
	}
	seen, asked := before, time.Now()
	err = rig.Await(ctx, "the backlog to reach "+topic, 25*time.Millisecond, func() (bool, error) {
		ends, err := r.kafka.ends(ctx, topic)
		if ends > seen {
			if seen, last = ends, time.Now(); first.IsZero() {
				first = last
			}
		}
		if time.Since(asked) > 2*time.Second {
			asked, err = time.Now(), errors.Join(err, failure())
		}
		// Transactions' markers take offsets too, so the count is reached a little early.
		return seen-before >= int64(r.ledger.truth.messages) && time.Since(last) > time.Second, err
	})
	return first, last, err
}

// peakOf asks Linux for a process's highest resident memory. What it reports at the exit would include the parent's.
func peakOf(pid int) (int64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	var kibibytes int64
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(rest, &kibibytes)
	return kibibytes << 10, err
}
