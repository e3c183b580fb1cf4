package access

import (
	"slices"
	"strings"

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
	// spellings are the things in Reached, by their names without a schema.
	spellings map[string][]string
}

// At returns the marks on a thing's columns, under whichever of its names they came to it.
func (s *Spread) At(thing string) map[string][]Mark {
	all := map[string][]Mark{}
	for _, other := range s.spellings[withoutSchema(thing)] {
		if MayBeOne(thing, other) {
			for name, marks := range s.Reached[other] {
				all[name] = append(all[name], marks...)
			}
		}
	}
	return all
}

// Of returns the marks that a column is under, which are none unless it is sensitive.
func (s *Spread) Of(c Column) []Mark {
	if c.Name = Fold(c.Name); s.cleared[c] {
		return nil
	}
	var marks []Mark
	for _, thing := range s.spellings[withoutSchema(c.Thing)] {
		for _, m := range slices.Concat(s.Reached[thing][c.Name], s.Reached[thing][AnyColumn]) {
			if MayBeOne(c.Thing, thing) && !slices.Contains(marks, m) {
				marks = append(marks, m)
			}
		}
	}
	return marks
}

// SpreadIn follows each mark downstream, and reads only what it comes to. Development
// counts production's origins too, since it may be given production's tables to read.
func SpreadIn(tx *books.Tx, environment string) (*Spread, error) {
	marks, err := Marks(tx)
	s := &Spread{Reached: map[string]map[string][]Mark{}, cleared: map[Column]bool{}, spellings: map[string][]string{}}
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
		bare := withoutSchema(c.Thing)
		s.Reached[c.Thing], s.spellings[bare] = map[string][]Mark{}, append(s.spellings[bare], c.Thing)
	}
	s.Reached[c.Thing][c.Name] = append(known, m)
	return true
}

// originsIn returns those that start at a thing, under any of its names.
func originsIn(tx *books.Tx, environment, thing string) (origins []Origin, err error) {
	condition, args := `from_thing IN ($3, $4)`, []any{Governing(tx), environment, thing, withoutSchema(thing)}
	if _, name, onServer := strings.Cut(thing, ":"); onServer && !strings.Contains(name, ".") && strings.HasPrefix(thing, TablePrefix) {
		condition, args[3] = `(from_thing = $3 OR from_thing LIKE $4 ESCAPE '!')`, "%."+strings.ReplaceAll(name, "!", "!!")
	}
	err = tx.Each(`SELECT from_thing, from_name, thing, name FROM column_origins WHERE workspace = $1 AND environment IN ($2, '`+Production+`') AND `+condition,
		args, func(scan books.Scan) error {
			var o Origin
			err := scan(&o.From.Thing, &o.From.Name, &o.To.Thing, &o.To.Name)
			if MayBeOne(thing, o.From.Thing) {
				origins = append(origins, o)
			}
			return err
		})
	return origins, err
}
