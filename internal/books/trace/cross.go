package trace

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/matched"
)

var errTooMany = errors.New("too many rows to follow")

// cross follows some rows of one side into the other plans that have their records.
// Several plans may each take a part of a side, so a row need be in only one, each way.
func (t *tracer) cross(p path, step *Step, rows []*row) error {
	if len(rows) == 0 {
		return nil
	}
	for _, direction := range [...]int{-1, 1, 0} {
		var tried []*crossing
		for _, l := range p.last().links {
			isTold := direction == 0 && slices.ContainsFunc(t.trail.Steps, func(s *Step) bool { return s.Plan == l.to.name })
			if l.side != rows[0].Side || l.direction != direction || direction*p.direction < 0 || slices.Contains(p.stages, l.to) || isTold {
				continue
			}
			c := &crossing{tracer: t, link: l}
			found, err := c.find(rows)
			if errors.Is(err, errTooMany) || len(found) > 0 && len(t.trail.Steps) == mostSteps {
				step.stop(TooMany, len(rows), fmt.Sprintf("not followed into %s, past the limit of %d rows in a step or %d steps", l.to.name, mostFollowed, mostSteps))
				return nil
			}
			if tried = append(tried, c); err == nil && len(found) > 0 {
				next := path{append(slices.Clip(p.stages), l.to), cmp.Or(direction, p.direction)}
				err = t.walk(next, l.toSide, found, &Via{Step: step.Number, On: l.toFields, Inferred: l.evidence})
			}
			if err != nil {
				return err
			}
		}
		if len(tried) > 0 {
			tellLost(step, rows, tried)
		}
	}
	return nil
}

// tellLost accounts for the rows that no crossing found. An inferred link may be none, so it takes more to call that a stop.
func tellLost(step *Step, rows []*row, tried []*crossing) {
	var names []string
	for _, c := range tried {
		names = append(names, c.to.name)
	}
	plans, absent := english.WordSeries(names, "or"), 0
	for i, r := range rows {
		some := func(holds func(*crossing) bool) bool { return slices.ContainsFunc(tried, holds) }
		switch {
		case some(func(c *crossing) bool { return c.wants[i] != nil && c.wants[i].rows != nil }):
		case some(func(c *crossing) bool {
			return (c.evidence == "" || c.sameFile) && c.wants[i] != nil && c.mayComeYet(r)
		}):
			step.stop(NotYet, 1, "not yet in "+plans)
		case tried[0].evidence != "":
			absent++
		case !some(func(c *crossing) bool { return c.wants[i] != nil }):
			step.stop(NotFound, 1, fmt.Sprintf("no value of %s by which to look in %s", strings.Join(tried[0].fields, " and "), plans))
		case some(func(c *crossing) bool { return c.gone != span{} }):
			step.stop(PastRetention, 1, "not in "+plans+", some of whose files are past retention")
		case tried[0].direction > 0 && some(func(c *crossing) bool { return c.isWithinDays(r) }):
			step.stop(NotYet, 1, "not in "+plans+" so far")
		default:
			step.stop(NotFound, 1, "not in "+plans+"; its files may lack the record, or a rule may drop it")
		}
	}
	if absent > 0 && tried[0].sameFile {
		step.Unfollowed += absent
		step.Notes = append(step.Notes, fmt.Sprintf("%s of %s not in %s, which may have the same records: %s",
			english.Plural(absent, "row", ""), rows[0].Side, plans, tried[0].evidence))
	}
}

// crossing is one search for some rows' records on the far side of a link.
type crossing struct {
	*tracer
	*link
	wants []*want // by row; nil if it has no key
	byKey map[string][]*want
	held  int
	gone  span
}

// want is a record to find, and the nearest rows so far that have its key.
type want struct {
	date, partition string
	rank            int
	rows            []*row
}

// rankOf prefers the nearest date, since keys may come round again, and then the partition of the same name.
func rankOf(date, partition string, d day) int {
	days := books.DaysBetween(date, d.date)
	rank := 2 * max(days, -days)
	if partition != d.series.Partition {
		rank++
	}
	return rank
}

