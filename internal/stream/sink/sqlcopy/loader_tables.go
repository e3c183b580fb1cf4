package sqlcopy

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/tieout/tieout/internal/stream/change"
)

// Standing is how a table is found.
type Standing int

// The standings. All but an Intact table must be given every row.
const (
	Intact Standing = iota
	Unknown
	Lost
)

// Gap is a table that changes alone will not bring up to date: it has been emptied or dropped, or has another key.
type Gap struct {
	Table   string
	Rekeyed bool
}

func (g *Gap) Error() string {
	if g.Rekeyed {
		return "table " + g.Table + " has another key than when it was loaded"
	}
	return "table " + g.Table + " has been emptied or dropped"
}

// Standing looks at a table. One that is full of somebody else's rows is an error, since loading it would delete them.
func (l *Loader) Standing(ctx context.Context, table string) (Standing, error) {
	t := l.r.tableAt(l.r.Spec.PlaceOf(table))
	err, has := l.r.describe(ctx, l.r.session, t), false
	if err == nil && t.columns != nil {
		has, err = l.hasRows(ctx, l.r.session, t, nil)
	}
	switch was := l.r.state.Loaded[t.name]; {
	case err != nil:
		return 0, l.r.explain("looking at table "+t.name, err)
	case was == nil && has && !t.own:
		return 0, t.notOurs()
	case was == nil:
		return Unknown, nil
	case was.Lost || was.Rows && !has:
		was.Rows = has
		return Lost, nil
	}
	return Intact, nil
}

func (t *table) notOurs() error {
	return t.stop("it has rows that this warehouse did not load, and would lose them", "empty it or drop it, or choose another table with into")
}

// Lose has a table stand as Lost until its next load, from the next Note on.
func (l *Loader) Lose(table string) {
	if was := l.r.state.Loaded[l.r.Spec.PlaceOf(table)]; was != nil {
		was.Lost = true
	}
}

// shape makes the tables fit a load. From time to time it adds to its parts the tables that have no changes, so that they are looked at.
func (l *Loader) shape(ctx context.Context, given map[string]*Part) (map[string]*Part, error) {
	parts := map[string]*Part{}
	due := time.Since(l.probed) > replanEvery
	if due {
		l.probed = time.Now()
	}
	var schemas []*change.Schema
	for _, table := range l.r.Spec.Tables {
		var part Part
		if given[table] != nil {
			part = *given[table]
		}
		was := l.latest[table]
		if part.Schemas == nil && was != nil && (due || part.Anew) {
			part.Schemas = []*change.Schema{was}
		}
		if part.Schemas == nil {
			continue
		}
		if err := l.reshape(ctx, was, &part); err != nil {
			return nil, err
		}
		parts[table], schemas = &part, append(schemas, part.Schemas...)
	}
	return parts, l.r.prepareAll(ctx, schemas, true)
}

// reshape drops what stands in the way of a table's new schema, which it may do only to one of its own that starts anew.
func (l *Loader) reshape(ctx context.Context, was *change.Schema, part *Part) error {
	next := part.Schemas[len(part.Schemas)-1]
	rekeyed := was != nil && !sameKey(was, next)
	if rekeyed && !l.r.state.Loaded[l.r.Spec.PlaceOf(next.Table)].Rows {
		part.Anew = true
	}
	if rekeyed && !part.Anew || slices.ContainsFunc(part.Schemas, func(s *change.Schema) bool { return !sameKey(s, next) }) {
		return &Gap{Table: next.Table, Rekeyed: true}
	}
	if !part.Anew || was != nil && was.ID() == next.ID() {
		return nil
	}
	t, err := l.r.copyOf(ctx, l.r.session, next)
	if err != nil || !t.own {
		return err
	}
	stale := map[string]string{}
	if was != nil {
		for at, c := range was.Columns {
			now := change.Find(next.Columns, c.Name)
			changed := now < 0 || next.Columns[now].Kind != c.Kind || c.Kind == change.Decimal && next.Columns[now].Scale != c.Scale
			if changed && t.column(c.Name) != nil {
				stale[c.Name], rekeyed = "drop column "+l.r.quote(c.Name), rekeyed || slices.Contains(was.Key, at)
			}
		}
	}
	statement := "drop table " + t.quoted
	switch {
	case rekeyed, was == nil && t.flaw == "" && t.suits(next) != nil, len(stale) == len(t.columns):
	case len(stale) > 0:
		statement = l.r.alter(t, slices.Sorted(maps.Values(stale)))
	default:
		return nil
	}
	// That is outside the transaction, so a crash must not leave the table passing for whole.
	l.Lose(next.Table)
	if err := l.save(ctx, l.r.session, ", safe_point = null"); err != nil {
		return err
	}
	clear(l.r.plans)
	_, err = l.r.session.ExecContext(ctx, statement)
	return l.r.explain("making table "+t.name+" anew", err)
}

func sameKey(a, b *change.Schema) bool {
	return a == b || a.Namespaced == b.Namespaced && slices.EqualFunc(a.KeyColumns(), b.KeyColumns(), func(x, y change.Column) bool { return x.Name == y.Name })
}
