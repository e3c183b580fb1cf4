//go:build integration

package watching

import (
	"context"
	"errors"
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/tieout/tieout/drill/fleet"
	"github.com/tieout/tieout/integration/servers"
	"github.com/tieout/tieout/internal/watch/status"
)

// disturb makes each fault in turn, with kills between them. Those that need a clean gate come before anything is planted.
func (t *trial) disturb(ctx context.Context) error {
	faults := []struct {
		what    string
		make    func(context.Context) (figure string, err error)
		planted bool
	}{
		{"unreadable messages", t.garble, false},
		{"a stalled shard", t.stall, false},
		{"a process that joins", t.join, true},
		{"a leader lost with its state", t.lose, true},
		{"replayed messages", t.replay, true},
		{"a leader that sleeps and wakes", t.suspend, true},
		{"a crash of every process", t.blackOut, true},
		{"a crash of Kafka", t.crashKafka, true},
		{"the cache going away", t.dropCache, true},
		{"the warehouse going away", t.dropWarehouse, true},
	}
	for i, f := range faults {
		log.Print(f.what)
		if f.planted {
			if err := t.till.plantEach(ctx); err != nil {
				return err
			}
		}
		figure, err := f.make(ctx)
		if err == nil {
			_, err = t.recovery(ctx)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", f.what, err)
		}
		t.Note(f.what, "%s", figure)
		for t.kills() < t.Kills*(i+1)/len(faults) {
			if err := t.killAtRandom(ctx); err != nil {
				return fmt.Errorf("the kills after %s: %w", f.what, err)
			}
		}
	}
	slices.Sort(t.recoveries)
	t.Note("kills", "%d of the leader, %d of followers, and %d of processes that were starting; up to date again after %v at the median, and %v at worst",
		t.leadersKilled, t.followersKilled, t.startersKilled, t.recoveries[len(t.recoveries)/2], t.recoveries[len(t.recoveries)-1])
	return nil
}

func (t *trial) kills() int { return t.leadersKilled + t.followersKilled }

// recovery waits until rounds have taken all that was committed before the call.
func (t *trial) recovery(ctx context.Context) (time.Duration, error) {
	start := time.Now()
	_, err := t.desk.awaitStatus(ctx, "the safe point", func(s *status.Status) bool { return s.Safe.After(start) })
	return since(start), errors.Join(err, t.ledger.wrong())
}

func since(start time.Time) time.Duration { return time.Since(start).Round(100 * time.Millisecond) }

// killAtRandom kills a process at work, and sometimes another as they all take over. Just before, it may mend some
// plants or make more, so that findings are on their way to the books and the alerts.
func (t *trial) killAtRandom(ctx context.Context) error {
	if err := t.tend(ctx); err != nil {
		return err
	}
	victim, err := t.desk.leader(ctx)
	if err := errors.Join(err, t.dawdle(ctx, 1200*time.Millisecond)); err != nil {
		return err
	}
	if n := len(t.desk.Processes); t.random.IntN(5) < 2 {
		victim, t.followersKilled = (victim+1+t.random.IntN(n-1))%n, t.followersKilled+1
	} else {
		t.leadersKilled++
	}
	if err := t.desk.Kill(victim); err != nil {
		return err
	}
	if t.random.IntN(4) == 0 {
		t.startersKilled++
		if err := errors.Join(t.dawdle(ctx, time.Second), t.desk.Kill(t.random.IntN(len(t.desk.Processes)))); err != nil {
			return err
		}
	}
	took, err := t.recovery(ctx)
	t.recoveries = append(t.recoveries, took)
	return err
}

func (t *trial) dawdle(ctx context.Context, most time.Duration) error {
	return fleet.Pause(ctx, time.Duration(t.random.Int64N(int64(most))))
}

func (t *trial) tend(ctx context.Context) error {
	if len(t.ledger.open(func(*plant) bool { return true })) == 0 { // the gate has yet to be clean
		return nil
	}
	if t.random.IntN(3) == 0 {
		return t.till.plantEach(ctx)
	}
	return t.till.mend(ctx, t.ledger.open(func(p *plant) bool { return t.ledger.isMendable(p) && t.random.IntN(4) == 0 }))
}

// awaitShare waits until a process has partitions and has worked on them, or with false until the others have all.
func (t *trial) awaitShare(ctx context.Context, p *fleet.Process, has bool) (time.Duration, error) {
	start := time.Now()
	_, err := t.desk.awaitStatus(ctx, "a rebalance", func(s *status.Status) bool { return owns(p, s.Owners...) == has })
	if err == nil {
		_, err = t.recovery(ctx)
	}
	return since(start), err
}

func (t *trial) join(ctx context.Context) (string, error) {
	p, err := t.desk.join()
	if err != nil {
		return "", err
	}
	took, err := t.awaitShare(ctx, p, true)
	return fmt.Sprintf("it had rebuilt its share and was up to date after %v", took), err
}

// lose has the others rebuild the leader's partitions. Its machine then comes back empty, and another stops as it is asked to.
func (t *trial) lose(ctx context.Context) (string, error) {
	i, err := t.desk.leader(ctx)
	if err != nil {
		return "", err
	}
	lost := t.desk.Processes[i]
	_ = t.desk.End(i, syscall.SIGKILL)
	if err := os.RemoveAll(filepath.Join(filepath.Dir(fileOf(lost)), "live-state")); err != nil {
		return "", err
	}
	took, err := t.awaitShare(ctx, lost, false)
	if err == nil {
		_, err = t.join(ctx)
	}
	if err == nil {
		err = t.desk.Stop()
	}
	return fmt.Sprintf("the others were up to date after %v", took), err
}

