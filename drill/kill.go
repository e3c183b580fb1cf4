//go:build integration

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/tieout/tieout"
	"github.com/tieout/tieout/bench/rig"
	"github.com/tieout/tieout/bench/workload"
)

// budget has room for two workers but little else, so that kills also land
// while partitions are on disk.
const budget = "160MiB"

// job is one of the two whose results replace each other.
type job struct {
	dir   string
	truth workload.Truth
	csv   string // the fingerprint of its CSV files
	took  time.Duration
}

// kill ends runs with SIGKILL at seeded moments. The folder must then hold the
// whole earlier result or the whole new one, and the next run must clear away
// whatever else was left.
func (d *drill) kill(ctx context.Context) error {
	for _, dir := range []string{d.scratch(), filepath.Dir(d.out())} {
		if err := os.Mkdir(dir, 0o755); err != nil {
			return err
		}
	}
	later, err := d.newJob(ctx, "later", d.seed+1)
	if err != nil {
		return err
	}
	earlier, err := d.newJob(ctx, "earlier", d.seed)
	if err != nil {
		return err
	}
	s, err := tieout.ReadSummary(d.out())
	if err != nil {
		return err
	}
	log.Printf("a whole run takes %v and spills %d MiB", earlier.took.Round(time.Millisecond), s.Run.SpilledBytes>>20)

	random := rand.New(rand.NewPCG(d.seed, 0))
	var kept, staged int
	for round := range d.rounds {
		// Every other kill aims near the end, where the result is published.
		share := 1.1 * random.Float64()
		if round%2 == 1 {
			share = 0.85 + 0.25*random.Float64()
		}
		after := time.Duration(share * float64(later.took))
		untouched, err := d.killOnce(ctx, later, after)
		if beside, _ := rig.Names(filepath.Dir(d.out())); len(beside) > 1 {
			staged++
		}
		if err == nil {
			err = d.finish(ctx, later)
		}
		if err != nil {
			return fmt.Errorf("round %d, killed after %v: %w", round+1, after, err)
		}
		if untouched {
			kept++
		}
		earlier, later = later, earlier
	}
	fmt.Printf("kill: %d rounds, seed %d: %d left the earlier result, %d the new one, none a mixture\n",
		d.rounds, d.seed, kept, d.rounds-kept)
	fmt.Printf("%d left a staging folder; nothing outlasted the next run\n", staged)
	return nil
}

func (d *drill) out() string     { return filepath.Join(d.work, "results", "result") }
func (d *drill) scratch() string { return filepath.Join(d.work, "scratch") }

func (d *drill) command(ctx context.Context, j *job) *exec.Cmd {
	return exec.CommandContext(ctx, d.tieout, "run", filepath.Join(j.dir, workload.PlanFile),
		"--out", d.out(), "--scratch", d.scratch(), "--memory", budget)
}

func (d *drill) newJob(ctx context.Context, name string, seed uint64) (j *job, err error) {
	j = &job{dir: filepath.Join(d.work, name)}
	if err := workload.Wide(j.dir, d.rows, seed); err != nil {
		return nil, err
	}
	if j.truth, err = workload.ReadTruth(j.dir); err != nil {
		return nil, err
	}
	return j, d.finish(ctx, j)
}

// killOnce reports whether the earlier result is what the kill left.
func (d *drill) killOnce(ctx context.Context, j *job, after time.Duration) (untouched bool, err error) {
	before, err := rig.Fingerprint(d.out(), "")
	if err != nil {
		return false, err
	}
	doomed, cancel := context.WithTimeout(ctx, after)
	defer cancel()
	cmd := d.command(doomed, j)
	if output, err := cmd.CombinedOutput(); err != nil && (doomed.Err() == nil || cmd.ProcessState != nil && cmd.ProcessState.ExitCode() > 0) {
		return false, fmt.Errorf("the run failed by itself: %w\n%s", err, output)
	}
	now, err := rig.Fingerprint(d.out(), "")
	if err != nil || now == before {
		return true, err
	}
	return false, d.checkWhole(j)
}

// finish runs a job to its end, and checks that only its result is left.
func (d *drill) finish(ctx context.Context, j *job) error {
	start := time.Now()
	if output, err := d.command(ctx, j).CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	j.took = time.Since(start)
	for dir, want := range map[string][]string{d.scratch(): nil, filepath.Dir(d.out()): {filepath.Base(d.out())}} {
		names, err := rig.Names(dir)
		if err != nil {
			return err
		}
		if !slices.Equal(names, want) {
			return fmt.Errorf("after a whole run, %s holds %q", dir, names)
		}
	}
	return d.checkWhole(j)
}

func (d *drill) checkWhole(j *job) error {
	csv, err := rig.Fingerprint(d.out(), ".csv")
	if err != nil {
		return err
	}
	if j.csv == "" {
		j.csv = csv
	}
	page, err := os.ReadFile(filepath.Join(d.out(), "report.html"))
	if err != nil {
		return err
	}
	if csv != j.csv || !bytes.HasSuffix(page, []byte("</html>\n")) {
		return errors.New("the result is neither the earlier one nor the whole new one")
	}
	return j.truth.CheckResult(d.out())
}
