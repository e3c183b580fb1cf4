package invariant

import (
	"fmt"
	"slices"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/digest"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/cells"
	"github.com/tieout/tieout/internal/watch/job"
)

// format is that of all that is stored and sent.
const format = 1

// rule is an invariant that has been checked against its tables. It never changes.
type rule struct {
	*invariant
	feeds    []*feed
	sets     []*set
	key      []cells.Field // what names a group
	measures []measure
	checks   []check
}

// feed is a table's rows, or its changes, and the sets that are drawn from them.
type feed struct {
	table   string
	changes bool
	schema  *change.Schema
	inputs  []input
	sets    []*set
}

type set struct {
	index     int
	name      string
	feed      *feed
	where, by []*expr.Expr
	measures  []int // those that have an argument
}

// measure is a value that is kept for each group. The first are the sets' counts, in their order.
type measure struct {
	aggregate
	set  *set
	arg  *expr.Expr
	Type column.Type
}

// check reads a group's measures, or one member's inputs if the rule is single.
type check struct {
	*expr.Expr
	text  string
	terms []term
}

// term is a value that a check rests on, under the name that it is written by.
type term struct {
	text string
	slot int
}

func (v *invariant) Name() string   { return "invariant/" + v.name }
func (v *invariant) Writes() string { return "" }

func (v *invariant) Reads() (tables []string) {
	for _, s := range v.sets {
		if !slices.Contains(tables, s.table) {
			tables = append(tables, s.table)
		}
	}
	return tables
}

func (v *invariant) Bind(tables map[string]*change.Schema) (job.Shape, error) {
	c, faults := v.compile(tables)
	if len(faults) > 0 {
		return job.Shape{}, faults.Err()
	}
	v.rule = c.rule
	hasRows := slices.ContainsFunc(c.rule.feeds, func(f *feed) bool { return !f.changes })
	meaning := c.rule.appendMeaning(nil)
	if hasRows { // a change is judged by the lookups of its day, and a row by today's
		meaning = append(meaning, c.references...)
	}
	passing := c.rule.stays || slices.ContainsFunc(c.rule.feeds, func(f *feed) bool { return f.changes }) // it finds what the rows no longer show
	return job.Shape{Steps: steps, Digest: digest.Of(meaning), NeedsAllRows: hasRows, FindsAgain: !passing}, nil
}

// appendMeaning adds all that stored state depends on. That leaves out the lengths of time, and the checks of single changes.
func (r *rule) appendMeaning(dst []byte) []byte {
	dst = fmt.Appendln(dst, format, r.single, r.key)
	for _, s := range r.sets {
		dst = fmt.Appendln(dst, s.name, s.feed.table, s.feed.changes)
		if r.single && s.feed.changes {
			return dst
		}
		dst = fmt.Appendln(dst, s.where, s.by)
	}
	for _, m := range r.measures {
		if dst = fmt.Appendln(dst, m.aggregate, m.set.index, m.Type); m.arg != nil {
			dst = fmt.Appendln(dst, m.arg)
		}
	}
	for _, c := range r.checks {
		dst = fmt.Appendln(dst, c.Expr)
	}
	return dst
}

// noun says what so many of a set's members are.
func (s *set) noun() string {
	if s.feed.changes {
		return "changes"
	}
	return "rows"
}
