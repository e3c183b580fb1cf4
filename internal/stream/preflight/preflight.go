// Package preflight finds what would keep a capture from running, and says how to mend it.
//
// It changes nothing on any server, and takes nothing from a capture that is running.
package preflight

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/stream/adapter"
	"github.com/tieout/tieout/internal/stream/sink"
	"github.com/tieout/tieout/internal/stream/source"
	"github.com/tieout/tieout/internal/stream/spec"
	"github.com/tieout/tieout/internal/stream/status"
)

const (
	// atOnce bounds the connections that a check of thousands of sources holds.
	atOnce = 32
	// patience is for all the questions to one server.
	patience = time.Minute
)

// Options says what to check, and how its sources and sinks are opened.
type Options struct {
	Resolver   *connect.Resolver
	Capture    *spec.Capture
	OpenSource func(context.Context, source.Options) (source.Source, error)
	OpenSink   func(context.Context, sink.Options) (sink.Sink, error)
	// Status, if it is set, is asked what has stopped. Some faults, such as a lost log, show only against a position.
	Status func(context.Context) (*status.Status, error)
}

type checker struct {
	Options
	census *census
}

// Check asks every server. What is wrong is in the report, and only the end of the context is an error.
func Check(ctx context.Context, o Options) (*Report, error) {
	c := checker{o, newCensus(o.Capture)}
	r := &Report{Capture: o.Capture.Name}
	var group errgroup.Group
	group.SetLimit(atOnce)
	add := func(kind, name string, check func(context.Context, *Part) error) {
		p := &Part{Kind: kind, Name: name}
		r.Parts = append(r.Parts, p)
		group.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, patience)
			defer cancel()
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := check(ctx, p); errors.Is(err, context.DeadlineExceeded) {
				p.fail("connection", "it did not answer in time; check the address, and any firewall on the way")
			} else if err != nil {
				p.fail("connection", err.Error())
			}
			return nil
		})
	}
	for _, s := range o.Capture.Sources {
		add("source", s.Name, func(ctx context.Context, p *Part) error { return c.source(ctx, s, p) })
	}
	add("state", o.Capture.State, c.state)
	if k := o.Capture.Kafka; k != nil {
		add("kafka", k.String(), func(ctx context.Context, p *Part) error { return c.kafka(ctx, k.Address, k.Replication, nil, p) })
	}
	if l := o.Capture.Leases; l != nil {
		add("leases", l.String(), c.leases)
	}
	for _, s := range o.Capture.Sinks {
		add("sink", s.Name, func(ctx context.Context, p *Part) error { return c.sink(ctx, s, p) })
	}
	if err := errors.Join(group.Wait(), ctx.Err()); err != nil {
		return nil, context.Cause(ctx)
	}
	c.recall(ctx, r)
	r.Parts = append(r.Parts, c.census.parts()...)
	r.count()
	return r, nil
}

// recall only warns, since what stopped may have been mended since it was last tried.
func (c checker) recall(ctx context.Context, r *Report) {
	unreachable := func(p *Part) bool { return (p.Kind == "kafka" || p.Kind == "state") && len(p.wrong()) > 0 }
	// Opening a capture that has never run would make its stores.
	if _, err := os.Stat(c.Capture.State); err != nil || c.Status == nil || slices.ContainsFunc(r.Parts, unreachable) {
		return
	}
	stopped := map[string]string{}
	if now, err := c.Status(ctx); err != nil {
		stopped["state "+c.Capture.State] = err.Error()
	} else {
		for _, s := range now.Sources {
			if s.State == status.Stopped {
				stopped["source "+s.Name] = "it stopped when it was last tried: " + s.Problem
			}
		}
		for _, s := range now.Sinks {
			if s.State == status.Stopped {
				stopped["sink "+s.Name] = "it stopped when it was last tried: " + s.Problem
			}
		}
	}
	for _, p := range r.Parts {
		if problem := stopped[p.Kind+" "+p.Name]; problem != "" {
			p.warn("capture", problem)
		}
	}
}

func (c checker) source(ctx context.Context, s *spec.Source, p *Part) error {
	var tables []*spec.Table
	for _, t := range c.Capture.Tables {
		if t.FedBy(s.Name) {
			tables = append(tables, t)
		}
	}
	if len(tables) == 0 {
		p.warn("tables", "no table has it among its sources; add it to one, or remove it")
	}
	listed := false
	defer func() {
		if !listed {
			c.census.unseen(tables)
		}
	}()
	if s.Format != "" {
		topics := s.Topics
		if s.Heartbeats != "" {
			topics = append([]string{s.Heartbeats}, topics...)
		}
		return c.kafka(ctx, s.Address, 0, topics, p)
	}
	opened, err := c.OpenSource(ctx, adapter.SourceOptions(c.Resolver, c.Capture, s))
	if err != nil {
		return err
	}
	defer opened.Close()
	db, ok := opened.(source.Database)
	if !ok {
		return fmt.Errorf("source %s is no database, and has no format", s.Name)
	}
	findings, err := db.Check(ctx)
	if p.Findings = append(p.Findings, findings...); err != nil {
		return err
	}
	shards, err := db.Tables(ctx)
	if err != nil {
		return err
	}
	if listed = true; len(shards) == 0 && len(tables) > 0 {
		p.warn("tables", "none of its tables matches a pattern; check the patterns, and that its user may see the tables")
	}
	c.census.add(s.Name, tables, shards)
	c.census.sample(ctx, db, s.Name, tables, shards)
	return nil
}
