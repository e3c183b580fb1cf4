// Drill puts the built program through a disaster many times over, and checks
// what it leaves.
//
//	make drill NAME=kill [ROWS=n] [ROUNDS=n] [SEED=n]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/tieout/tieout/bench/rig"
)

// drill is what a drill has to work with.
type drill struct {
	rows, seed uint64
	rounds     int
	work       string // removed at the end
	tieout     string
}

func main() {
	log.SetFlags(0)
	var d drill
	flag.Uint64Var(&d.rows, "rows", 300_000, "rows on each side")
	flag.IntVar(&d.rounds, "rounds", 100, "how many disasters")
	flag.Uint64Var(&d.seed, "seed", 1, "chooses the data and the moments")
	flag.Parse()
	if err := d.run(flag.Arg(0)); err != nil {
		log.Fatalf("drill with seed %d: %v", d.seed, err)
	}
}

func (d *drill) run(name string) (err error) {
	if name != "kill" {
		return fmt.Errorf("there is no drill %q; give NAME=kill", name)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if d.work, err = rig.Workspace("drill"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(d.work)) }()
	if d.tieout, err = rig.Build(ctx, d.work); err != nil {
		return err
	}
	return d.kill(ctx)
}
