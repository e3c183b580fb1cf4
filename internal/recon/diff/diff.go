// Package diff compares two results of the same sides: which matches changed,
// for how much, and what became of their records.
//
// Rows that both results have cancel as the files are read. Only the rest are
// sorted, within a fixed amount of memory. An amount is given only if a result's
// own figures bear it out.
package diff

import (
	"cmp"
	"context"
	"io"
	"os"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/internal/recon/engine"
	"github.com/tieout/tieout/internal/recon/exchange"
)

// The two results, as indexes.
const (
	older = 0
	newer = 1
)

// Options say what a comparison may use, and where to list every change.
type Options struct {
	Memory      int64  // 0 is a run's default
	Scratch     string // "" is the system's temporary folder
	Connections string // the file of those, should the inputs be needed
	// Resolver, if set, takes the place of Connections.
	Resolver *connect.Resolver
	// MatchesCSV and RecordsCSV may be nil.
	MatchesCSV, RecordsCSV io.Writer
}

type comparison struct {
	options  Options
	versions [2]*version
	store    *exchange.Store
	report   *Report
	// alike says that a side's records are the same in both results.
	alike [2]bool
	// renumbered says that a carried row may have another name in each.
	renumbered bool

	matches *exchange.Sorted // those that did not cancel, by number
	records *exchange.Sorted // the outcomes that did not cancel, by record
	buffer  []byte
}

// Compare compares the results in two folders.
func Compare(ctx context.Context, oldDir, newDir string, o Options) (_ *Report, err error) {
	o.Memory = cmp.Or(o.Memory, engine.DefaultMemory(1))
	c := &comparison{options: o, report: &Report{Warnings: []string{}, Records: []Move{}, Examples: []Change{}}}
	if err := c.open(oldDir, newDir); err != nil {
		return nil, err
	}
	scratch := disk.Disk{Place: cmp.Or(o.Scratch, os.TempDir()), Setting: "--scratch"}
	c.store = exchange.NewStore(exchange.Config{Memory: o.Memory / 8, PageSize: 16 << 10, Workers: 1, Disk: scratch, Dir: scratch.Place})
	defer c.store.Close()
	defer context.AfterFunc(ctx, func() { c.store.Fail(ctx.Err()) })()
	c.store.Guard(func() {
		c.compareFigures()
		for side := range c.alike {
			c.pairCarried(ctx, side)
		}
		c.walk()
		links := c.link()
		c.classify(links, c.value(ctx))
	})
	c.report.Differs = c.report.Differs || len(c.report.Examples)+len(c.report.Records) > 0
	return c.report, cmp.Or(ctx.Err(), c.store.Err())
}

// newSorter allows for seven at a time, each of which may take twice its budget.
func (c *comparison) newSorter() *exchange.Sorter {
	return c.store.NewSorter(int(min(c.options.Memory/40, 64<<20)))
}

func (c *comparison) fail(err error) {
	if err != nil {
		c.store.Fail(err)
	}
}

func (c *comparison) goesOn() bool { return c.store.Err() == nil }
