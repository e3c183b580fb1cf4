package invariant

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/cells"
)

// item is one row of a feed's batch: a change, or one image of a row.
type item struct {
	*change.Change
	row change.Row
	// earlier marks the image before a change to a row. The image after it, which may be empty, is the next item.
	earlier bool

	memberships []byte
	problem     string
	// latent becomes the problem if the item is a member of a set.
	latent string
	name   string
}

// loader fills a feed's batch.
type loader struct {
	*feed
	batch   column.Batch
	parts   []*loaderPart
	lacking map[*change.Schema]string
}

// loaderPart reads the inputs that have the same image and sifts.
type loaderPart struct {
	cells.Loader
	image image
	sifts bool
	slots []int
	cols  []column.Vector
}

func newLoader(f *feed) *loader {
	l := &loader{feed: f, lacking: map[*change.Schema]string{}}
	parts := map[input]*loaderPart{}
	for slot, in := range f.inputs {
		if in.image == theChange {
			continue
		}
		like := input{image: in.image, sifts: in.sifts}
		if parts[like] == nil {
			parts[like] = &loaderPart{image: in.image, sifts: in.sifts}
			l.parts = append(l.parts, parts[like])
		}
		p := parts[like]
		p.Fields, p.slots, p.cols = append(p.Fields, in.Field), append(p.slots, slot), append(p.cols, column.Vector{})
	}
	return l
}

// load also notes in each item what is wrong with its cells.
func (l *loader) load(items []item) {
	l.batch.Shape(len(items), len(l.inputs))
	for i := range items {
		if len(items[i].row) > 0 {
			items[i].problem = l.lacks(items[i].Schema)
		}
	}
	for _, p := range l.parts {
		bad := p.Load(p.cols, len(items), func(i int) (*change.Schema, change.Row) {
			return items[i].Schema, [...]change.Row{theRow: items[i].row, before: items[i].Before, after: items[i].After}[p.image]
		})
		for _, b := range bad {
			if it := &items[b.Row]; p.sifts {
				it.problem = cmp.Or(it.problem, b.Problem)
			} else {
				it.latent = cmp.Or(it.latent, b.Problem)
			}
		}
		for i, slot := range p.slots {
			l.batch.Cols[slot] = p.cols[i]
		}
	}
	for slot, in := range l.inputs {
		if in.image == theChange {
			l.batch.Cols[slot].Reset(in.Type, len(items))
			for i := range items {
				l.batch.Cols[slot].Set(i, factOf(items[i].Change, in.Name))
			}
		}
	}
}

// lacks names a column that is read and that a schema is without. As a null, it would slip past a where.
func (l *loader) lacks(s *change.Schema) string {
	problem, known := l.lacking[s]
	if !known {
		for _, in := range l.inputs {
			if in.image != theChange && cells.Find(s.Columns, in.Name) < 0 {
				problem = fmt.Sprintf("%s had no column %s when this was written; replay it with a value for that column, or discard it", l.table, fault.Quote(in.Name))
			}
		}
		l.lacking[s] = problem
	}
	return problem
}

func factOf(c *change.Change, fact string) column.Value {
	text := c.Namespace
	switch fact {
	case "time":
		return column.Value{Number: column.Int(c.Time)}
	case "op":
		text = c.Op.String()
	case "source":
		text = c.Source()
	case "origin":
		text = c.Origin
	case "transaction": // its time tells it from the others of its source, even where they have no names
		text = c.Source() + ":" + strconv.FormatInt(c.Time, 10)
	}
	return column.Value{Text: text, Null: text == ""}
}
