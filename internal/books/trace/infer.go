package trace

import (
	"maps"
	"slices"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/recon/plan"
)

// recentDays is how far back from a plan's newest date its files are compared with other plans'.
const recentDays = 7

// infer links the sides that evidently hold the same records. Whatever a side declares comes instead.
func infer(tx *books.Tx, stages []*stage) error {
	type end struct {
		*stage
		side  *plan.Side
		files map[string]string // names by digest
	}
	var ends []end
	for _, s := range stages {
		if s.latest == nil || len(stages) == 1 {
			continue
		}
		files, err := s.recentFiles(tx)
		if err != nil {
			return err
		}
		for _, side := range s.latest.Sides {
			if !slices.ContainsFunc(s.links, func(l *link) bool { return l.side == side.Name }) {
				ends = append(ends, end{s, side, files[side.Name]})
			}
		}
	}
	for i, a := range ends {
		for _, b := range ends[:i] {
			if a.stage == b.stage || slices.ContainsFunc(a.links, func(l *link) bool { return l.to == b.stage && l.direction != 0 }) {
				continue
			}
			l := link{side: a.side.Name, toSide: b.side.Name, to: b.stage, days: plan.LinkDays}
			if l.evidence, l.sameFile = evidence(a.files, b.files); l.evidence == "" && l.side == l.toSide {
				l.evidence = "both sides have one name"
			}
			if l.fields = sharedFields(a.side, b.side); l.evidence != "" && l.fields != nil {
				l.toFields = l.fields
				join(a.stage, l)
			}
		}
	}
	return nil
}

// recentFiles returns, by side, the files with records that the latest runs read.
func (s *stage) recentFiles(tx *books.Tx) (map[string]map[string]string, error) {
	files, dates := map[string]map[string]string{}, map[string]bool{}
	for _, d := range s.days {
		if dates[d.date] = true; len(dates) > recentDays {
			break
		}
		run, err := d.lastRun(tx)
		if err != nil {
			return nil, err
		}
		summary, err := tx.Summary(run)
		if err != nil {
			return nil, err
		}
		for name, side := range summary.Sides {
			if files[name] == nil {
				files[name] = map[string]string{}
			}
			for _, in := range side.Inputs {
				if in.Records > 0 && in.Digest != "" {
					files[name][in.Digest+in.Member+in.Sheet] = in.File
				}
			}
		}
	}
	return files, nil
}

func evidence(a, b map[string]string) (words string, sameFile bool) {
	for _, digest := range slices.Sorted(maps.Keys(a)) {
		if b[digest] != "" {
			return "both sides read the same file", true
		}
	}
	for _, name := range slices.Sorted(maps.Values(a)) {
		if slices.Contains(slices.Collect(maps.Values(b)), name) {
			return "both sides read a file of one name", false
		}
	}
	return "", false
}

// sharedFields returns those that both sides read alike. Amounts and dates alone identify nothing, so then it returns none.
func sharedFields(a, b *plan.Side) (names []string) {
	identifies := false
	for _, f := range a.Fields {
		isAlike := func(g plan.Field) bool {
			return g.Name == f.Name && g.Read.Kind != column.None && g.Type.Kind == f.Type.Kind
		}
		if f.Read.Kind != column.None && f.Name != "line" && slices.ContainsFunc(b.Fields, isAlike) {
			names = append(names, f.Name)
			identifies = identifies || f.Name != "currency" && (f.Type.Kind == column.Text || f.Type.Kind == column.Integer)
		}
	}
	if !identifies {
		return nil
	}
	return names
}
