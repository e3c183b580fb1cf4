//go:build unix

package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/tieout/tieout/bench/workload"
)

// entrant is a command to time.
type entrant struct {
	name    string
	command []string
	out     string       // the folder that it writes
	before  func() error // prepares for each run, if it is set
	check   func(stdout []byte) error
}

// measure is what an entrant cost.
type measure struct {
	seconds float64
	peak    int64 // resident bytes
}

func (b *bench) ours(name string, j job, flags ...string) entrant {
	out := filepath.Join(b.work, "result")
	return entrant{
		name:    name,
		command: append([]string{b.tieout, "run", filepath.Join(j.dir, cmp.Or(j.plan, workload.PlanFile)), "--out", out}, flags...),
		out:     out,
		check:   func([]byte) error { return j.truth.CheckResult(out) },
	}
}

// race runs the entrants in turns, so that a change in the machine's load
// falls on all alike. It returns each one's median time and highest peak.
func race(ctx context.Context, rounds int, entrants ...entrant) ([]measure, error) {
	times := make([][]float64, len(entrants))
	results := make([]measure, len(entrants))
	for round := range rounds {
		for turn := range entrants {
			i := (round + turn) % len(entrants)
			m, err := entrants[i].run(ctx)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", entrants[i].name, err)
			}
			times[i] = append(times[i], m.seconds)
			results[i].peak = max(results[i].peak, m.peak)
		}
	}
	for i := range results {
		slices.Sort(times[i])
		results[i].seconds = times[i][rounds/2]
	}
	return results, nil
}

func (e entrant) run(ctx context.Context) (measure, error) {
	// Nobody is charged for removing an earlier result, or for flushing another's.
	if err := os.RemoveAll(e.out); err != nil {
		return measure{}, err
	}
	if e.before != nil {
		if err := e.before(); err != nil {
			return measure{}, err
		}
	}
	syscall.Sync()

	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, e.command[0], e.command[1:]...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return measure{}, fmt.Errorf("%w\n%s", cmp.Or(context.Cause(ctx), err), &stderr)
	}
	m := measure{time.Since(start).Seconds(), peak(cmd.ProcessState)}
	log.Printf("%-44s %7.2f s %10s", e.name, m.seconds, mebibytes(m.peak))
	return m, e.check(stdout.Bytes())
}

// peak is a finished process's highest resident memory. On Linux a child starts
// from its parent's high-water mark, so this program streams every file and
// stays near 20 MiB, below anything that it measures.
func peak(p *os.ProcessState) int64 {
	most := p.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS != "darwin" {
		most *= 1024
	}
	return int64(most) //nolint:unconvert // 32 bits on some systems
}

func mebibytes(n int64) string { return fmt.Sprintf("%d MiB", (n+1<<19)>>20) }
