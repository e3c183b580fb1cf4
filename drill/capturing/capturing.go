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
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http/httptest"
	"path/filepath"
	"sync"
	"text/tabwriter"
	"time"

	"github.com/tieout/tieout/capture"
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
	fleet   *fleet
	witness *witness

	partitions int
	// readsAtKills has how many rows snapshots had delivered at each kill.
	readsAtKills []int
	figures      [][2]string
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
	t.note("time", "%v", time.Since(start).Round(time.Second))
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, figure := range t.figures {
		fmt.Fprintf(table, "%s\t%s\n", figure[0], figure[1])
	}
	fmt.Fprintf(table, "\ncapture: seed %d: every sink equals its source, no change came twice or behind a safe point, and each bad log stopped its own source\n", d.Seed)
	return table.Flush()
}

func (t *trial) note(what, format string, args ...any) {
	t.figures = append(t.figures, [2]string{what, fmt.Sprintf(format, args...)})
}

// weather takes one capture through every fault that it should outlast.
func (t *trial) weather(parent context.Context) (err error) {
	t.fleet = &fleet{tieout: t.Tieout, file: filepath.Join(t.Work, "drill.yaml"), fail: t.fail}
	if err := t.writeFile(); err != nil {
		return err
	}
	if err := t.fleet.run(parent, "capture", "check", "FILE"); err != nil {
		return err
	}
	client, err := capture.Open(parent, t.fleet.file, capture.Options{})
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
		t.fleet.close()
		err = t.fleet.explain(err)
	}()
	watching.Go(func() {
		if broken := t.witness.watch(ctx, client); broken != nil {
			t.fail(broken)
		}
	})
	t.load.start(ctx, t.witness.safe, t.fail)
	if err := errors.Join(t.fleet.start(), t.fleet.start()); err != nil {
		return err
	}
	if err := t.disturb(ctx); err != nil {
		return err
	}
	return t.judge(ctx)
}
