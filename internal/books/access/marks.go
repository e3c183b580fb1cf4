package access

import (
	"slices"

	"github.com/tieout/tieout/internal/books"
)

// Mask is what is shown for a value, whatever its length.
const Mask = "****"

// AnyColumn stands for every column of a thing.
const AnyColumn = "*"

// Column is one of a table, or a field of a plan.
type Column struct {
	Thing string `json:"of"`
	Name  string `json:"column"`
}

// What an administrator may say of a column.
const (
	Masked    = "masked"
	Encrypted = "encrypted"
	// Cleared is for one that is made from sensitive values but gives none away, such as their count.
	Cleared = "cleared"
)

// Mark is what was said.
type Mark struct {
	Column
	As string `json:"as"`
}

// Marks returns those of the workspace.
func Marks(tx *books.Tx) (marks []Mark, err error) {
	marks = []Mark{}
	err = tx.Each(`SELECT thing, name, mark FROM column_marks WHERE workspace = $1 ORDER BY thing, name`, []any{Governing(tx)}, func(scan books.Scan) error {
		marks = append(marks, Mark{})
		m := &marks[len(marks)-1]
		return scan(&m.Thing, &m.Name, &m.As)
	})
	return marks, err
}

// Origin says that one column's values go into another's. If To has no name, each keeps its own.
type Origin struct{ From, To Column }

// NoteOrigins keeps some for good, since values outlast the flow that copied them.
func NoteOrigins(tx *books.Tx, environment string, origins []Origin) error {
	var values []any
	for _, o := range origins {
		values = append(values, Governing(tx), environment, Thing(o.From.Thing), Fold(o.From.Name), Thing(o.To.Thing), Fold(o.To.Name))
	}
	return tx.Put(`column_origins (workspace, environment, from_thing, from_name, thing, name)`, `ON CONFLICT DO NOTHING`, values)
}

// Spread is how far the marks reach: by thing and column, those whose values may be there.
type Spread struct {
	Reached map[string]map[string][]Mark
	cleared map[Column]bool
}

// Of returns the marks that a column is under, which are none unless it is sensitive.
func (s *Spread) Of(c Column) []Mark {
	if c.Name = Fold(c.Name); s.cleared[c] {
		return nil
	}
	marks := slices.Clone(s.Reached[c.Thing][c.Name])
	for _, m := range s.Reached[c.Thing][AnyColumn] {
		if !slices.Contains(marks, m) {
			marks = append(marks, m)
		}
	}
	return marks
}

// SpreadIn follows each mark downstream, and reads only what it comes to. Development
// counts production's origins too, since it may be given production's tables to read.
func SpreadIn(tx *books.Tx, environment string) (*Spread, error) {
	marks, err := Marks(tx)
	s := &Spread{Reached: map[string]map[string][]Mark{}, cleared: map[Column]bool{}}
	for _, m := range marks {
		s.cleared[m.Column] = m.As == Cleared
	}
	outOf := map[string][]Origin{}
	for _, m := range marks {
		for next := []Column{m.Column}; err == nil && len(next) > 0; next = next[1:] {
			c := next[0]
			if !s.reach(c, m) {
				continue
			}
			if _, known := outOf[c.Thing]; !known {
				outOf[c.Thing], err = originsIn(tx, environment, c.Thing)
			}
			for _, o := range outOf[c.Thing] {
				if o.From.Name != c.Name && o.From.Name != AnyColumn && c.Name != AnyColumn || s.cleared[o.From] {
					continue
				}
				if o.To.Name == "" {
					o.To.Name = c.Name
				}
				next = append(next, o.To)
			}
		}
	}
	return s, err
}

// reach reports whether a mark is new to a column. Marks are followed one at a time, so it can only be the last.
func (s *Spread) reach(c Column, m Mark) bool {
	known := s.Reached[c.Thing][c.Name]
	if s.cleared[c] || len(known) > 0 && known[len(known)-1] == m {
		return false
	}
	if s.Reached[c.Thing] == nil {
		s.Reached[c.Thing] = map[string][]Mark{}
	}
	s.Reached[c.Thing][c.Name] = append(known, m)
	return true
}

func originsIn(tx *books.Tx, environment, thing string) (origins []Origin, err error) {
	err = tx.Each(`SELECT from_name, thing, name FROM column_origins WHERE workspace = $1 AND environment IN ($2, '`+Production+`') AND from_thing = $3`,
		[]any{Governing(tx), environment, thing}, func(scan books.Scan) error {
			origins = append(origins, Origin{From: Column{Thing: thing}})
			o := &origins[len(origins)-1]
			return scan(&o.From.Name, &o.To.Thing, &o.To.Name)
		})
	return origins, err
}
