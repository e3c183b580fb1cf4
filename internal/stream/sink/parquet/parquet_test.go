package parquet_test

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/feed"
	"github.com/tieout/tieout/internal/stream/sink"
	"github.com/tieout/tieout/internal/stream/sink/parquet"
	"github.com/tieout/tieout/internal/stream/sink/parquet/parquettest"
	"github.com/tieout/tieout/internal/stream/sink/sinktest"
)

func TestSuite(t *testing.T) {
	sinktest.Run(t, sinktest.Harness{Atomic: true, New: func(t *testing.T, o sink.Options) sinktest.Target {
		o.Spec.URL = filepath.Join(t.TempDir(), "lake")
		return parquettest.Target(t, o)
	}})
}

var trades = change.NewSchema(change.Schema{Table: "trades", Key: []int{0}, Columns: []change.Column{{Name: "id", Kind: change.Integer, Size: 64}}})

// midnight is 2026-11-30T00:00:00Z, and falls within the first batch.
const midnight, batches = 1_795_996_800_000_000, 2

func timeOf(nth int) int64 { return midnight + int64(nth) - 1 }

type lake struct {
	*testing.T
	sinktest.Target
	dir string
}

func newLake(t *testing.T) *lake {
	o := sinktest.Options(t)
	o.Spec.URL = t.TempDir()
	return &lake{t, parquettest.Target(t, o), o.Spec.URL}
}

func (l *lake) must(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

func (l *lake) open() sink.Sink {
	s, err := l.Open()
	l.must(err)
	l.Cleanup(s.Close)
	return s
}

func batch(n int) *feed.Batch {
	b := &feed.Batch{Position: bus.Position(strconv.Itoa(n + 1)), Safe: map[string]int64{"trades": timeOf(2*n + 1)}}
	for _, nth := range []int{2 * n, 2*n + 1} {
		row := change.RowOf(strconv.Itoa(nth))
		b.Changes = append(b.Changes, change.Change{Op: change.Insert, Schema: trades, Origin: "east/pay.trades", Time: timeOf(nth), Key: row, After: row})
	}
	return b
}

// work claims the sink, and sends it the rest of the batches, each to files of its own.
func (l *lake) work(s sink.Sink) error {
	parquet.CloseFilesAt(s, 1)
	position, err := s.Claim(l.Context())
	for n, _ := strconv.Atoi(string(position)); n < batches && err == nil; n++ {
		err = s.Apply(l.Context(), batch(n))
	}
	return err
}

func (l *lake) glob(pattern string) []string {
	paths, err := filepath.Glob(filepath.Join(l.dir, pattern))
	l.must(err)
	return paths
}

// visible fails if a change is in two files, or if one is missing behind the safe point.
func (l *lake) visible() (changes int) {
	l.Helper()
	safe, err := l.Safe("trades")
	l.must(err)
	log, err := l.Log(trades)
	l.must(err)
	for i, r := range log {
		if r.After["id"] != strconv.Itoa(i) {
			l.Fatalf("the files hold %v", log)
		}
	}
	if safe >= timeOf(len(log)) {
		l.Fatalf("the safe point is %d, with %d changes visible", safe, len(log))
	}
	return len(log)
}

func (l *lake) checkFinished() {
	l.Helper()
	l.must(l.work(l.open()))
	safe, err := l.Safe("trades")
	if l.must(err); l.visible() != 2*batches || safe != timeOf(2*batches-1) || len(l.glob("_staging/*/*")) > 0 {
		l.Fatalf("%d changes are visible, up to %d, and %v are staged", l.visible(), safe, l.glob("_staging/*/*"))
	}
}

// atEachStep interrupts an owner before its first change to the folder, then after it, and so on.
func atEachStep(t *testing.T, interrupt func(*lake) error, want error) {
	for nth := 0; ; nth++ {
		l, steps := newLake(t), 0
		s := l.open()
		parquet.Interpose(s, func() error {
			if steps++; steps == nth+1 {
				return interrupt(l)
			}
			return nil
		})
		err := l.work(s)
		if steps <= nth {
			l.must(err)
			return
		}
		if !errors.Is(err, want) {
			t.Fatalf("step %d: %v", nth, err)
		}
		l.visible()
		l.checkFinished()
	}
}

func TestEachChangeIsInOneFileWhereverItsOwnerDies(t *testing.T) {
	killed := errors.New("killed")
	atEachStep(t, func(*lake) error { return killed }, killed)
}

func TestEachChangeIsInOneFileWhereverItsOwnerPauses(t *testing.T) {
	atEachStep(t, func(l *lake) error { return l.work(l.open()) }, bus.ErrFenced)
}

func TestALostStagedFileStopsTheSink(t *testing.T) {
	l := newLake(t)
	s := l.open()
	parquet.Interpose(s, func() error {
		for _, staged := range l.glob("_staging/*/*") {
			l.must(os.Remove(staged))
		}
		return nil
	})
	for _, owner := range []sink.Sink{s, l.open()} {
		if stop, _ := errors.AsType[*sink.Stop](l.work(owner)); stop == nil || !strings.Contains(stop.Error(), "trades/date=2026-11-29/") {
			t.Fatalf("the lost file is not named: %v", stop)
		}
	}
}

func TestFilesAreClosedInTimeThoughNoBatchFollows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLake(t)
		s := l.open()
		_, err := s.Claim(t.Context())
		l.must(err)
		for n := range batches {
			l.must(s.Apply(t.Context(), batch(n)))
			time.Sleep(29 * time.Second)
		}
		if synctest.Wait(); l.visible() != 0 {
			t.Fatal("files were closed early")
		}
		time.Sleep(3 * time.Second)
		if synctest.Wait(); l.visible() != 2*batches || len(l.glob("trades/date=2026-11-29/*.parquet")) != 1 || len(l.glob("trades/date=2026-11-30/*.parquet")) != 1 {
			t.Fatalf("the files are %v", l.glob("trades/*/*"))
		}
	})
}
