// Package roundstest runs rounds over a capture's bus that the test writes to, and checks all that they publish.
package roundstest

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	mathrand "math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/bus/kafka"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/control"
	"github.com/tieout/tieout/internal/stream/state"
	"github.com/tieout/tieout/internal/stream/transport"
	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/job/jobtest"
	"github.com/tieout/tieout/internal/watch/rounds"
	"github.com/tieout/tieout/internal/watch/spec"
)

// Schema is that of every table.
func Schema(table string) *change.Schema { return jobtest.Table(table, "id text key", "value text") }

// World is a watch of the captured tables a and b, and the input posted. Its own board runs no rounds.
type World struct {
	*board.Board
	T      testing.TB
	Ctx    context.Context
	Random *mathrand.Rand
	// Partitions is the state's, and Memory each process's, for those that are started from now on.
	Partitions int
	Memory     int64
	// Faults, unless it is 0, fails one in so many commits of rounds, half of them after they have taken effect.
	Faults atomic.Int32

	seed      uint64
	dir, name string
	source
}

// Outputs are the streams that jobs may publish to.
var Outputs = []string{"first", "second"}

// New takes the address of a Kafka broker, or "" for the journal.
func New(t testing.TB, seed uint64, broker string) *World {
	w := Join(t, filepath.Join(t.TempDir(), "w"+strings.ToLower(rand.Text()[:8])))
	w.seed, w.Random = seed, mathrand.New(mathrand.NewPCG(seed, 1))
	capture := "name: c" + w.name + "\nsources: {db: postgres://localhost/db}\ntables: {a: public.a, b: public.b}\n"
	if broker != "" {
		capture += "kafka: kafka://" + broker + "\n"
	}
	w.Must(os.WriteFile(filepath.Join(w.dir, "capture.yaml"), []byte(capture), 0o666))
	w.Board = w.open()
	t.Cleanup(func() { closeBoard(w.Board) })
	for _, stream := range append([]string{board.Findings, board.InputStream(Input)}, Outputs...) {
		w.Must(w.Bus.Prepare(w.Ctx, stream, 1))
	}
	w.openSource()
	return w
}

// Join returns a world in which another process of the system can start rounds, and do nothing else.
func Join(t testing.TB, home string) *World {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	return &World{T: t, Ctx: ctx, Random: mathrand.New(mathrand.NewPCG(0, 0)), Partitions: 3, Memory: 1 << 20, dir: filepath.Dir(home), name: filepath.Base(home)}
}

// Home is for Join.
func (w *World) Home() string { return filepath.Join(w.dir, w.name) }

// Must ends the test on an error.
func (w *World) Must(err error) {
	w.T.Helper()
	if err != nil {
		w.T.Fatalf("seed %d: %v", w.seed, err)
	}
}

func (w *World) open() *board.Board {
	r := new(connect.Resolver)
	text := fmt.Sprintf("name: %s\ncapture: capture.yaml\npartitions: %d\ninputs: {%s: {}}\n", w.name, w.Partitions, Input)
	watch, err := spec.Parse(filepath.Join(w.dir, "watch.yaml"), []byte(text), plan.Args{Resolver: r})
	w.Must(err)
	w.Must(watch.Err())
	b, err := board.Open(w.Ctx, r, watch, slog.New(slog.NewTextHandler(w.T.Output(), nil)))
	w.Must(err)
	captured, err := transport.Open(w.Ctx, r, watch.Capture)
	w.Must(err)
	b.Capture = &control.Control{Capture: watch.Capture, Bus: captured, View: &state.View{Notes: captured.Notes()}}
	return b
}

func closeBoard(b *board.Board) {
	b.Capture.Bus.Close()
	b.Close()
}

// Mirror returns a job whose breaches fail the test.
func (w *World) Mirror(output string, tables ...string) *Mirror {
	return &Mirror{Output: output, Tables: tables, Broken: func(format string, args ...any) {
		w.T.Errorf("seed %d: %s", w.seed, fmt.Sprintf(format, args...))
	}}
}

// Process is a call of rounds.Run, with buses of its own.
type Process struct {
	world *World
	end   context.CancelFunc
	// Wait returns Run's error, once it has ended.
	Wait func() error
}

// Start runs some jobs, and publishes their outputs.
func (w *World) Start(jobs ...job.Job) *Process {
	return w.StartWith(rounds.Options{Jobs: jobs, Wanted: Outputs})
}

// StartWith fills in the memory and the input.
func (w *World) StartWith(o rounds.Options) *Process {
	o.Memory, o.Inputs = cmp.Or(o.Memory, w.Memory), []*change.Schema{Schema(Input)}
	b := w.open()
	flaky := &flakyBus{Bus: b.Bus, faults: &w.Faults, random: mathrand.New(mathrand.NewPCG(w.Random.Uint64(), 2))}
	if cluster, ok := b.Bus.(kafka.Cluster); ok {
		b.Bus = struct {
			bus.Bus
			kafka.Cluster
		}{flaky, cluster}
	} else {
		b.Bus = flaky
	}
	ctx, end := context.WithCancel(w.Ctx)
	done := make(chan error, 1)
	go func() {
		err := rounds.Run(ctx, b, o)
		closeBoard(b)
		done <- err
	}()
	p := &Process{world: w, end: end, Wait: sync.OnceValue(func() error { return <-done })}
	w.T.Cleanup(func() { end(); _ = p.Wait() })
	return p
}

// Stop ends the process wherever it is, which must have met no fault.
func (p *Process) Stop() {
	p.world.T.Helper()
	p.end()
	p.world.Must(p.Wait())
}

// Await returns the first progress that will do.
func (w *World) Await(enough func(*board.Progress) bool) (now *board.Progress) {
	w.T.Helper()
	err := w.Bus.Notes().Await(w.Ctx, func() (ok bool, err error) {
		now, err = board.Progressed.Copy(w.View, "")
		return err == nil && enough(now), err
	})
	if err != nil {
		w.Must(fmt.Errorf("%w, at %+v", err, now))
	}
	return now
}

// CatchUp makes all that has been written safe, and waits until it has been checked.
func (w *World) CatchUp() *board.Progress {
	w.T.Helper()
	through := w.Safe(Tables...)
	return w.Await(func(p *board.Progress) bool { return p.Checked >= through })
}

type flakyBus struct {
	bus.Bus
	faults *atomic.Int32
	random *mathrand.Rand
}

func (f *flakyBus) Claim(ctx context.Context, name string) (bus.Writer, error) {
	w, err := f.Bus.Claim(ctx, name)
	if err != nil || name != "rounds" {
		return w, err
	}
	return &flakyWriter{Writer: w, flakyBus: f}, nil
}

type flakyWriter struct {
	bus.Writer
	*flakyBus
}

func (f *flakyWriter) Close() { f.Writer.Close() }

func (f *flakyWriter) Commit(ctx context.Context, b *bus.Batch) error {
	if oneIn := int(f.faults.Load()); oneIn == 0 || f.random.IntN(oneIn) > 0 {
		return f.Writer.Commit(ctx, b)
	}
	defer f.Writer.Close()
	if f.random.IntN(2) == 0 {
		return errors.New("a planted fault before a commit")
	}
	return cmp.Or(f.Writer.Commit(ctx, b), errors.New("a planted fault after a commit"))
}
