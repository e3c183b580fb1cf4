//go:build integration

package rounds_test

import (
	"context"
	"syscall"
	"testing"

	"github.com/tieout/tieout/integration/servers"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/feed"
	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/rounds"
	"github.com/tieout/tieout/internal/watch/rounds/roundstest"
)

// stasher does the least that a job with durable state can: it writes each round's rows under one key.
type stasher struct {
	state job.State
	rows  []byte
}

func (*stasher) Name() string    { return "plan" }
func (*stasher) Reads() []string { return []string{"a", "b"} }
func (*stasher) Writes() string  { return "" }
func (*stasher) Close()          {}

func (*stasher) Bind(map[string]*change.Schema) (job.Shape, error) { return job.Shape{Steps: 1}, nil }

func (*stasher) Open(_ context.Context, p job.Partition) (job.Task, error) {
	return &stasher{state: p.State}, nil
}

func (s *stasher) Step(_ context.Context, t *job.Turn) error {
	s.rows = s.rows[:0]
	for _, c := range t.Changes {
		s.rows = append(s.rows, c.After...)
	}
	s.state.Set([]byte{byte(t.Number)}, s.rows)
	return nil
}

func processorTime() int64 {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for a bad argument
	return usage.Utime.Nano() + usage.Stime.Nano()
}

// BenchmarkDrain gives the processor time of rounds for each change, beside that of a consumer that only decodes. Use -benchtime 1000000x.
func BenchmarkDrain(b *testing.B) {
	w := roundstest.New(b, 1, servers.For(b, servers.Kafka).Addr)
	w.Partitions, w.Keys = 4, 10_000
	w.Widen("b", 4)
	for written := 0; written < b.N; written += 20_000 {
		w.Write("a", 2500, 4)
		w.Write("b", 2500, 4)
		w.Safe(roundstest.Tables...)
		w.Written = nil
	}
	began := processorTime()
	f, err := feed.Open(w.Ctx, w.Capture.Bus, bus.Start{Streams: []string{"a", "b"}})
	w.Must(err)
	for read := 0; read < b.N; {
		batch, err := f.Next(w.Ctx)
		w.Must(err)
		read += len(batch.Changes)
	}
	f.Close()
	decoded := processorTime()
	b.ResetTimer()
	w.StartWith(rounds.Options{Jobs: []job.Job{&stasher{}}, Memory: 512 << 20})
	p := w.Await(func(p *board.Progress) bool { return p.Checked >= w.Now })
	b.ReportMetric(float64(decoded-began)/float64(p.Changes), "cpu-ns/decoded")
	b.ReportMetric(float64(processorTime()-decoded)/float64(p.Changes), "cpu-ns/change")
	b.ReportMetric(float64(p.Changes)/float64(p.Round), "changes/round")
}
