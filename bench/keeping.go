//go:build unix

package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/tieout/tieout/bench/rig"
	"github.com/tieout/tieout/bench/workload"
)

// keeping measures the books: what recording costs, and whether history or a backlog slows them.
func (b *bench) keeping(ctx context.Context) error {
	var g goals
	var notes []string
	for _, part := range []func(context.Context, *goals) (string, error){b.recording, b.history, b.backlog} {
		note, err := part(ctx, &g)
		if err != nil {
			return err
		}
		notes = append(notes, note)
	}
	fmt.Printf("\nbooks: SQLite on %d cores; every run left the breaks that it should\n%s\n", runtime.NumCPU(), strings.Join(notes, "\n"))
	return g.print()
}

// into makes a run record into a copy of some books, or into new ones, and checks how many breaks it leaves open.
func (b *bench) into(ctx context.Context, e entrant, from string, open int64) entrant {
	books, check := filepath.Join(b.work, "books"), e.check
	e.command = append(e.command, "--books", books)
	e.before = func() error {
		if err := os.RemoveAll(books); err != nil || from == "" {
			return err
		}
		return os.CopyFS(books, os.DirFS(from))
	}
	e.check = func(stdout []byte) error { return cmp.Or(check(stdout), b.checkOpen(ctx, books, open)) }
	return e
}

type lineCounter int64

func (n *lineCounter) Write(text []byte) (int, error) {
	*n += lineCounter(bytes.Count(text, []byte("\n")))
	return len(text), nil
}

func (b *bench) checkOpen(ctx context.Context, books string, want int64) error {
	var open lineCounter
	if err := b.command(ctx, &open, "breaks", "list", "--json", "--books", books); err != nil || int64(open) == want {
		return err
	}
	return fmt.Errorf("the books have %d open breaks, and should have %d", open, want)
}

func (b *bench) command(ctx context.Context, stdout io.Writer, args ...string) error {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, b.tieout, args...)
	cmd.Stdout, cmd.Stderr = stdout, &stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("tieout %s: %w\n%s", strings.Join(args, " "), cmp.Or(context.Cause(ctx), err), &stderr)
	}
	return nil
}

func (b *bench) recording(ctx context.Context, g *goals) (string, error) {
	j, err := prepare(b.data, workload.Wide, cmp.Or(b.rows, 2_000_000))
	if err != nil {
		return "", err
	}
	for _, name := range []string{"orders.csv", "ledger.csv"} {
		if err := rig.Copy(io.Discard, filepath.Join(j.dir, name)); err != nil {
			return "", err
		}
	}
	breaks := j.truth.Breaks["orders"] + j.truth.Breaks["ledger"]
	results, err := race(ctx, 5, b.ours("wide, alone", j), b.into(ctx, b.ours("wide, recorded", j, "--date", "2026-11-30"), "", breaks))
	if err != nil {
		return "", err
	}
	g.atMost("the wide job recorded, against alone", 1.5, results[1].seconds/results[0].seconds, against(results[1], results[0]))
	tight, err := b.into(ctx, b.ours("wide, recorded in 256MiB", j, "--date", "2026-11-30", "--memory", "256MiB"), "", breaks).run(ctx)
	g.peakWithin("recording", 256<<20, tight)
	size, failed := folderSize(filepath.Join(b.work, "books"))
	return fmt.Sprintf("wide: %d rows a side and %d breaks take %s of books; median of 5", j.rows(), breaks, mebibytes(size)), cmp.Or(err, failed)
}

func folderSize(dir string) (size int64, err error) {
	err = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			size += info.Size()
		}
		return err
	})
	return size, err
}

// day is the run of one day of a year, whose files must be there.
func (b *bench) day(name string, year workload.Year, day int, flags ...string) entrant {
	e := b.ours(name, job{dir: year.Dir}, append(flags, "--date", year.Date(day))...)
	e.check = func([]byte) error { return year.CheckResult(e.out) }
	return e
}

