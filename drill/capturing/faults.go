//go:build integration

package capturing

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"syscall"
	"time"

	"github.com/tieout/tieout/drill/fleet"
	"github.com/tieout/tieout/drill/readback"
	"github.com/tieout/tieout/integration/servers"
)

// term is that of the leases.
const term = 2 * time.Second

// disturb makes each fault in turn, with kills between them.
func (t *trial) disturb(ctx context.Context) error {
	faults := []struct {
		what string
		make func(context.Context) error
	}{
		{"kills during the first snapshot", t.killSnapshots},
		{"a pause past the lease", t.pauseAll},
		{"a crash of Kafka", t.crash(t.kafka)},
		{"a new column, shard by shard", t.alter},
		{"a restart of MySQL", t.restart(t.mysql)},
		{"a move from MySQL to MariaDB", t.move},
		{"a restart of PostgreSQL", t.restart(t.postgres)},
		{"more partitions", t.repartition},
		{"another pause past the lease", t.pauseAll},
	}
	var recoveries []time.Duration
	for i, f := range faults {
		log.Print(f.what)
		if err := f.make(ctx); err != nil {
			return fmt.Errorf("%s: %w", f.what, err)
		}
		took, err := t.recovery(ctx)
		if err != nil {
			return fmt.Errorf("%s: %w", f.what, err)
		}
		t.Note(f.what, "the subscriber was up to date %v after its end", took)

		left := len(faults) - i
		if err := t.killAtRandom(ctx, (t.Kills-len(t.readsAtKills)+left-1)/left); err != nil {
			return err
		}
		if took, err = t.recovery(ctx); err != nil {
			return fmt.Errorf("the kills after %s: %w", f.what, err)
		}
		recoveries = append(recoveries, took)
	}
	slices.Sort(recoveries)
	t.Note("kills", "%d, with leases of %v; safe again after %v at the median, and %v at worst", len(t.readsAtKills), term, recoveries[len(recoveries)/2], recoveries[len(recoveries)-1])
	return nil
}

// recovery waits until the subscriber has all that was committed before the call.
func (t *trial) recovery(ctx context.Context) (time.Duration, error) {
	start := time.Now()
	err := fleet.Await(ctx, 20*time.Millisecond, func() error {
		if safe := t.witness.safe(); safe.Before(start) {
			return fmt.Errorf("the safe point is still %v", safe)
		}
		return nil
	})
	if err != nil && ctx.Err() == nil {
		status, _, _ := t.fleet.Ask(ctx, "capture", "status", "FILE")
		err = fmt.Errorf("%w\n%s", err, status)
	}
	return time.Since(start).Round(100 * time.Millisecond), err
}

func (t *trial) kill(i int) error {
	t.readsAtKills = append(t.readsAtKills, t.witness.counted().reads)
	return t.fleet.Kill(i)
}

// killAtRandom mostly takes the oldest process, which is the likeliest to have work. The pauses
// are such that some die at work, some as they take over, and some before they have started.
func (t *trial) killAtRandom(ctx context.Context, kills int) error {
	for range kills {
		if err := fleet.Pause(ctx, time.Duration(t.random.Int64N(int64(2*term)))); err != nil {
			return err
		}
		if err := t.kill(t.random.IntN(4) / 3); err != nil {
			return err
		}
	}
	return nil
}

// killSnapshots kills every process each time that the snapshot has got a little further.
func (t *trial) killSnapshots(ctx context.Context) error {
	const rounds = 3
	for range rounds {
		had := t.witness.counted().reads
		err := fleet.Await(ctx, time.Millisecond, func() error {
			if t.witness.counted().reads < had+t.Rows/4 && t.witness.safe().IsZero() {
				return errors.New("the snapshot has got no further")
			}
			return nil
		})
		if err != nil {
			return err
		}
		if err := errors.Join(t.kill(0), t.kill(0)); err != nil {
			return err
		}
		// What the dead had committed must not pass for the progress of the next.
		if err := fleet.Pause(ctx, term/2); err != nil {
			return err
		}
	}
	if _, err := t.recovery(ctx); err != nil {
		return err
	}
	whole, within := t.witness.counted().reads, 0
	for _, reads := range t.readsAtKills {
		if reads > 0 && reads < whole {
			within++
		}
	}
	if within == 0 {
		return errors.New("the snapshot was over before the first kill; give more ROWS")
	}
	t.Note("first snapshot", "%d rows read, with %d kills part-way", whole, within)
	return nil
}

// pauseAll stops every process, so that whichever had work has lost it when it wakes, and does not know.
func (t *trial) pauseAll(ctx context.Context) error {
	if err := errors.Join(t.fleet.Signal(syscall.SIGSTOP), t.fleet.Start("capture", "FILE"), fleet.Pause(ctx, term)); err != nil {
		return err
	}
	if _, err := t.recovery(ctx); err != nil {
		return fmt.Errorf("no process took over: %w", err)
	}
	if err := t.sinksCatchUp(ctx); err != nil {
		return fmt.Errorf("while their owners were paused: %w", err)
	}
	if err := errors.Join(t.fleet.Signal(syscall.SIGCONT), fleet.Pause(ctx, 2*term)); err != nil {
		return err
	}
	return t.fleet.Stop()
}

func (t *trial) crash(s *servers.Server) func(context.Context) error {
	return func(context.Context) error {
		s.Kill()
		return s.Resume()
	}
}

func (t *trial) restart(s *servers.Server) func(context.Context) error {
	return func(context.Context) error { return t.load.during(s.Restart) }
}

// alter adds a column whose default gives every row a value that no log shows. Meanwhile the shards differ.
func (t *trial) alter(ctx context.Context) error {
	for i, s := range t.shards {
		if err := readback.Execute(ctx, s.db, addFee(s.name)); err != nil {
			return err
		}
		s.hasFee.Store(true)
		if err := t.killAtRandom(ctx, i%2); err != nil {
			return err
		}
	}
	return nil
}

// repartition changes the file, and replaces the processes one at a time.
func (t *trial) repartition(ctx context.Context) error {
	t.partitions += 2
	if err := t.writeFile(); err != nil {
		return err
	}
	for range len(t.fleet.Processes) {
		if err := errors.Join(t.fleet.Start("capture", "FILE"), fleet.Pause(ctx, term), t.fleet.Stop()); err != nil {
			return err
		}
	}
	return fleet.Await(ctx, 200*time.Millisecond, func() error { return t.checkPartitions(ctx) })
}
