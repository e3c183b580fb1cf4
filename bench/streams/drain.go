//go:build integration

package streams

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"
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
	db     *sql.DB
	ledger *ledger
	laps   [2]lap
}

// lap is one drain by each entrant, from a position and into a topic of its own.
type lap struct {
	debezium servers.Debezium
	name     string // of the capture
	capture  *rig.Service
}

const drainFile = `sources:
  pay: {connection: pay}
tables:
  payments: {from: pay.payments, partitions: %d}
sinks:
  envelope: {kind: debezium, url: "kafka://%s", into: "%s.pay.{table}", compression: lz4, decimals: string}
`

// Drain writes a backlog while nobody captures it. The entrants then take turns to drain all of it, twice, and the better time of
// each counts. Debezium stays in one process, and is timed from its first message on. Tieout is timed from the start of a new process.
func (b *Bench) Drain(ctx context.Context, from Database, changes int) (ours, theirs Drained, err error) {
	r := &race{Bench: b, ledger: newLedger()}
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
	for i := range r.laps {
		l, prefix := &r.laps[i], fmt.Sprint(strings.ToLower(from.Name), "_", i+1)
		l.debezium, l.name = servers.Debezium{Connect: connect, Name: prefix + "_debezium"}, prefix+"_tieout"
		if l.capture, err = rig.NewService(b.Program, "capture", b.Dir, l.name, fmt.Sprintf(drainFile, partitions, b.kafka.Addr, l.name), "PAY="+from.url(server)); err != nil {
			return ours, theirs, err
		}
	}
	if _, err := r.db.ExecContext(ctx, from.create+"; INSERT INTO pay.payments VALUES "+tuple(payment{}.values(0))); err != nil {
		return ours, theirs, err
	}
	if err = r.laps[0].capture.Stop(r.laps[1].capture.Stop(r.lineUp(ctx, from, server))); err != nil {
		return ours, theirs, err
	}
	log.Printf("%s: writing %d changes", from.Name, changes)
	if err = r.ledger.write(ctx, r.db, changes); err != nil {
		return ours, theirs, err
	}
	for _, l := range r.laps {
		took, err := r.runDebezium(ctx, l.debezium)
		if err != nil {
			return ours, theirs, err
		}
		log.Printf("%-44s %7.2f s", l.debezium.Name, took.Seconds())
		theirs.Took = min(cmp.Or(theirs.Took, took), took)
		now, err := r.runOurs(ctx, l)
		if err != nil {
			return ours, theirs, err
		}
		log.Printf("%-44s %7.2f s", l.name, now.Took.Seconds())
		if ours.Peak = max(ours.Peak, now.Peak); ours.Took == 0 || now.Took < ours.Took {
			ours.Took, ours.CPU = now.Took, now.CPU
		}
	}
	connect.Stop()
	var checks errgroup.Group
	for prefix, d := range map[string]*Drained{r.laps[0].debezium.Name: &theirs, r.laps[0].name: &ours, r.laps[1].debezium.Name: {}, r.laps[1].name: {}} {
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
	var topics []string
	for i, l := range r.laps {
		topics = append(topics, topicOf(l.debezium.Name), topicOf(l.name))
		created, err := r.kafka.admin.CreateTopics(ctx, partitions, 1, nil, topics[2*i:]...)
		if err = errors.Join(err, created.Error()); err != nil {
			return err
		}
		if err := errors.Join(from.follow(l.debezium, server, i+1, debeziumSettings), l.capture.Start(ctx)); err != nil {
			return err
		}
	}
	err := rig.Await(ctx, "all to follow the log", 200*time.Millisecond, func() (bool, error) {
		_, err := r.db.ExecContext(ctx, "UPDATE pay.payments SET version = version + 1 WHERE id = 0")
		following := true
		for _, topic := range topics {
			messages, _ := r.kafka.ends(ctx, topic) // a new topic has no leader for a moment
			following = following && messages > 10
		}
		for _, l := range r.laps {
			err = errors.Join(err, failure(l.debezium), l.capture.Ended())
		}
		return following, err
	})
	return errors.Join(err, stop(ctx, r.laps[0].debezium), stop(ctx, r.laps[1].debezium))
}

func (r *race) runDebezium(ctx context.Context, d servers.Debezium) (time.Duration, error) {
	first, last, err := r.watch(ctx, topicOf(d.Name), func() error { return d.Do("resume") }, func() error { return failure(d) })
	return last.Sub(first), errors.Join(err, stop(ctx, d))
}

func (r *race) runOurs(ctx context.Context, l lap) (ours Drained, err error) {
	var began time.Time
	_, last, err := r.watch(ctx, topicOf(l.name), func() error {
		began = time.Now()
		return l.capture.Start(ctx)
	}, l.capture.Ended)
	if err == nil {
		ours.Peak, err = rig.PeakOf(l.capture.Cmd.Process.Pid)
	}
	if err = l.capture.Stop(err); err == nil {
		ours.Took, ours.CPU = last.Sub(began), l.capture.Cmd.ProcessState.UserTime()+l.capture.Cmd.ProcessState.SystemTime()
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