func (b *bench) history(ctx context.Context, g *goals) (string, error) {
	const early, late, rounds = 3, 300, 15
	year, books := workload.Year{Dir: filepath.Join(b.work, "year"), Rows: cmp.Or(b.rows, 2_000_000) / 40}, filepath.Join(b.work, "history")
	young := books + "-young"
	log.Printf("running %d days of %d rows a side", late-1, year.Rows)
	for day := 1; day < late; day++ {
		err := year.Write(day)
		if err == nil && day == early {
			err = os.CopyFS(young, os.DirFS(books))
		}
		if err == nil {
			err = b.command(ctx, io.Discard, append(b.day("", year, day).command[1:], "--books", books)...)
		}
		if err = cmp.Or(err, year.Remove(day)); err != nil {
			return "", err
		}
	}
	if err := cmp.Or(year.Write(early), year.Write(late)); err != nil {
		return "", err
	}
	results, err := race(ctx, rounds, b.into(ctx, b.day("day 3", year, early), young, year.Open()), b.into(ctx, b.day("day 300", year, late), books, year.Open()))
	if err != nil {
		return "", err
	}
	g.atMost("day 300 against day 3", 1.2, results[1].seconds/results[0].seconds, fmt.Sprintf("%.3f s against %.3f s", results[1].seconds, results[0].seconds))
	size, err := folderSize(books)
	return fmt.Sprintf("history: %d rows a side each day, of which 2%% come late or never; %s of books; median of %d", year.Rows, mebibytes(size), rounds),
		errors.Join(err, os.RemoveAll(books))
}

func (b *bench) backlog(ctx context.Context, g *goals) (string, error) {
	const days = 4
	open := int64(cmp.Or(b.rows, 2_000_000) / 2)
	pile, books := workload.Backlog{Dir: filepath.Join(b.work, "backlog"), Rows: uint64(open) / days / 2}, filepath.Join(b.work, "pile")
	run := func(day int) []string {
		return b.ours("", job{dir: pile.Dir}, "--date", pile.Date(day), "--books", books, "--memory", "256MiB").command
	}
	for day := 1; day <= days; day++ {
		if err := cmp.Or(pile.Write(day), b.command(ctx, io.Discard, run(day)[1:]...)); err != nil {
			return "", err
		}
	}
	open = int64(2 * days * pile.Rows)
	var slowest measure
	var which string
	for _, page := range pile.Pages() {
		name, want := "a page: "+strings.Join(page.Flags, " "), pile.Count(page, days, 50)
		results, err := race(ctx, 3, entrant{
			name:    name,
			command: append([]string{b.tieout, "breaks", "list", "--books", books, "--json", "--limit", "50"}, page.Flags...),
			check:   func(stdout []byte) error { return checkPage(stdout, want, page.Has) },
		})
		if err != nil {
			return "", err
		}
		if results[0].seconds > slowest.seconds {
			slowest, which = results[0], strings.Join(page.Flags, " ")
		}
	}
	g.add(fmt.Sprintf("the slowest of %d filtered pages of %d open breaks", len(pile.Pages()), open), "under 100 ms",
		fmt.Sprintf("%.0f ms (%s)", 1000*slowest.seconds, which), slowest.seconds < 0.1)
	if err := pile.Write(days + 1); err != nil {
		return "", err
	}
	next, err := entrant{name: "a day after those", command: run(days + 1), check: func([]byte) error {
		return b.checkOpen(ctx, books, open+int64(2*pile.Rows))
	}}.run(ctx)
	g.peakWithin("carrying them all", 256<<20, next)
	return "pages: 50 breaks each, as a whole process; median of 3", err
}

func checkPage(stdout []byte, want int, has func(workload.Listed) bool) error {
	n := 0
	for line := range bytes.Lines(stdout) {
		var listed workload.Listed
		if err := json.Unmarshal(line, &listed); err != nil || !has(listed) {
			return errors.Join(fmt.Errorf("the page should not have %s", line), err)
		}
		n++
	}
	if n != want {
		return fmt.Errorf("the page has %d breaks, and should have %d", n, want)
	}
	return nil
}
