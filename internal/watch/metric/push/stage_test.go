package push

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/job/jobtest"
	"github.com/tieout/tieout/internal/watch/metric/follow"
	"github.com/tieout/tieout/internal/watch/spec"
)

var sales = jobtest.Table("sales", "branch text", "n integer", "_group text key")

// stage plays the rounds of a watch with one metric, on a real bus.
type stage struct {
	*board.Board
	t   *testing.T
	ctx context.Context

	mu     sync.Mutex
	writer bus.Writer
	schema *change.Schema
	rows   map[string]string // n, by branch
	now    int64
	// states has the rows as they stood at each safe point.
	states map[int64]map[string]string
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newStage(t *testing.T) *stage {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	w := must(spec.Parse(filepath.Join(t.TempDir(), "insurer.yaml"), []byte("name: insurer"), plan.Args{}))
	s := &stage{t: t, ctx: ctx, schema: sales, rows: map[string]string{}, states: map[int64]map[string]string{}, now: time.Now().UnixMicro()}
	s.Board = must(board.Open(ctx, &connect.Resolver{}, w, slog.New(slog.DiscardHandler)))
	must(0, s.Bus.Prepare(ctx, "sales", 1))
	s.writer = must(s.Bus.Claim(ctx, "rounds"))
	var obeying sync.WaitGroup
	obeying.Go(s.obey)
	t.Cleanup(func() {
		cancel()
		obeying.Wait()
		s.writer.Close()
		s.Close()
	})
	s.round(true, nil)
	return s
}

func (s *stage) obey() {
	for {
		var orders map[string][]byte
		if s.Bus.Notes().Await(s.ctx, func() (bool, error) { orders = s.Bus.Notes().Under(string(board.Orders)); return len(orders) > 0, nil }) != nil {
			return
		}
		s.commit(true, func(b *bus.Batch) {
			for branch, n := range s.rows {
				s.add(b, change.Read, branch, "", n)
			}
			for id := range orders {
				board.Done(b, id)
			}
		})
	}
}

func (s *stage) add(b *bus.Batch, op change.Op, branch, before, after string) {
	c := change.Change{Op: op, Schema: s.schema, Time: s.now}
	if op != change.Truncate {
		c.Key = change.RowOf(branch)
	}
	if before != "" {
		c.Before = change.RowOf(branch, before, branch)
	}
	if after != "" {
		c.After = change.RowOf(branch, after, branch)
	}
	b.Records = append(b.Records, bus.Record{Stream: "sales", Time: s.now, Value: c.AppendStored(nil)})
}

// round sets some rows, and removes those that are set to "".
func (s *stage) round(whole bool, set map[string]string) int64 {
	return s.commit(whole, func(b *bus.Batch) {
		for branch, n := range set {
			switch was := s.rows[branch]; {
			case was == n:
			case was == "":
				s.add(b, change.Insert, branch, "", n)
			case n == "":
				s.add(b, change.Delete, branch, was, "")
			default:
				s.add(b, change.Update, branch, was, n)
			}
			if s.rows[branch] = n; n == "" {
				delete(s.rows, branch)
			}
		}
	})
}

func (s *stage) commit(whole bool, fill func(*bus.Batch)) int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.now += 1000
	b := bus.Batch{Notes: map[string][]byte{}}
	fill(&b)
	b.Notes[s.schema.ID().Note()] = s.schema.Stored()
	if board.Tables.Put(&b, "sales", &board.Table{Schema: s.schema.ID()}); whole {
		b.Safe, s.states[s.now] = map[string]int64{"sales": s.now}, maps.Clone(s.rows)
		board.Progressed.Put(&b, "", &board.Progress{Through: s.now, Emitted: s.now, Figures: map[string]map[string]int64{"metric/sales": {"quarantined": 3, "groups": int64(len(s.rows))}}})
	}
	err := s.writer.Commit(s.ctx, &b)
	if err == nil {
		err = s.Bus.Sync(s.ctx)
	}
	if err != nil && s.ctx.Err() == nil {
		s.t.Error(err)
	}
	return s.now
}

// process is one that serves the metric.
type process struct {
	*running
	url  string
	stop func()
}

func (s *stage) start(adjust ...func(*limits)) *process {
	l := usual
	l.pace, l.idlePace = time.Millisecond, 5*time.Millisecond
	for _, f := range adjust {
		f(&l)
	}
	ctx, cancel := context.WithCancel(s.ctx)
	mux := http.NewServeMux()
	p := &process{running: start(ctx, s.Board, mux, []Metric{{Name: "sales", Job: "metric/sales", Roles: map[string]Role{"branch": Dimension, "n": Total}}}, l)}
	server := httptest.NewServer(mux)
	p.url, p.stop = server.URL, sync.OnceFunc(func() {
		cancel()
		server.Close()
		p.wait()
	})
	s.t.Cleanup(p.stop)
	return p
}

// check fails unless a copy is the metric as it stood at the copy's time.
func (s *stage) check(c *follow.Copy) {
	got := map[string]string{}
	for key, row := range c.Rows {
		got[key] = must(row.Values())["n"]
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if want, isSafe := s.states[c.Through.UnixMicro()]; !isSafe || !maps.Equal(got, want) {
		s.t.Errorf("at %v, a safe point: %t, the copy is %.200v and not %.200v", c.Through, isSafe, fmt.Sprint(got), fmt.Sprint(want))
	}
}

// reach follows until a time, checking every step, and returns the messages that had any rows.
func (s *stage) reach(c *follow.Copy, through int64) (news []follow.Message) {
	s.t.Helper()
	err := c.Follow(s.ctx, func(m *follow.Message) bool {
		if m.Type == "waiting" {
			return true
		}
		if s.check(c); m.Type == "snapshot" || len(m.Rows)+len(m.Removed) > 0 {
			news = append(news, *m)
		}
		return m.Through.UnixMicro() < through
	})
	if err != nil {
		s.t.Error(err)
	}
	return news
}

func copyAt(processes ...*process) *follow.Copy {
	c := &follow.Copy{Metric: "sales"}
	for _, p := range processes {
		c.URLs = append(c.URLs, p.url)
	}
	return c
}

func many(count int, n string) map[string]string {
	set := map[string]string{}
	for i := range count {
		set[fmt.Sprint("b", i)] = n
	}
	return set
}
