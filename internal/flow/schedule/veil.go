package schedule

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/access"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/workspace"
)

// Veil hides what a run's tasks say from someone for whom a column of its flow is masked.
//
// It covers the whole flow, since the files that a sensitive column is loaded from have no marks of their own.
type Veil struct {
	Environment task.Environment
	// Column is one that is masked for them, as ods.customers.phone, or "" if nothing is hidden.
	Column string
	graph  *graph
}

// VeilOf returns that of a run for the session's actor.
func VeilOf(ctx context.Context, s books.Session, id int64) (v *Veil, err error) {
	err = view(ctx, s, "flow.show", func(tx *books.Tx) error {
		run, err := getRun(tx, id)
		if err != nil {
			return err
		}
		v = &Veil{Environment: run.Environment}
		spread, err := access.SpreadIn(tx, string(run.Environment))
		if err != nil || len(spread.Reached) == 0 {
			return err
		}
		rights, err := access.RightsOf(tx, tx.Actor, string(run.Environment))
		if err != nil {
			return err
		}
		g, err := (*graphs)(nil).get(tx, run.Flow, run.Version)
		if err != nil {
			return err
		}
		for _, thing := range g.things(spread) {
			columns := spread.At(thing)
			for _, name := range slices.Sorted(maps.Keys(columns)) {
				if !rights.Sees(columns[name]) {
					v.Column, v.graph = strings.TrimPrefix(thing, access.TablePrefix)+"."+name, g
					return nil
				}
			}
		}
		return nil
	})
	return v, err
}

// things returns all that the flow touches. A program may touch whatever is marked.
func (g *graph) things(marked *access.Spread) (all []string) {
	for _, n := range g.nodes {
		if n.Footprint.Command {
			return slices.Sorted(maps.Keys(marked.Reached))
		}
		for _, u := range slices.Concat(n.Footprint.Writes, n.Footprint.Reads) {
			all = append(all, access.Thing(u.String()))
		}
	}
	return all
}

// kindOf returns "" for a task that is not hidden: these kinds never look at a record.
func (v *Veil) kindOf(name string) string {
	if v.Column == "" || v.graph.named[name] == nil || slices.Contains([]string{"arrive", "backup"}, v.graph.named[name].Kind) {
		return ""
	}
	return v.graph.named[name].Kind
}

// Refuse returns why a task's log is withheld, or nil if it is not.
func (v *Veil) Refuse(task string) error {
	if v.kindOf(task) == "" {
		return nil
	}
	return &fault.Error{
		Problem: "the log is withheld, since it may have values of " + v.Column + ", which is masked for you",
		Mend:    "ask an administrator for the grant sensitive", Cause: workspace.ErrForbidden,
	}
}

// quotedValue finds values as Tieout and databases quote them. A rule's name is matched so that it can be kept.
var quotedValue = regexp.MustCompile(`(?:weak|strong) rule "(?:[^"\\]|\\.)*"|"(?:[^"\\]|\\.)*"?|\B'.*|=\(.*`)

// speaksFreely reports whether a task passes on the words of something outside, where no value can be told from the rest.
func (v *Veil) speaksFreely(task string) bool {
	return v.kindOf(task) == "command" || v.kindOf(task) == "http"
}

// mask takes the values out of a task's error or warning.
func (v *Veil) mask(task, text string) string {
	switch {
	case v.kindOf(task) == "" || text == "":
		return text
	case v.speaksFreely(task):
		return access.Mask
	}
	return quotedValue.ReplaceAllStringFunc(text, func(found string) string {
		if found[0] == 'w' || found[0] == 's' {
			return found
		}
		return access.Mask
	})
}

// CoverTask masks the values in a task's error, warnings and figures.
func (v *Veil) CoverTask(i *Instance) {
	if i.Why = v.mask(i.Task, i.Why); v.speaksFreely(i.Task) {
		i.Result = task.Result{Files: i.Result.Files}
	}
	for n, warning := range i.Result.Warnings {
		i.Result.Warnings[n] = v.mask(i.Task, warning)
	}
	for name := range i.Result.Figures {
		if v.kindOf(i.Task) != "" && (name == "position" || strings.HasPrefix(name, "total_")) {
			i.Result.Figures[name] = access.Mask
		}
	}
}

// CoverAttempt masks the values in an attempt's error, and puts in place of its log why that is withheld.
func (v *Veil) CoverAttempt(a *Attempt) {
	a.Why = v.mask(a.Task, a.Why)
	if refusal := v.Refuse(a.Task); refusal != nil && a.Log != "" {
		a.Log = refusal.Error() + "\n"
	}
}
