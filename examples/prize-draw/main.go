// The prize-draw example plays a draw with planted faults, and has a watch find them.
package main

import (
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
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/gate"
)

var (
	//go:embed *.yaml
	files embed.FS
	//go:embed draw.sql
	drawSQL string
	//go:embed bank.sql
	bankSQL string
)

// patience is how long the watch has for anything that is waited for.
const patience = 2 * time.Minute

type options struct {
	dir, database string
	moves         int
	seed          uint64
}

func main() {
	var o options
	flag.StringVar(&o.dir, "dir", "prize-draw-result", "make the `folder`, and work in it")
	flag.StringVar(&o.database, "database", "", "write to the PostgreSQL or MySQL server at `URL`, in place of databases in memory")
	flag.IntVar(&o.moves, "moves", 2000, "honest transfers, combined cards and prizes before the faults, and again among them")
	flag.Uint64Var(&o.seed, "seed", 1, "of the game")
	flag.Parse()
	if o.moves < 0 || o.moves > 200_000 || flag.NArg() > 0 {
		fmt.Fprintln(os.Stderr, "give only flags, and -moves from 0 to 200000")
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Stdout, o)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Printf("The books are in %s: tieout breaks list --books %s\n", o.dir, filepath.Join(o.dir, "draw-books"))
}

func run(ctx context.Context, out io.Writer, o options) (err error) {
	if err := feed.Unpack(o.dir, files); err != nil {
		return err
	}
	shards := []feed.Shard{{Source: "bank", Name: bankShard, SQL: bankSQL}}
	for i := range shardCount {
		shards = append(shards, feed.Shard{Source: "draw", Name: shardOf(i), SQL: drawSQL})
	}
	db, err := feed.Open(ctx, o.database, shards...)
	if err != nil {
		return errors.Join(err, os.RemoveAll(o.dir))
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	game := &draw{ctx: ctx, db: db, random: rand.New(rand.NewPCG(o.seed, 0))}
	game.open()
	alerts, err := openDesk(ctx)
	if err = errors.Join(game.err, err); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, alerts.server.Close()) }()
	w, err := db.Watch(ctx, filepath.Join(o.dir, "draw.yaml"), "0", plan.Args{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.Stop()) }()
	return (&show{out, w, game, alerts}).perform(o.moves)
}

type show struct {
	out    io.Writer
	watch  *feed.Watch
	game   *draw
	alerts *desk
}

func (s *show) perform(moves int) error {
	if err := s.awaitSnapshot(); err != nil {
		return err
	}
	s.game.play(moves)
	fmt.Fprintf(s.out, "An honest draw makes %d changes in %d transactions, in %d shards and a bank.\n", s.game.changes, s.game.transactions, shardCount)
	if _, err := s.askGate(gate.Clean); err != nil {
		return err
	}

	before := s.game.changes
	faults := s.game.plant(moves)
	fmt.Fprintf(s.out, "\nThen %d faults are hidden among %d more changes.\n", len(faults), s.game.changes-before)
	answer, err := s.askGate(gate.Broken)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(s.watch.Running, patience)
	defer cancel()
	found, err := findingsThrough(ctx, s.watch.Board, answer.Through.UnixMicro())
	if err != nil {
		return err
	}
	if err := errors.Join(account(s.out, faults, found)...); err != nil {
		return err
	}

	var ids []string
	for _, f := range found {
		ids = append(ids, f.id)
	}
	times, summaries := s.alerts.await(ctx, ids)
	fmt.Fprintln(s.out, "\nThe desk got these signed alerts:")
	for _, summary := range summaries {
		fmt.Fprintln(s.out, "  ", summary)
	}
	for i, n := range times {
		if n != 1 {
			return fmt.Errorf("%s %s was in %d alerts", found[i].Subject, found[i].Key, n)
		}
	}
	fmt.Fprintf(s.out, "\nEach of the %d faults was reported once, with no false alarm.\n", len(faults))
	return nil
}

// awaitSnapshot waits for the first safe point. A transfer that straddled the capture's start would look half done.
func (s *show) awaitSnapshot() error {
	ctx, cancel := context.WithTimeout(s.watch.Running, patience)
	defer cancel()
	err := s.watch.Bus.Notes().Await(ctx, func() (bool, error) {
		progress, err := board.Progressed.Get(s.watch.View, "")
		return progress != nil && progress.Through > 0, err
	})
	if err != nil {
		return fmt.Errorf("the watch did not get through its first snapshot: %w", err)
	}
	return nil
}

// askGate asks over HTTP, as a payout job would.
func (s *show) askGate(want gate.Verdict) (*gate.Answer, error) {
	if s.game.err != nil {
		return nil, s.game.err
	}
	fmt.Fprintln(s.out, "\n$ tieout gate draw.yaml --through now")
	answer, err := gate.Remote{URL: s.watch.URL, Resolver: s.watch.Resolver, File: s.watch.Watch}.Ask(s.watch.Running, "now", patience)
	if err != nil {
		return nil, err
	}
	if err = answer.WriteText(s.out); err == nil && (answer.Verdict != want || len(answer.Reasons) > 0) {
		err = fmt.Errorf("the gate should have answered %s, with no doubts", want)
	}
	return answer, err
}
