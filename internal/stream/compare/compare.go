package compare

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/sink"
)

// Options says what to compare.
type Options struct {
	Live Live
	// Sink is the copy's name, for the report.
	Sink string
	// Open opens the copy. A repair calls it again whenever the running process has claimed the sink back.
	Open func(context.Context) (sink.Copy, error)
	// Bus, if it is set, tells a row that changed and changed back from one that stood still. Without
	// it, a row that does so in step with every one of the looks at it would be taken for wrong.
	Bus bus.Bus
	// Repair makes the rows that differ as they are in the live table, and looks at them again.
	Repair bool
	// Scratch is a folder with room for each row's key and checksum, twice. It is the system's by default.
	Scratch string
	// Patience is the longest wait for the copy to catch up; a minute by default.
	Patience time.Duration
	// Most is the number of differences that the report lists, though it counts all; 100,000 by default.
	Most int
}

// comparison is one call of Table.
type comparison struct {
	Options
	schema *change.Schema
	copy   sink.Copy
	report *Report
}

// Table compares a table with its copy. Differences are in the report, and are no error.
//
// Each side is read once, and its rows' checksums are summed in chunks. The rows of the chunks
// that differ are only suspects, since the two sides were read at different moments. Each is then
// looked up on both, with the copy caught up, until it is equal or has stood still and differed.
func Table(ctx context.Context, o Options) (*Report, error) {
	o.Patience, o.Most = cmp.Or(o.Patience, time.Minute), cmp.Or(o.Most, 100_000)
	schema, err := o.Live.Schema(ctx)
	if err != nil {
		return nil, err
	}
	c := &comparison{Options: o, schema: schema, report: &Report{Table: schema.Table, Sink: o.Sink, Differences: []Difference{}}}
	if c.copy, err = o.Open(ctx); err != nil {
		return nil, err
	}
	defer c.copy.Close()

	sums, err := c.sum(ctx)
	if err != nil {
		return nil, err
	}
	defer sums.close()
	c.report.LiveRows, c.report.CopyRows = sums.live.rows, sums.copy.rows

	var group []*suspect
	most := suspectsAtOnce(schema)
	err = sums.differing(ctx, func(identity change.Row) error {
		if group = append(group, &suspect{identity: identity}); len(group) < most {
			return nil
		}
		full := group
		group = nil
		return c.judge(ctx, full)
	})
	if err == nil {
		err = c.judge(ctx, group)
	}
	if err != nil {
		return nil, err
	}
	slices.SortFunc(c.report.Differences, func(a, b Difference) int {
		return cmp.Or(cmp.Compare(len(a.Row), len(b.Row)), cmp.Compare(a.Row, b.Row))
	})
	return c.report, nil
}

// suspectsAtOnce keeps the digests of both sides within 32 MiB.
func suspectsAtOnce(s *change.Schema) int {
	return max(1, min(50_000, (32<<20)/(2*len(s.Columns)*(longestCell+1))))
}

// judge reports those of some suspects that do differ, and repairs them if it should.
func (c *comparison) judge(ctx context.Context, suspects []*suspect) error {
	suspects, err := c.confirm(ctx, suspects)
	if err != nil {
		return err
	}
	found := make([]Difference, len(suspects))
	for i, s := range suspects {
		found[i] = s.describe(c.schema)
	}
	if c.Repair {
		// To write a row as it is now does no harm, so the unsettled are written too.
		mendable := slices.DeleteFunc(slices.Clone(suspects), func(s *suspect) bool { return s.live.rows > 1 })
		if err := c.repair(ctx, mendable); err != nil {
			return err
		}
		if _, err := c.confirm(ctx, mendable); err != nil {
			return err
		}
	}
	for i, s := range suspects {
		found[i].Repaired = s.equal()
		c.report.add(found[i], c.Most)
	}
	return nil
}
