package trace

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/matched"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/plan"
)

// stage is one plan of the books, with all its partitions.
type stage struct {
	name   string
	series []*books.Series
	days   []day      // newest first
	latest *plan.Plan // nil if retention has left none
	links  []*link
}

// day is one business date of one series.
type day struct {
	series *books.Series
	date   string
	sides  [2]string
	pruned bool
}

// link leads from a side to another plan's side that has the same records.
type link struct {
	side, toSide     string
	to               *stage
	fields, toFields []string
	days             int
	// direction is 1 to a later plan, -1 to an earlier one, and 0 if the link is inferred.
	direction int
	evidence  string // for an inferred link
	sameFile  bool
}

func loadPlans(tx *books.Tx) (stages []*stage, err error) {
	all, err := tx.FindSeries("", "")
	if err != nil {
		return nil, err
	}
	for _, series := range all {
		if len(stages) == 0 || stages[len(stages)-1].name != series.Plan {
			stages = append(stages, &stage{name: series.Plan})
		}
		s := stages[len(stages)-1]
		s.series = append(s.series, series)
		err := tx.Each(`SELECT date, left_side, right_side, pruned FROM runs WHERE series = $1 ORDER BY date, place`, []any{series.ID}, func(scan books.Scan) error {
			d := day{series: series}
			err := scan(&d.date, &d.sides[0], &d.sides[1], &d.pruned)
			if n := len(s.days); n == 0 || s.days[n-1].series != series || s.days[n-1].date != d.date {
				s.days = append(s.days, d)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	for _, s := range stages {
		slices.SortStableFunc(s.days, func(a, b day) int { return cmp.Compare(b.date, a.date) })
	}
	return stages, nil
}

// lastRun returns the run that last stated a day.
func (d day) lastRun(tx *books.Tx) (*books.Run, error) {
	runs, err := tx.Runs(d.series.ID, `date = $2`, d.date)
	if err != nil {
		return nil, err
	}
	return runs[len(runs)-1], nil
}

// thaw reads the plan of the newest date. Its links go for all dates, so that they can be declared after the event.
func (s *stage) thaw(tx *books.Tx) error {
	var newest *books.Run
	for _, d := range s.days {
		if newest != nil && d.date != newest.Date {
			break
		}
		if d.pruned {
			continue
		}
		run, err := d.lastRun(tx)
		if err != nil {
			return err
		}
		if newest == nil || run.At > newest.At {
			newest = run
		}
	}
	if newest == nil {
		return nil
	}
	latest, err := matched.ReadPlan(tx, newest)
	s.latest = latest
	return err
}

// side returns nil if the latest plan has none of that name.
func (s *stage) side(name string) *plan.Side {
	for i := 0; s.latest != nil && i < len(s.latest.Sides); i++ {
		if s.latest.Sides[i].Name == name {
			return s.latest.Sides[i]
		}
	}
	return nil
}

func join(from *stage, l link) {
	back := l
	back.side, back.toSide, back.to, back.fields, back.toFields, back.direction = l.toSide, l.side, from, l.toFields, l.fields, -l.direction
	from.links, l.to.links = append(from.links, &l), append(l.to.links, &back)
}

// linkPlans gives the plans their links, and says what is wrong with any that are declared.
func linkPlans(tx *books.Tx, stages []*stage) (notes []string, err error) {
	for _, s := range stages {
		if err := s.thaw(tx); err != nil {
			return nil, err
		}
	}
	for _, s := range stages {
		for i := 0; s.latest != nil && i < len(s.latest.Sides); i++ {
			side := s.latest.Sides[i]
			for _, declared := range side.Continues {
				earlier := &stage{name: declared.Plan} // one that has never been run holds no record
				if at := slices.IndexFunc(stages, func(other *stage) bool { return other.name == declared.Plan }); at >= 0 {
					earlier = stages[at]
				}
				if problem := misfit(declared, earlier); problem != "" {
					notes = append(notes, fmt.Sprintf("%s of %s continues %s, %s", side.Name, s.name, declared.Plan, problem))
				}
				join(s, link{side: side.Name, toSide: declared.Side, to: earlier, fields: declared.Fields, toFields: declared.Earlier, days: declared.Days, direction: -1})
			}
		}
	}
	return notes, infer(tx, stages)
}

func misfit(declared plan.Link, earlier *stage) string {
	side := earlier.side(declared.Side)
	switch {
	case len(earlier.days) == 0:
		return "which the books have no run of; check plan: under continues:"
	case earlier.latest == nil:
		return ""
	case side == nil:
		return "which has no side " + fault.Quote(declared.Side) + "; check side: under continues:"
	}
	for _, name := range declared.Earlier {
		if !slices.ContainsFunc(side.Fields, func(f plan.Field) bool { return f.Name == name }) {
			return fmt.Sprintf("whose side %s has no field %s; check on: under continues:", side.Name, fault.Quote(name))
		}
	}
	return ""
}

// depth counts the declared links that lead to a plan, one after another.
func (s *stage) depth(known map[*stage]int) int {
	if _, seen := known[s]; !seen {
		known[s] = 0 // which also ends a circle
		for _, l := range s.links {
			if l.direction < 0 {
				known[s] = max(known[s], 1+l.to.depth(known))
			}
		}
	}
	return known[s]
}
