// The insurer example keeps a wide table of policies, its metrics and a warehouse current, and serves a live page.
package main

import (
	"bytes"
	"cmp"
	"context"
	"embed"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/tieout/tieout/examples/internal/feed"
	"github.com/tieout/tieout/internal/connect/duck"
	_ "github.com/tieout/tieout/internal/connect/duck/engine" // lets this program own a DuckDB file
	"github.com/tieout/tieout/internal/recon/plan"
)

var (
	//go:embed *.yaml *.sql
	files embed.FS
	//go:embed schema.sql
	tables string
)

type options struct {
	dir, database, port string
	length              time.Duration
	policies, rate      int
	seed                uint64
	keep                bool
}

func main() {
	var o options
	flag.StringVar(&o.dir, "dir", "insurer-result", "make the `folder`, and work in it")
	flag.StringVar(&o.database, "database", "", "write to the PostgreSQL or MySQL server at this `URL`, and not to memory")
	flag.BoolVar(&o.keep, "keep", false, "leave the schema insurer on that server")
	flag.StringVar(&o.port, "port", "0", "serve the page on this `port`; 0 takes any that is free")
	flag.DurationVar(&o.length, "for", 0, "stop after this `long`, and not at Ctrl-C")
	flag.IntVar(&o.policies, "policies", 2000, "how many there are before the watch starts")
	flag.IntVar(&o.rate, "rate", 100, "transactions a second")
	flag.Uint64Var(&o.seed, "seed", 1, "chooses the business")
	flag.Parse()
	if flag.NArg() > 0 || o.policies < 10 || o.policies > 1_000_000 || o.rate < 1 || o.rate > 10_000 || o.length < 0 {
		fmt.Fprintln(os.Stderr, "give only flags, with -policies from 10 to 1000000 and -rate from 1 to 10000")
		os.Exit(2)
	}
	interrupted, release := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(interrupted, release) // a second signal ends the program at once
	if err := run(context.Background(), interrupted.Done(), o, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// run does business until it is stopped, and then checks the watch against its own account.
func run(ctx context.Context, stop <-chan struct{}, o options, out io.Writer) (err error) {
	path, err := unpack(o.dir)
	if err != nil {
		return err
	}
	db, err := feed.Open(ctx, o.database, feed.Shard{Source: "core", Name: schema, SQL: tables})
	if err != nil {
		return errors.Join(err, os.RemoveAll(o.dir)) // it has only what unpack has just put there
	}
	if !o.keep {
		defer func() { err = errors.Join(err, db.Close()) }()
	}
	c := &company{random: rand.New(rand.NewPCG(o.seed, 0))}
	if err := c.writeHistory(ctx, db, o.policies); err != nil {
		return err
	}
	w, err := db.Watch(ctx, path, o.port, plan.Args{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.Stop()) }()
	fmt.Fprintf(out, "The live page is at %s/\n\nMeanwhile, try:\n  tieout quarantine list %s\n", w.URL, path)
	if duck.Linked {
		fmt.Fprintf(out, "  tieout query %s \"from policies order by id desc limit 5\"\n", warehouse(o.dir))
	}
	if o.length == 0 {
		fmt.Fprintln(out, "\nCtrl-C stops.")
	}
	count, err := c.trade(w.Running, stop, db, o)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "\nAfter %d transactions:\n", count)
	return c.check(w.Running, w, o.dir, out)
}

// unpack returns the path of the watch's file.
func unpack(dir string) (string, error) {
	path := filepath.Join(dir, "insurer.yaml")
	if err := feed.Unpack(dir, files); err != nil || duck.Linked {
		return path, err
	}
	text, err := os.ReadFile(path)
	text, _, _ = bytes.Cut(text, []byte("\nwarehouses:")) // DuckDB needs cgo
	return path, cmp.Or(err, os.WriteFile(path, text, 0o666))
}

func (c *company) writeHistory(ctx context.Context, db *feed.Databases, policies int) error {
	const writesAtOnce = 2000
	for writes := c.found(); ; {
		c.today = time.Now().AddDate(0, 0, history*len(c.policies)/policies-history)
		writes = append(writes, c.event()...)
		if done := len(c.policies) >= policies; done || len(writes) >= writesAtOnce {
			if err := db.Commit(ctx, writes...); err != nil || done {
				return err
			}
			writes = nil
		}
	}
}

// trade returns how many transactions it made.
func (c *company) trade(ctx context.Context, stop <-chan struct{}, db *feed.Databases, o options) (count int, err error) {
	tick := time.NewTicker(time.Second / time.Duration(o.rate))
	defer tick.Stop()
	var end <-chan time.Time
	if o.length > 0 {
		end = time.After(o.length)
	}
	for ; err == nil; count++ {
		select {
		case c.today = <-tick.C:
			err = db.Commit(ctx, c.event()...)
		case <-end:
			return count, db.Commit(ctx, c.late...)
		case <-stop:
			return count, db.Commit(ctx, c.late...)
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
	}
	return count, err
}
