//go:build integration

package streams

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tieout/tieout/bench/rig"
	"github.com/tieout/tieout/integration/servers"
	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/feed"
	"github.com/tieout/tieout/internal/stream/spec"
	"github.com/tieout/tieout/internal/stream/transport"
)

// The load under which delays are measured.
const (
	Shards     = 8
	BusyShards = 2
	PerSecond  = 4000
)

const delayFile = `kafka: kafka://%s
sources:
%stables:
  payments: {from: pay.payments, namespace: "{source}"}
`

// Delays returns, in order, how long each of some changes took from its commit
// until a consumer had a safe point that covers it. Kafka is the bus.
func (b *Bench) Delays(ctx context.Context, changes int) (delays []time.Duration, err error) {
	server, err := servers.Start(Postgres.server)
	if err != nil {
		return nil, err
	}
	defer server.Stop()
	var shards []*sql.DB
	var sources strings.Builder
	var connections []string
	for i := range Shards {
		name := fmt.Sprint("shard", i)
		db, err := newShard(ctx, server, name)
		if err != nil {
			return nil, err
		}
		defer func() { _ = db.Close() }()
		fmt.Fprintf(&sources, "  %s: {connection: %[1]s}\n", name)
		shards, connections = append(shards, db), append(connections, strings.ToUpper(name)+"="+servers.PostgresURL(server, name))
	}
	capture, err := rig.NewService(b.Program, "capture", b.Dir, "delays", fmt.Sprintf(delayFile, b.kafka.Addr, &sources), connections...)
	if err == nil {
		err = capture.Start(ctx)
	}
	if err != nil {
		return nil, err
	}
	each := changes / BusyShards
	ctx, cancel := context.WithTimeoutCause(ctx, time.Duration(changes/PerSecond)*time.Second+2*time.Minute, errors.New("safe points did not cover all changes"))
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		delays, err = consume(ctx, capture.File, each*BusyShards, func() {
			for _, db := range shards[:BusyShards] {
				group.Go(func() error { return writeSteadily(ctx, db, each) })
			}
		})
		return err
	})
	err = capture.Stop(group.Wait())
	slices.Sort(delays)
	return delays, err
}

func newShard(ctx context.Context, server *servers.Server, name string) (*sql.DB, error) {
	first, err := servers.OpenPostgres(server)
	if err != nil {
		return nil, err
	}
	_, err = first.ExecContext(ctx, "CREATE DATABASE "+name)
	if err = errors.Join(err, first.Close()); err != nil {
		return nil, err
	}
	db, err := sql.Open("pgx", servers.PostgresURL(server, name))
	if err == nil {
		_, err = db.ExecContext(ctx, Postgres.create)
	}
	return db, err
}

// writeSteadily fails if it cannot keep its pace, since a lighter load would flatter the result.
func writeSteadily(ctx context.Context, db *sql.DB, changes int) error {
	const pace = time.Second * BusyShards / PerSecond
	l, began := newLedger(), time.Now()
	for tick := time.Tick(10 * time.Millisecond); l.truth.changes < changes; <-tick {
		if err := l.write(ctx, db, min(int(time.Since(began)/pace), changes)); err != nil {
			return err
		}
	}
	if took, due := time.Since(began), time.Duration(changes)*pace; took > due*5/4+time.Second {
		return fmt.Errorf("the load took %v to write, and not %v", took, due)
	}
	return nil
}

// consume starts the load at the first safe point, and reads until safe points have covered some changes.
func consume(ctx context.Context, file string, changes int, load func()) (delays []time.Duration, err error) {
	c, err := spec.Load(file)
	if err != nil {
		return nil, err
	}
	b, err := transport.Open(ctx, &connect.Resolver{}, c)
	if err != nil {
		return nil, err
	}
	defer b.Close()
	f, err := feed.Open(ctx, b, bus.Start{Streams: []string{"payments"}})
	if err != nil {
		return nil, err
	}
	defer f.Close()
	type times struct{ timed, committed int64 }
	var waiting []times
	var safe int64
	for len(delays) < changes {
		batch, err := f.Next(ctx)
		if err != nil {
			return nil, err
		}
		now := time.Now()
		for i := range batch.Changes {
			c := &batch.Changes[i]
			if c.Time <= safe {
				return nil, fmt.Errorf("change %s came behind the safe point %d", c.AppendID(nil), safe)
			}
			waiting = append(waiting, times{c.Time, c.Committed})
		}
		if safe == 0 && batch.Safe["payments"] > 0 {
			load()
		}
		safe = max(safe, batch.Safe["payments"])
		waiting = slices.DeleteFunc(waiting, func(c times) bool {
			if c.timed <= safe {
				delays = append(delays, now.Sub(time.UnixMicro(c.committed)))
			}
			return c.timed <= safe
		})
	}
	if got := len(delays) + len(waiting); got != changes {
		return nil, fmt.Errorf("%d changes came, and %d were made", got, changes)
	}
	return delays, nil
}
