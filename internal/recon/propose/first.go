package propose

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/digest"
	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/replay"
	"github.com/tieout/tieout/internal/recon/report"
	"github.com/tieout/tieout/internal/recon/result"
)

// firstPool holds the rows that the plan's last pass left: the breaks that no pass
// used up, and the optional rows that were dropped.
func (a *adviser) firstPool(ctx context.Context) (*pool, error) {
	var rows [2]int64
	var rules [2][]string
	var held int64
	for i, s := range a.result.Plan.Sides {
		if err := a.checkBreaks(s); err != nil {
			return nil, err
		}
		figures, optional := a.result.Summary.Sides[s.Name], optionalRules(s.Rules)
		rows[i], held = figures.Breaks-figures.Held, held+figures.Held
		for _, d := range figures.DroppedBy {
			if d.Records > 0 && slices.Contains(optional, d.Rule) {
				rows[i], rules[i] = rows[i]+d.Records, append(rules[i], d.Rule)
			}
		}
	}
	isFree := freeBreaks(a.result.Plan)
	p, err := a.fill(rows, func(side int, w *poolWriter) error {
		if rules[side] != nil {
			return a.addReplayed(ctx, w, rules[side], isFree)
		}
		return w.addBreaks(a.result.Dir, isFree)
	})
	if held > 0 {
		a.Notes = append(a.Notes, fmt.Sprintf("Decisions in the books hold %s out of every pass.", breaks(held)))
	}
	if err == nil && p.breaks()+held < a.Breaks {
		a.Notes = append(a.Notes, fmt.Sprintf("A pass with agree: used up %s, which no later pass can reach. To clear them, loosen its agree:.", breaks(a.Breaks-held-p.breaks())))
	}
	return p, err
}

// checkBreaks refuses a file that has been edited, or saved by a spreadsheet, since no count from it would be true.
func (a *adviser) checkBreaks(s *plan.Side) error {
	name := "breaks-" + s.Name + ".csv"
	refusal := &fault.Error{Place: fault.Place{File: filepath.Join(a.result.Dir, name)}, Problem: "this file is not as the run wrote it", Mend: "run the plan again"}
	var sum digest.Digest
	file, err := os.Open(refusal.File)
	if err == nil {
		_, err = io.Copy(&sum, file)
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		refusal.Problem = "cannot read this file: " + disk.Cause(err).Error()
	} else if written, known := a.result.Summary.Run.Digests[name]; !known || written == sum.Hex() {
		return nil
	}
	return refusal
}

func optionalRules(rules []*plan.Rule) (texts []string) {
	for _, r := range rules {
		if texts = append(texts, optionalRules(r.Then)...); r.Kind == plan.Optional {
			texts = append(texts, r.Text)
		}
	}
	return texts
}

// freeBreaks tells the rows of a breaks file from those that are held, or that a pass paired. A detail
// lists the conditions of where first, so that of a pair starts with one of agree.
func freeBreaks(p *plan.Plan) func(cells []string) bool {
	const reason, detail = 1, 3
	var starts []string
	for _, pass := range p.Passes {
		for _, c := range pass.Agree {
			starts = append(starts, report.PassLabel(pass.Name)+": "+c.Text)
		}
	}
	return func(cells []string) bool {
		if replay.IsHeld(cells[reason], cells[detail]) {
			return false
		}
		return cells[reason] != "differs" || !slices.ContainsFunc(starts, func(start string) bool {
			rest, ok := strings.CutPrefix(cells[detail], start)
			return ok && (rest == "" || strings.HasPrefix(rest, " (") || strings.HasPrefix(rest, ";"))
		})
	}
}

// addReplayed reads a side again, since a result does not keep the fields of dropped rows.
func (a *adviser) addReplayed(ctx context.Context, w *poolWriter, rules []string, isFree func([]string) bool) error {
	s, err := a.result.Read(ctx, w.side.Index)
	if err != nil {
		return err
	}
	open, dropped := result.OpenListed(a.result.Dir, "breaks-"+s.Name+".csv", 4), result.OpenListed(a.result.Dir, "dropped-"+s.Name+".csv", 2)
	isAt := func(l *result.Listed, name string) bool {
		if l.Cells == nil {
			return false
		}
		first, _, _ := strings.Cut(result.Unguarded(l.Cells[0]), " ")
		return first == name
	}
	err = s.InOrder(func(_ *replay.Worker, b *column.Batch) {
		for i, order := range b.Cols[s.Program.Order].Ints[:b.Len] {
			for dropped.Cells != nil && !slices.Contains(rules, dropped.Cells[1]) {
				dropped.Next()
			}
			name := s.Names.Name(order)
			optional, free := isAt(dropped, name), false
			if optional {
				dropped.Next()
			} else if isAt(open, name) {
				free = isFree(open.Cells)
				open.Next()
			}
			if !optional && !free {
				continue
			}
			cells := make([]string, len(s.Fields))
			for _, slot := range w.slots[s.Index] {
				cells[slot] = string(b.Cols[slot].Append(nil, i))
			}
			if err := w.add(cells, optional); err != nil {
				a.result.Store.Fail(err)
			}
		}
	}, nil)
	return errors.Join(err, open.Close(), dropped.Close())
}
