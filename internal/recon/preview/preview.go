// Package preview tries a plan on the first rows of its sides, and tells what became of them.
//
// The rows go through the engine itself, so a preview of whole files has a run's
// figures. It writes only to a temporary folder, and never back to a database.
package preview

import (
	"cmp"
	"context"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format/delimited"
	"github.com/tieout/tieout/internal/recon/engine"
	"github.com/tieout/tieout/internal/recon/inputs"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/summary"
)

// The bounds of a preview, for each side.
const (
	UsualRows = 2_000
	MostRows  = 50_000
	mostBytes = 24 << 20
	shownRows = 25
	runMemory = 96 << 20
)

// Preview is what a plan makes of a sample.
type Preview struct {
	Errors   fault.List     `json:"errors" doc:"What would stop a run. Past a bad record the preview goes on."`
	Warnings fault.List     `json:"warnings"`
	Whole    bool           `json:"whole" doc:"The sample is all the records. Otherwise a break's counterpart may lie beyond it."`
	Sides    []*SampledSide `json:"sides"`
	Passes   []summary.Pass `json:"passes" doc:"Empty if an error came before the matching"`
}

// SampledSide is one side's part of a preview. Its counts are of records.
type SampledSide struct {
	Name      string          `json:"name"`
	Whole     bool            `json:"whole"`
	Read      int64           `json:"read"`
	Rejected  int64           `json:"rejected"`
	Dropped   int64           `json:"dropped"`
	Matched   int64           `json:"matched"`
	Unmatched int64           `json:"unmatched"`
	Fields    []SampledField  `json:"fields"`
	Rows      []*SampledRow   `json:"rows" doc:"The first records"`
	Rules     []*RuleEffect   `json:"rules"`
	Breaks    []summary.Break `json:"breaks" doc:"The largest"`
}

// SampledField is a column of a side's rows.
type SampledField struct {
	Name    string `json:"name"`
	Numeric bool   `json:"numeric,omitempty"`
	Created bool   `json:"created,omitempty" doc:"A rule makes it"`
}

// SampledRow is one record, and what became of it.
type SampledRow struct {
	Record  string   `json:"record" doc:"As results name it"`
	Read    []string `json:"read" doc:"By field; empty if the record is unreadable"`
	Cleaned []string `json:"cleaned,omitempty"`
	Fate    string   `json:"fate,omitempty" enum:"matched,break,dropped,merged,rejected"`
	Why     string   `json:"why,omitempty" doc:"The pass, the reason, the rule, the record that it was merged into, or the problem"`
}

// Of previews a checked plan on so many records of each side. What is wrong with the data is among its Errors.
func Of(ctx context.Context, p *plan.Plan, rows int) (*Preview, error) {
	out := &Preview{Warnings: slices.Clone(p.Warnings), Whole: true}
	opener := inputs.NewOpener(p, disk.Temporary, delimited.Tuning{})
	defer opener.Close()
	var samples [2]*sample
	for i, side := range p.Sides {
		var err error
		samples[i], err = take(ctx, opener, side, min(cmp.Or(rows, UsualRows), MostRows))
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		out.Errors, out.Warnings = inputs.Collect(out.Errors, err), append(out.Warnings, samples[i].warnings...)
		out.Sides, out.Whole = append(out.Sides, samples[i].describe()), out.Whole && samples[i].whole
	}
	if out.Errors != nil {
		return out, nil
	}
	err := out.run(ctx, p, samples, false)
	if out.Errors = fault.In(err); out.Errors != nil && ctx.Err() == nil {
		// One bad record should not hide what the plan makes of the others.
		if err = out.run(ctx, p, samples, true); fault.In(err) != nil {
			err = nil
		}
	}
	return out, cmp.Or(ctx.Err(), err)
}

func (out *Preview) run(ctx context.Context, p *plan.Plan, samples [2]*sample, lenient bool) error {
	dir, err := os.MkdirTemp("", "tieout-preview-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }() // the system clears its own temporary files in the end
	fed := *p
	fed.WriteBack, fed.Warnings = nil, nil
	var watchers [2]*watcher
	for i, s := range samples {
		side := *p.Sides[i]
		watchers[i] = newWatcher(s)
		side.Sources, side.Watch, fed.Sides[i] = s.sources(), watchers[i].watch, &side
		if lenient {
			side.MaxRejects = math.MaxInt32
		}
	}
	folder := filepath.Join(dir, "result")
	result, err := engine.Run(ctx, &fed, engine.Options{Out: folder, Workers: 1, Memory: runMemory + 2*p.TableBytes, Matched: true})
	if err != nil {
		return err
	}
	out.Passes = result.Passes
	for _, warning := range result.Warnings {
		out.Warnings = append(out.Warnings, &fault.Error{Problem: warning})
	}
	for i, side := range out.Sides {
		counted := result.Sides[side.Name]
		side.Rejected, side.Dropped, side.Matched, side.Unmatched = counted.Rejected, counted.Dropped, counted.Matched, counted.Unmatched
		side.Breaks = counted.Largest
		if err := side.follow(folder, result, watchers[i]); err != nil {
			return err
		}
	}
	return nil
}