// suspend stops the leader until another leads, so that it wakes believing that it still does.
func (t *trial) suspend(ctx context.Context) (string, error) {
	i, err := t.desk.leader(ctx)
	if err != nil {
		return "", err
	}
	sleeper := t.desk.Processes[i]
	if err := errors.Join(t.dawdle(ctx, window), sleeper.Signal(syscall.SIGSTOP)); err != nil {
		return "", err
	}
	away, err := t.awaitShare(ctx, sleeper, false)
	if err != nil {
		return "", err
	}
	if err := errors.Join(t.readersCatchUp(ctx, t.auditor.reached), t.till.plantEach(ctx), sleeper.Signal(syscall.SIGCONT)); err != nil {
		return "", err
	}
	back, err := t.awaitShare(ctx, sleeper, true)
	return fmt.Sprintf("another was up to date after %v; it had a share again %v after waking", away, back), err
}

func (t *trial) readersCatchUp(ctx context.Context, reached func(time.Time) error) error {
	start := time.Now()
	return fleet.Await(ctx, 100*time.Millisecond, func() error { return reached(start) })
}

// replay sends every bank entry again, and has the capture read every table again. Both are killed meanwhile.
func (t *trial) replay(ctx context.Context) (string, error) {
	before, err := t.desk.awaitStatus(ctx, "any status", func(*status.Status) bool { return true })
	if err != nil {
		return "", err
	}
	var resent int
	if err := t.till.do(ctx, func() { resent = t.till.resend() }); err != nil {
		return "", err
	}
	for _, table := range slices.Sorted(maps.Keys(schema)) {
		if err := t.capture.Run(ctx, "capture", "snapshot", "FILE", table); err != nil {
			return "", err
		}
	}
	if err := errors.Join(t.capture.Kill(0), t.killAtRandom(ctx)); err != nil {
		return "", err
	}
	// Each shard began with a rider for each policy, and each entry is that of an order.
	least := before.Changes + int64(3*t.Rows+3*resent/2)
	after, err := t.desk.awaitStatus(ctx, "the snapshots", func(s *status.Status) bool { return s.Changes > least })
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%d bank entries and a snapshot of %d tables; rounds took %d changes meanwhile", resent, len(schema), after.Changes-before.Changes), nil
}

// blackOut leaves nothing running for longer than the window, so that the watch comes back to a backlog in each of its tables.
func (t *trial) blackOut(ctx context.Context) (string, error) {
	const length = 3 * window / 2
	processes := len(t.desk.Processes)
	t.desk.Close()
	t.capture.Close()
	err := errors.Join(fleet.Pause(ctx, length), t.till.plantEach(ctx))
	for range processes {
		_, startErr := t.desk.join()
		err = errors.Join(err, startErr)
	}
	if err := errors.Join(err, t.capture.Start("capture", "FILE")); err != nil {
		return "", err
	}
	took, err := t.recovery(ctx)
	return fmt.Sprintf("the capture's too, for %v; up to date %v after their start", length, took), err
}

func (t *trial) crashKafka(ctx context.Context) (string, error) {
	if err := t.dawdle(ctx, window); err != nil {
		return "", err
	}
	t.kafka.Kill()
	if err := t.kafka.Resume(); err != nil {
		return "", err
	}
	took, err := t.recovery(ctx)
	return fmt.Sprintf("up to date %v after its return", took), err
}

// dropCache kills Valkey, which keeps nothing, so its keys show that it is in use again.
func (t *trial) dropCache(ctx context.Context) (string, error) {
	var keys int64
	used := func() (err error) {
		cache := redis.NewClient(&redis.Options{Addr: t.valkey.Addr, Password: servers.Password})
		if keys, err = cache.DBSize(ctx).Result(); err == nil && keys == 0 {
			err = errors.New("the watch keeps nothing in Valkey")
		}
		return errors.Join(err, cache.Close())
	}
	if err := used(); err != nil {
		return "", err
	}
	t.valkey.Kill()
	start := time.Now()
	if err := errors.Join(t.killAtRandom(ctx), t.readersCatchUp(ctx, t.auditor.reached), t.killAtRandom(ctx), t.valkey.Resume()); err != nil {
		return "", err
	}
	away := since(start)
	err := fleet.Await(ctx, 100*time.Millisecond, used)
	return fmt.Sprintf("the wide table went on for %v without it, and then used it again", away), err
}

func (t *trial) dropWarehouse(ctx context.Context) (string, error) {
	const duty = "warehouse/dwh"
	notices, start := t.receiver.noticed(), time.Now()
	t.dwh.Kill()
	err := errors.Join(t.killAtRandom(ctx), t.awaitNotice(ctx, notices, notice{Kind: "trouble", State: "open", Detail: duty}))
	if err == nil {
		err = errors.Join(t.readersCatchUp(ctx, t.clientsReached), t.dwh.Resume())
	}
	if err != nil {
		return "", err
	}
	away, back := since(start), time.Now()
	if err := t.readersCatchUp(ctx, t.auditor.reached); err != nil {
		return "", err
	}
	return fmt.Sprintf("all else went on for %v, with an alert; it had caught up %v after its return", away, since(back)),
		t.awaitNotice(ctx, notices, notice{Kind: "trouble", State: "cleared", Detail: duty})
}

func (t *trial) awaitNotice(ctx context.Context, after int, like notice) error {
	return fleet.Await(ctx, 100*time.Millisecond, func() error { return t.receiver.told(after, like) })
}
