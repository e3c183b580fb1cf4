// Package matching reconciles a plan's two sides as their changes come.
//
// A row goes through a circuit of nodes, each of which keeps it under a key of its own: the source, by the row's
// identity; one for each sum and dedupe; one for each stage of passes; one for each key of breaks; and the end. A node
// decides a key anew, with the code of a run, whenever its rows change, and tells the next node what it now leaves.
// So after every round the nodes hold what a run would make of the rows in play.
//
// When a match is ripe it freezes, and word goes back along each row's route in
// the same round. A row that falls due at the end is a break, and stays in play. Only the partition that owns
// a row's identity reports on it.
package matching

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/digest"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/stream/change"
	capture "github.com/tieout/tieout/internal/stream/spec"
	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/spec"
)

// Name is the job's, and the subject of what it puts in quarantine.
const Name = "plan"

// stateVersion changes with the form of anything stored, and with how a plan becomes nodes and hashes.
const stateVersion = 3

const (
	day           = 24 * time.Hour
	longestWindow = 366 * day
	usualMemory   = 7 * day
)

// Read reads the plan of a watch's file, if it has one.
func Read(w *spec.Watch) board.Part {
	sides := w.Root.Get("sides")
	if sides == nil && w.Root.Get("match") == nil {
		return board.Part{}
	}
	p, err := plan.Parse(w.File, w.Text, w.Args)
	for _, e := range fault.In(err) {
		w.Report(e)
	}
	j := &planJob{plan: p, tables: w.Sides, sweepLot: mostSwept}
	w.Need(w.Root, "window", "say how long a row may wait for its counterpart, as in window: 10m")
	window := w.Duration(w.Root, "window", time.Millisecond, longestWindow, 0)
	j.window = window.Microseconds()
	j.remember = w.Duration(w.Root, "remember", window, 100*longestWindow, max(usualMemory, 4*window)).Microseconds()
	w.Pairs(sides, "sides", "shop: {from: {table: orders}}", func(name, side *plan.Node) {
		if side.IsMapping() && side.Find("time") == nil {
			w.Fail(name, "a watch needs to know when each row of this side happened", "add time: with a timestamp or a date of the row's, or time: committed for when it was written")
		}
		if side.IsMapping() && side.Find("live") == nil && side.Find("from") == nil {
			w.Fail(name, "a watch needs a side that keeps coming", "add live: {table: NAME}, or topic:, http: or log: in place of table:")
		}
	})
	if err != nil || window == 0 || slices.ContainsFunc(p.Sides[:], func(s *plan.Side) bool { return s.Live == nil || s.Time == nil }) {
		return board.Part{}
	}
	if !w.IsCaptured(spec.Matches) && !w.IsInput(spec.Matches) {
		j.output = spec.Matches
	}
	j.upserts, j.digest = [2]bool{w.IsInput(w.Sides[0]), w.IsInput(w.Sides[1])}, digestOf(w, p)
	j.repeats = [2]bool{!isLogged(w, w.Sides[0]), !isLogged(w, w.Sides[1])}
	return board.Part{Jobs: []job.Job{j}}
}

// isLogged reports whether all of a table's changes come from the logs of databases.
func isLogged(w *spec.Watch, table string) bool {
	if !w.IsCaptured(table) {
		return false
	}
	for _, t := range w.Capture.Tables {
		if t.Name == table && slices.ContainsFunc(w.Capture.Sources, func(s *capture.Source) bool { return s.Format != "" && slices.Contains(t.Sources, s.Name) }) {
			return false
		}
	}
	return true
}

// digestOf leaves out what may change under rows in play: the window, the nightly files, and the rows of lookups.
func digestOf(w *spec.Watch, p *plan.Plan) string {
	var content []byte
	for _, key := range []string{"match", "key", "timezone", "cutoff"} {
		content = w.Root.Get(key).AppendContent(content)
	}
	var shapes []any
	for _, s := range p.Sides {
		for _, key := range []string{"clean", "amount", "currency", "time"} {
			content = w.Root.Get("sides").Find(s.Name).Find(key).AppendContent(content)
		}
		shapes = append(shapes, s.Name, s.Fields, s.Live.Fields, s.Live.Options.Calendar)
	}
	values := map[string]string{}
	maps.Copy(values, p.Args.Set)
	maps.DeleteFunc(values, func(name, _ string) bool { return !usesValue(content, name) })
	if usesValue(content, "date") {
		values["date"] = p.Args.Date
	}
	all, _ := json.Marshal([]any{stateVersion, w.Sides, content, shapes, values}) // only text and numbers
	return digest.Of(all)
}

func usesValue(content []byte, name string) bool { return bytes.Contains(content, []byte(":"+name)) }

type planJob struct {
	plan             *plan.Plan
	tables           [2]string
	upserts          [2]bool // the side is an input, whose Insert may revise a row, and whose Delete has only a key
	repeats          [2]bool // the side may give a row again as an Insert, as a wide table or a topic does
	window, remember int64
	sweepLot         int
	output, digest   string

	schemas [2]*change.Schema
	matches *change.Schema
}

func (j *planJob) Name() string    { return Name }
func (j *planJob) Reads() []string { return slices.Compact(slices.Clone(j.tables[:])) }
func (j *planJob) Writes() string  { return j.output }

func (j *planJob) Bind(tables map[string]*change.Schema) (job.Shape, error) {
	var faults fault.List
	amount := column.DecimalType(0)
	for i, s := range j.plan.Sides {
		j.schemas[i] = tables[j.tables[i]]
		typer, err := newTyper(s, 1)
		if err != nil {
			return job.Shape{}, err
		}
		typer.close()
		faults = append(faults, newPicker(s, typer.columns, j.schemas[i]).faults...)
		if s.Amount != nil {
			amount.Scale = max(amount.Scale, s.Amount.Type.Scale)
		}
	}
	if j.output != "" {
		j.matches = matchesSchema(amount)
	}
	return job.Shape{Steps: newCircuit(j.plan).steps, Output: j.matches, Digest: j.digest}, faults.Err()
}

// zoneOf returns nil for UTC.
func zoneOf(names ...string) *time.Location { return column.LoadZone(cmp.Or(names...)) }
