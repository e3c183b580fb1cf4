// Package tieout proves that two sets of books agree, and says exactly where
// they do not.
//
// [Load] a plan, [Plan.Run] it, and read the [Summary] that it returns or the
// folder that it writes. Results are exact, and the same for any number of
// workers and any amount of memory.
package tieout

import (
	"context"
	"maps"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/engine"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/result"
	"github.com/tieout/tieout/summary"
)

// Summary is the content of a result's summary.json: counts and totals by side
// (Sides, by name) and by pass (Passes). Amounts are exact decimal strings.
type Summary = summary.Summary

// Error is a fault that the user can mend. It has a File, Line and Column, a
// Problem and a Mend. Find it with [errors.As].
type Error = fault.Error

// Errors are several faults found at once, such as all those of a plan.
type Errors = fault.List

// Args are the values that a plan's placeholders and parameters stand for.
type Args struct {
	Date string            // {date} and :date, as 2026-11-30
	Set  map[string]string // {name} and :name
	// Partition is {partition} and :partition.
	Partition string
	// Resolver is the plan's only way to its templates, files, servers and secrets. Nil allows all.
	Resolver *Resolver
}

// Resolver finds named connections, and can refuse what a plan reaches for.
type Resolver struct {
	// Connections is the path of the connections file, if it is not in its usual place.
	Connections string
	// Allow refuses an access by returning the reason. It may be called from several goroutines.
	Allow func(Access) error
}

// Access is something that a plan is about to reach.
type Access struct {
	// Kind is "file" (an absolute path, with links resolved), "host" (host:port, asked
	// by name and again by address), "connection" or "secret" (an environment variable).
	Kind  string
	Name  string
	Write bool
	// For names the connection whose own settings lead to this file or secret, if one does.
	For string
}

// ErrRefused is among the causes of an error that Allow brought about.
var ErrRefused = connect.ErrRefused

func (a Args) internal() plan.Args {
	r := new(connect.Resolver)
	if a.Resolver != nil {
		r.Connections = a.Resolver.Connections
		if allow := a.Resolver.Allow; allow != nil {
			r.Allow = func(access connect.Access) error {
				return allow(Access{Kind: access.Kind, Name: access.Name, Write: access.Write, For: access.For})
			}
		}
	}
	return plan.Args{Date: a.Date, Set: maps.Clone(a.Set), Partition: a.Partition, Resolver: r}
}

// Plan is a checked plan. It may be run many times, also at once.
type Plan struct{ plan *plan.Plan }

// Load reads and checks a plan. If it is wrong, the error is [Errors].
func Load(path string, args Args) (*Plan, error) {
	p, err := plan.Load(path, args.internal())
	if err != nil {
		return nil, err
	}
	return &Plan{p}, nil
}

// Check is Load for a plan that will not be run, so args may be incomplete.
// It returns the plan's warnings, even if there are errors too.
func Check(path string, args Args) (warnings Errors, err error) {
	partial := args.internal()
	partial.Partial = true
	p, err := plan.Load(path, partial)
	if p != nil {
		warnings = p.Warnings
	}
	return warnings, err
}

// Name returns the plan's name.
func (p *Plan) Name() string { return p.plan.Name }

// Warnings returns what is allowed in the plan, but probably not meant.
func (p *Plan) Warnings() Errors { return p.plan.Warnings }

// Options say where a run writes and what it may use. Only Out is required.
type Options struct {
	// Out is the result's folder. It may hold an earlier result, and nothing else.
	Out string
	// Workers is the most to use. The default is one for each processor.
	Workers int
	// Memory is the budget in bytes, past which rows go to scratch files. The
	// default is [DefaultMemory]. It covers live data: to bound the whole
	// process, also pass it to [runtime/debug.SetMemoryLimit].
	Memory int64
	// Scratch is the folder for those files. The default is the one that holds Out.
	Scratch string
	// Matched adds a matched-<side>.csv for each side.
	Matched bool
	// XLSX adds result.xlsx, a workbook of the summary, breaks, differences and matches.
	XLSX bool
	// Progress, if set, is called now and then, never twice at once. It must be quick.
	Progress func(Progress)
}

// Progress says how far a run has come.
type Progress struct {
	Stage string  // in words, such as "reading bank"
	Done  float64 // of the whole run, from 0 to 1; an estimate that never falls
}

// DefaultMemory returns the budget of a run with so many workers (0 for the
// default) on this machine, or in this container.
func DefaultMemory(workers int) int64 { return engine.DefaultMemory(workers) }

// Run reconciles the plan's sides, and publishes the result whole. Breaks are
// not an error. If it fails or ctx ends, an earlier result stays as it was.
func (p *Plan) Run(ctx context.Context, o Options) (*Summary, error) {
	options := engine.Options{Out: o.Out, Workers: o.Workers, Memory: o.Memory, Scratch: o.Scratch, Matched: o.Matched, Workbook: o.XLSX}
	if o.Progress != nil {
		options.Progress = func(stage string, done float64) { o.Progress(Progress{stage, done}) }
	}
	return engine.Run(ctx, p.plan, options)
}

// ReadSummary reads the summary of the result in dir.
func ReadSummary(dir string) (*Summary, error) { return result.ReadSummary(dir) }
