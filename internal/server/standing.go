package server

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/server/accounts"
)

// eachWorkspace goes on past one that fails.
func (s *Server) eachWorkspace(ctx context.Context, visit func(books.Session) error) error {
	session := books.Session{Books: s.Books, Workspace: accounts.Workspace, Actor: "server"}
	var names []string
	err := session.Read(ctx, "server.workspaces", func(tx *books.Tx) (err error) {
		names, err = tx.Workspaces()
		return err
	})
	for _, session.Workspace = range names {
		err = errors.Join(err, visit(session))
	}
	return err
}

// keepBoardWarm reads what a start or a large run has brought, so that the next page need not wait for it.
func (s *Server) keepBoardWarm(ctx context.Context) error {
	ticks := time.NewTicker(5 * time.Second)
	defer ticks.Stop()
	for failing := false; ; {
		err := s.eachWorkspace(ctx, func(session books.Session) error { return s.Board.Warm(ctx, session) })
		if err != nil && !failing && ctx.Err() == nil {
			s.Log.Warn("the totals of the books cannot be read", "error", err)
		}
		select {
		case <-ticks.C:
			failing = err != nil
		case <-ctx.Done():
			return nil
		}
	}
}

// standing gives Prometheus the figures of the page Today.
type standing struct{ *Server }

var (
	openGauge    = prometheus.NewDesc("tieout_open_breaks", "Breaks that are open.", []string{"workspace", "plan", "live"}, nil)
	overdueGauge = prometheus.NewDesc("tieout_overdue_breaks", "Open breaks that are past their grace.", []string{"workspace", "plan", "live"}, nil)
	lastRunGauge = prometheus.NewDesc("tieout_last_run_date_seconds", "The latest business date that was run, as its midnight in UTC.", []string{"workspace", "plan"}, nil)
)

// Describe implements prometheus.Collector.
func (standing) Describe(to chan<- *prometheus.Desc) {
	to <- openGauge
	to <- overdueGauge
	to <- lastRunGauge
}

// Collect implements prometheus.Collector. It leaves out a workspace that cannot be read, which keepBoardWarm logs.
func (s standing) Collect(to chan<- prometheus.Metric) {
	ctx, stop := context.WithTimeout(context.Background(), 5*time.Second)
	defer stop()
	_ = s.eachWorkspace(ctx, func(session books.Session) error {
		day, err := s.Board.Day(ctx, session)
		if err != nil {
			return err
		}
		for _, p := range day.Plans {
			give := func(gauge *prometheus.Desc, value int64, more ...string) {
				if m, err := prometheus.NewConstMetric(gauge, prometheus.GaugeValue, float64(value), append([]string{session.Workspace, p.Plan}, more...)...); err == nil {
					to <- m
				}
			}
			give(openGauge, p.Breaks, strconv.FormatBool(p.Live))
			give(overdueGauge, p.Overdue, strconv.FormatBool(p.Live))
			if date, err := time.Parse(time.DateOnly, p.LastRun); err == nil {
				give(lastRunGauge, date.Unix())
			}
		}
		return nil
	})
}
