//go:build integration

// Package watching is the drill of tieout watch. Under constant writes to shards in MySQL and PostgreSQL and to a Kafka topic,
// it kills, suspends and rebalances the built program, stalls a shard, replays messages, and takes the cache and the warehouse away.
//
// Each fault that it plants in the data must be in the books once and in the alerts once, and nothing else may be.
// Readers of the warehouse, the WebSocket and the gate hold them to their promises throughout. At the end, the wide
// table and its metrics must equal SQL on the shards.
package watching

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http/httptest"
	"path/filepath"
	"sync"
	"time"

	"github.com/tieout/tieout/drill/fleet"
	"github.com/tieout/tieout/integration/servers"
	"github.com/tieout/tieout/internal/watch/gate"
)

// Drill says what to drill, and how hard.
type Drill struct {
	Tieout string // the built program
	Work   string // a folder that the caller removes
	Rows   int    // policies in each shard at first
	Kills  int    // at least
	Seed   uint64
}

// trial is one run of the drill.
type trial struct {
	*Drill
	*estate
	fleet.Figures
	random *rand.Rand
	fail   context.CancelCauseFunc // ends the drill with a wrong result

	capture  *fleet.Fleet
	desk     *desk
	insurers []*insurer
	till     *till

	ledger   *ledger
	receiver *receiver
	auditor  auditor
	clients  []*client
	payer    payer

	leadersKilled, followersKilled, startersKilled int
	recoveries                                     []time.Duration
}

// Run returns the first wrong result, or prints the figures.
func (d *Drill) Run(ctx context.Context, w io.Writer) error {
	start := time.Now()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	t := &trial{
		Drill: d, estate: new(estate), random: rand.New(rand.NewPCG(d.Seed, 1<<32)), fail: fail, ledger: newLedger(),
		capture: &fleet.Fleet{Tieout: d.Tieout, File: filepath.Join(d.Work, "shards.yaml"), Fail: fail},
		clients: []*client{{metric: bookMetric}, {metric: salesMetric}}, payer: payer{map[gate.Verdict]int{}},
	}
	t.receiver = &receiver{ledger: t.ledger, fail: fail, bodies: map[string][]byte{}}
	webhook := httptest.NewServer(t.receiver)
	defer webhook.Close()
	defer t.close()
	log.Print("starting MySQL, two of PostgreSQL, Kafka and Valkey")
	if err := t.prepare(ctx, webhook.URL); err != nil {
		return err
	}
	if err := t.weather(ctx); err != nil {
		return t.desk.Explain(t.capture.Explain(err))
	}
	t.noteCounts()
	t.Note("time", "%v", time.Since(start).Round(time.Second))
	return t.Print(w, "live: seed %d: each planted fault was reported once, with no false alarm, and the wide table and its metrics equal SQL on the source", d.Seed)
}

func (t *trial) prepare(ctx context.Context, webhook string) error {
	if err := t.open(ctx); err != nil {
		return err
	}
	text, err := t.describe(t.capture.File, webhook)
	if err != nil {
		return err
	}
	if t.desk, err = openDesk(t.Drill, text, t.fail); err != nil {
		return err
	}
	for shard, db := range t.shards {
		n, err := newInsurer(ctx, db, shard, t.Rows, t.Seed)
		if err != nil {
			return err
		}
		t.insurers = append(t.insurers, n)
	}
	t.till, err = newTill(ctx, t.estate, t.ledger, t.Seed)
	return err
}

// weather takes one watch through every fault.
func (t *trial) weather(parent context.Context) (err error) {
	ctx, stop := context.WithCancel(parent)
	insuring, stopInsuring := context.WithCancel(ctx)
	var running, insurers sync.WaitGroup
	defer func() {
		if cause := context.Cause(parent); cause != nil {
			err = cause
		}
		stopInsuring()
		stop()
		insurers.Wait()
		running.Wait()
		t.desk.Close()
		t.capture.Close()
	}()
	background := func(group *sync.WaitGroup, work func() error) {
		group.Go(func() {
			if err := work(); err != nil && ctx.Err() == nil {
				t.fail(err)
			}
		})
	}
	for _, n := range t.insurers {
		background(&insurers, func() error { return n.run(ctx, insuring) })
	}
	if err := t.startCapture(ctx); err != nil {
		return err
	}
	background(&running, func() error { return t.till.run(ctx) })
	background(&running, func() error { return t.auditor.run(ctx, t.estate) })
	background(&running, func() error { return t.payer.run(ctx, t.desk.urls, t.ledger) })
	for _, c := range t.clients {
		background(&running, func() error { return c.run(ctx, t.desk.urls) })
	}
	for _, step := range []func(context.Context) error{t.startWatch, t.disturb, t.judgeFindings} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	stopInsuring()
	insurers.Wait()
	if err := t.judgeTables(ctx); err != nil {
		return err
	}
	for len(t.desk.Processes) > 0 {
		if err := t.desk.Stop(); err != nil {
			return err
		}
	}
	return errors.Join(t.ledger.wrong(), t.desk.Discreet(servers.Password, alertSecret))
}

// startCapture returns once the logs are being read, since a transfer that is half captured is a violation.
func (t *trial) startCapture(ctx context.Context) error {
	if err := t.capture.Start("capture", "FILE"); err != nil {
		return err
	}
	return fleet.Await(ctx, 200*time.Millisecond, func() error { return t.capture.Run(ctx, "tail", "FILE", "accounts", "--until", "now") })
}

func (t *trial) startWatch(ctx context.Context) error {
	log.Print("starting the watch")
	for range 2 {
		if _, err := t.desk.join(); err != nil {
			return err
		}
	}
	if _, err := t.recovery(ctx); err != nil {
		return fmt.Errorf("at the start: %w", err)
	}
	_, err := t.desk.gate(ctx, "now", fleet.Patience, gate.Clean)
	return err
}

// noteCounts is for once nothing runs.
func (t *trial) noteCounts() {
	t.Note("writes", "%d orders, transfers, prizes and cards, of which %d took longer than the window to write and were not judged; %d transactions on policies",
		t.till.stories, len(t.ledger.excused), t.insurers[0].commits+t.insurers[1].commits)
	t.Note("alerts", "%d signed messages, and %d repeats with the same id and body", len(t.receiver.bodies), t.receiver.repeats)
	v := t.payer.verdicts
	t.Note("gate over HTTP", "%d clean, %d broken and %d unknown; never clean with a fault open", v[gate.Clean], v[gate.Broken], v[gate.Unknown])
	t.Note("warehouse's reader", "%d looks at %d moments, with no half transaction", t.auditor.looks, t.auditor.moments)
	for _, c := range t.clients {
		t.Note("client of "+c.name, "%d messages over %d connections, %d of them snapshots, with no half transaction", c.messages, c.connections, c.snapshots)
	}
}