// mayComeYet reports whether the far plan has yet to be run for a row's date.
func (c *crossing) mayComeYet(r *row) bool {
	hasPartition := slices.ContainsFunc(c.to.series, func(s *books.Series) bool { return s.Partition == r.series.Partition })
	return !slices.ContainsFunc(c.to.days, func(d day) bool {
		return d.date >= r.Date && (!hasPartition || d.series.Partition == r.series.Partition)
	}) && len(c.to.days) > 0
}

// isWithinDays reports whether a later run of the far plan could still bring a row's record.
func (c *crossing) isWithinDays(r *row) bool {
	return len(c.to.days) > 0 && books.DaysBetween(r.Date, c.to.days[0].date) < c.days
}

func (c *crossing) find(rows []*row) (found []*row, err error) {
	if len(rows) > mostFollowed {
		return nil, errTooMany
	}
	c.wants, c.byKey = make([]*want, len(rows)), map[string][]*want{}
	origins := map[[2]string]bool{}
	for i, r := range rows {
		key, ok, err := r.key(c.fields, c.evidence != "")
		if err != nil {
			return nil, err
		} else if !ok {
			continue
		}
		same := c.byKey[key]
		if at := slices.IndexFunc(same, func(w *want) bool { return w.date == r.Date && w.partition == r.series.Partition }); at >= 0 {
			c.wants[i] = same[at]
			continue
		}
		c.wants[i] = &want{date: r.Date, partition: r.series.Partition, rank: 2*c.days + 2}
		c.byKey[key], origins[[2]string{r.Date, r.series.Partition}] = append(same, c.wants[i]), true
	}
	for _, d := range c.nearest(origins) {
		if !slices.ContainsFunc(c.wants, func(w *want) bool { return w != nil && w.rank >= d.rank }) {
			break // nothing further off can be as near as what has been found
		}
		pruned, err := c.scan(d.day, c.toSide, func(b *matched.Block) error { return c.look(d.day, b) })
		if err != nil {
			return nil, err
		} else if pruned {
			c.gone.add(d.date)
		}
	}
	taken := map[*row]bool{}
	for _, w := range c.wants {
		for i := 0; w != nil && i < len(w.rows); i++ {
			if r := w.rows[i]; !taken[r] {
				taken[r], found = true, append(found, r)
			}
		}
	}
	return found, nil
}

type rankedDay struct {
	day
	rank int // the least that any of its rows can have
}

// nearest returns the far plan's days that are within reach of some dates and partitions.
func (c *crossing) nearest(origins map[[2]string]bool) (days []rankedDay) {
	for _, d := range c.to.days {
		rank := math.MaxInt
		for origin := range origins {
			rank = min(rank, rankOf(origin[0], origin[1], d))
		}
		if rank/2 <= c.days && slices.Contains(d.sides[:], c.toSide) {
			days = append(days, rankedDay{d, rank})
		}
	}
	slices.SortStableFunc(days, func(a, b rankedDay) int { return a.rank - b.rank })
	return days
}

func (c *crossing) look(d day, b *matched.Block) error {
	slots := make([]int, len(c.toFields))
	for i, name := range c.toFields {
		if slots[i] = b.Shape.Slot(name); slots[i] < 0 {
			return nil
		}
	}
	var key, value []byte
	for _, live := range b.Live {
		i := int(live)
		if b.Breaks != nil && b.Breaks[i].State == books.Withdrawn {
			continue
		}
		key = key[:0]
		for _, slot := range slots {
			value = b.Fields.Cols[slot].Append(value[:0], i)
			key = appendKeyPart(key, value, b.Shape.Fields[slot].Type)
		}
		var r *row
		for _, w := range c.byKey[string(key)] {
			rank := rankOf(w.date, w.partition, d)
			if rank > w.rank || rank/2 > c.days {
				continue
			}
			if rank < w.rank {
				c.held, w.rank, w.rows = c.held-len(w.rows), rank, nil
			}
			if r == nil {
				r = take(d, b, i)
			}
			if w.rows, c.held = append(w.rows, r), c.held+1; c.held > mostFollowed {
				return errTooMany
			}
		}
	}
	return nil
}
