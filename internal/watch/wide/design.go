package wide

import (
	"fmt"
	"strings"

	"github.com/tieout/tieout/internal/digest"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/change"
)

// format is that of the state and of the cache's entries.
const format = 1

// namespaceColumn lets expressions read a row's namespace. The sinks give it the same name.
const namespaceColumn = "_tieout_namespace"

// design is a table that has been checked against its sources. It never changes, so partitions share it.
type design struct {
	*table
	// joins are by number, with the root first. In order, the others come after those that their keys read.
	joins, order []*join
	// slots are all the values that a wide row is made from, and those of the output.
	slots []change.Column
	// late are the conditions of where that read more than the root.
	late    []*term
	outputs []named
	rules   []*term
	output  *change.Schema

	// references tells the files of the lookups and calendars that expressions call.
	references          string
	digest, rulesDigest string
}

// named is a term whose value others may read.
type named struct {
	*term
	slot int
}

// join is a checked source.
type join struct {
	*source
	number byte
	schema *change.Schema

	// What is read of a source's row, and is worked out from that alone. The row's identity comes first.
	read           []change.Column
	readAt         []fault.Place // where the file first needs each
	identity       int
	filters, rules []*term
	ownKey         []*term
	collations     []collation
	// tallies are those of a group. The first picks a problem, and a lookup's second picks its row.
	tallies []tally
	// kept are the places in read of what the wide row needs of a root or a lookup.
	kept []int

	// slots are those of the wide row that a summary's cells go to, and results are a child's aggregates.
	slots   []int
	results []named
	// A wide row has a key for the join only if the guards are true of it.
	guards, outerKey []*term
	// direct says that the key is the root's identity.
	direct bool
}

// seal works out the digests. The wide row's rules have one of their own, since the state can be judged again.
func (d *design) seal() {
	var all strings.Builder
	terms := func(terms ...*term) {
		for _, t := range terms {
			if t != nil {
				fmt.Fprintf(&all, "%q=%q%v%s,", t.name, t.e.String(), t.reads, spelling(t.column))
			}
		}
		all.WriteByte(';')
	}
	fmt.Fprintln(&all, format, d.references)
	for _, j := range d.joins {
		fmt.Fprintln(&all, j.role, j.name, j.table, j.schema.Namespaced, j.identity, string(j.collations), j.kept, j.direct)
		if j.query != nil {
			fmt.Fprintf(&all, "%q%q", j.query.Text, j.query.String())
		}
		for _, c := range j.read {
			fmt.Fprintf(&all, "%q%s", c.Name, spelling(c))
		}
		for _, list := range [][]*term{j.filters, j.rules, j.ownKey, j.guards, j.outerKey} {
			terms(list...)
		}
		for _, t := range j.tallies {
			fmt.Fprint(&all, t.function, t.distinct, t.descending)
			terms(append([]*term{t.argument}, t.order...)...)
			terms(t.filter...)
		}
		for _, r := range j.results {
			terms(r.term)
		}
	}
	terms(d.late...)
	for _, o := range d.outputs {
		terms(o.term)
	}
	d.digest = digest.Of([]byte(all.String()))
	all.Reset()
	terms(d.rules...)
	d.rulesDigest = digest.Of([]byte(all.String()))
}

// spelling is the same for two columns whose cells are spelled alike.
func spelling(c change.Column) string {
	if c.Kind != change.Decimal {
		return string(c.Kind)
	}
	if c.Size == 0 && c.Scale == 0 {
		return "decimal"
	}
	return fmt.Sprintf("decimal(%d)", c.Scale)
}
