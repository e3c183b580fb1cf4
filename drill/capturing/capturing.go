//go:build integration

// Package capturing is the drill of change capture. Under constant writes to shards in MySQL, MariaDB and
// PostgreSQL, it kills and pauses the built program, restarts its servers, alters tables and moves a shard.
//
// A subscriber holds every change and safe point to its promises throughout. At the end each sink is read
// with its own client, and must equal the shards. Then each fault that needs a person must stop one source.
package capturing

import (
	"context"
	"errors"
	"io"
	"log"
	"math/rand/v2"
	"net/http/httptest"
	"path/filepath"
	"sync"
	"time"

	"github.com/tieout/tieout/capture"
	"github.com/tieout/tieout/drill/fleet"
)

// Drill says what to drill, and how hard.
type Drill struct {
	Tieout string // the built program
	Work   string // a folder that the caller removes
	Rows   int    // in each shard at first
	Kills  int    // at least
	Seed   uint64
}

// trial is one run of the drill.
type trial struct {
	*Drill
	*estate
	random  *rand.Rand
	fail    context.CancelCauseFunc // ends the drill with a wrong result
	load    *load
	fleet   *fleet.Fleet
	witness *witness

	partitions int
	// readsAtKills has how many rows snapshots had delivered at each kill.
	readsAtKills []int
	fleet.Figures
}

// Run returns the first wrong result, or prints the figures.
func (d *Drill) Run(ctx context.Context, w io.Writer) (err error) {
	start := time.Now()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	t := &trial{Drill: d, estate: new(estate), random: rand.New(rand.NewPCG(d.Seed, 1<<32)), fail: fail, witness: newWitness(), partitions: 3}
	defer t.close()
	log.Print("starting MySQL, MariaDB, PostgreSQL, Kafka, Valkey and OpenSearch")
	if err := t.open(ctx, d.Work); err != nil {
		return err
	}
	t.receiver = newReceiver(fail)
	t.webhook = httptest.NewServer(t.receiver)
	if t.load, err = newLoad(ctx, t.shards, d.Rows, d.Seed); err != nil {
		return err
	}
	if err := t.weather(ctx); err != nil {
		return err
	}
	if err := t.stops(ctx); err != nil {
		return err
	}
	t.Note("time", "%v", time.Since(start).Round(time.Second))
	return t.Print(w, "capture: seed %d: every sink equals its source, no change came twice or behind a safe point, and each bad log stopped its own source", d.Seed)
}

// weather takes one capture through every fault that it should outlast.
func (t *trial) weather(parent context.Context) (err error) {
	t.fleet = &fleet.Fleet{Tieout: t.Tieout, File: filepath.Join(t.Work, "drill.yaml"), Fail: t.fail}
	if err := t.writeFile(); err != nil {
		return err
	}
	if err := t.fleet.Run(parent, "capture", "check", "FILE"); err != nil {
		return err
	}
	client, err := capture.Open(parent, t.fleet.File, capture.Options{})
	if err != nil {
		return err
	}
	defer client.Close()

	ctx, stop := context.WithCancel(parent)
	var watching sync.WaitGroup
	defer func() {
		if cause := context.Cause(parent); cause != nil {
			err = cause
		}
		stop()
		t.load.end()
		watching.Wait()
		t.fleet.Close()
		err = t.fleet.Explain(err)
	}()
	watching.Go(func() {
		if broken := t.witness.watch(ctx, client); broken != nil {
			t.fail(broken)
		}
	})
	t.load.start(ctx, t.witness.safe, t.fail)
	if err := errors.Join(t.fleet.Start("capture", "FILE"), t.fleet.Start("capture", "FILE")); err != nil {
		return err
	}
	if err := t.disturb(ctx); err != nil {
		return err
	}
	return t.judge(ctx)
}
