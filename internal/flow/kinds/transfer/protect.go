package transfer

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/stream/change"
)

// withheld stands for a problem that may quote a value.
const withheld = "a value cannot be worked out, and is withheld since the task touches sensitive columns"

// numbered is how DuckDB and SQLite rename a query's second column of one name.
var numbered = regexp.MustCompile(`[_:]\d+$`)

// protections returns, for each of a source's columns, those of all the sensitive columns that go into it.
func (j *job) protections(ctx context.Context, columns []change.Column) ([][]task.Protection, error) {
	given, of := j.from.footprint(), map[task.Table]map[string]task.Protection{}
	for _, use := range given.Reads {
		var err error
		if use.Files != "" {
			continue
		} else if of[use.Table], err = j.Guard.Protection(ctx, use.Table); err != nil {
			return nil, err
		}
	}
	behind := func(from []task.Column) (all []task.Protection) {
		seen := map[task.Column]bool{}
		for _, c := range from {
			table, names := of[c.Thing.Table], []string{c.Name}
			if c.Name == task.AllColumns {
				names = slices.Sorted(maps.Keys(table))
			}
			for _, c.Name = range names {
				if p, sensitive := protectionOf(table, c.Name); sensitive && !seen[c] {
					all, seen[c] = append(all, p), true
				}
			}
		}
		return all
	}
	for _, d := range given.Derivations {
		if d.Mixed && behind(d.From) != nil && j.leavesDatabase() {
			return nil, task.Final{Err: &fault.Error{Place: j.at, Problem: "it cannot be told which of the query's columns are sensitive", Mend: "list the columns, and name each that is worked out with as"}}
		}
	}
	all := make([][]task.Protection, len(columns))
	for i, c := range columns {
		from := sourcesOf(given.Derivations, c.Name)
		if base := numbered.ReplaceAllString(c.Name, ""); base != c.Name && slices.ContainsFunc(columns, func(c change.Column) bool { return strings.EqualFold(c.Name, base) }) {
			if d, ok := j.from.(*databaseOrigin); ok && d.query != nil {
				// Lineage does not know this name, so the values may go only where they are masked.
				first := sourcesOf(given.Derivations, base)
				own := len(behind(from))
				from = append(from, first...)
				if more := behind(from)[own:]; d.query.MayRepeat && len(more) > 0 && (!j.leavesDatabase() || !slices.ContainsFunc(more, masks)) {
					return nil, task.Final{Err: &fault.Error{Place: j.at, Problem: fault.Quote(c.Name) + " may be a second " + fault.Quote(base) + ", which is sensitive", Mend: "list the columns with names of their own"}}
				}
			}
		}
		all[i] = behind(from)
	}
	return all, nil
}

// protectionOf allows for a table of which any column may be sensitive.
func protectionOf(table map[string]task.Protection, column string) (p task.Protection, sensitive bool) {
	if p, sensitive = table[strings.ToLower(column)]; !sensitive {
		p, sensitive = table[task.AllColumns]
	}
	return p, sensitive
}

// leavesDatabase is false for rows that stay as they are stored. Lineage then makes their new columns sensitive too.
func (j *job) leavesDatabase() bool {
	from, isDatabase := j.from.(*databaseOrigin)
	to, isTable := j.to.(*tableDestination)
	return !isDatabase || !isTable || from.Connection != to.Connection
}

// showing returns the stage that decrypts or masks values, if one is needed. It makes text of the columns that it changes.
func showing(columns []change.Column, protections [][]task.Protection, at fault.Place) []stage {
	recoders := make([]recoder, len(columns))
	for i, all := range protections {
		// Only text can hold what is encrypted, so under the grant any other column keeps its type.
		if all == nil || columns[i].Kind != change.Text && !slices.ContainsFunc(all, masks) {
			continue
		}
		columns[i] = change.Column{Name: columns[i].Name, Kind: change.Text}
		recoders[i] = func(value string) (_ string, err error) {
			for n := 0; n < len(all) && err == nil; n++ {
				value, err = all[n].Show(value)
			}
			return value, err
		}
	}
	return recoding(columns, recoders, at)
}

// masks reports whether the principal lacks the grant. With it, a value that is not encrypted is shown as it is.
func masks(p task.Protection) bool {
	const sample = "1234567890.25"
	shown, err := p.Show(sample)
	return err == nil && shown != sample
}

func (j *job) destinationProtection(ctx context.Context) (map[string]task.Protection, error) {
	if use := j.to.use(); use.Files == "" {
		return j.Guard.Protection(ctx, use.Table)
	}
	return nil, nil
}

// sealing returns the stage that encrypts values, if one is needed. It makes text of the columns that it changes.
func sealing(columns []change.Column, wanted map[string]task.Protection, at fault.Place) []stage {
	recoders := make([]recoder, len(columns))
	for i, c := range columns {
		if p, _ := protectionOf(wanted, c.Name); p.Seal != nil {
			columns[i], recoders[i] = change.Column{Name: c.Name, Kind: change.Text}, func(value string) (string, error) { return p.Seal(value), nil }
		}
	}
	return recoding(columns, recoders, at)
}

// warnOfMasks names the columns whose values the filter and the mapping get masked.
func (j *job) warnOfMasks(columns []change.Column, protections [][]task.Protection) {
	var names []string
	needed := lowered(j.needed())
	for i, c := range columns {
		if slices.ContainsFunc(protections[i], masks) && (needed == nil || slices.Contains(needed, strings.ToLower(c.Name))) {
			names = append(names, c.Name)
		}
	}
	if names != nil {
		j.Result.Warnings = append(j.Result.Warnings, "the values of "+strings.Join(names, ", ")+" are masked for "+j.to.use().String()+
			", since "+j.Principal+" lacks the grant sensitive on a table where they are marked")
	}
}

// tableKey returns the columns that a table's own key: names. The engine finds those itself, and reports any that are missing.
func (j *job) tableKey(columns []change.Column) (key []int) {
	if to, isTable := j.to.(*tableDestination); isTable {
		for at, c := range columns {
			if slices.ContainsFunc(to.Key, func(name string) bool { return strings.EqualFold(name, c.Name) }) {
				key = append(key, at)
			}
		}
	}
	return key
}

// refuseMaskedKey stops rows that would all have one key, and so replace each other.
func (j *job) refuseMaskedKey(s *shaper, key []int, protections [][]task.Protection) error {
	for _, at := range key {
		for _, from := range s.outputs[at].reads {
			if j.leavesDatabase() && slices.ContainsFunc(protections[from], masks) {
				return task.Final{Err: &fault.Error{Place: j.at, Problem: s.columns[at].Name + " is part of the key, and is masked", Mend: "ask for the grant to see it, or choose another key"}}
			}
		}
	}
	return nil
}

// refuseEncrypted stops a filter or a formula that would take stored text for its value. Rows that leave their database are decrypted first.
func (j *job) refuseEncrypted(s *shaper, protections [][]task.Protection) error {
	if j.leavesDatabase() {
		return nil
	}
	isSealed := func(e *expr.Expr) bool {
		return e.Op == expr.Field && s.given[e.Slot].Kind == change.Text &&
			slices.ContainsFunc(protections[e.Slot], func(p task.Protection) bool { return p.Sealed || p.Seal != nil })
	}
	for _, o := range slices.Concat(s.where, s.outputs) {
		if o.e == nil {
			continue
		}
		column := ""
		o.e.Walk(func(e *expr.Expr) {
			at := slices.IndexFunc(e.Args, isSealed)
			equates := (e.Op == expr.Eq || e.Op == expr.Ne || e.Op == expr.NotDistinct) && isSealed(e.Args[0]) && isSealed(e.Args[1])
			if at >= 0 && e.Op != expr.IsNull && !equates {
				column = s.given[e.Args[at].Slot].Name
			}
		})
		if column != "" {
			return task.Final{Err: &fault.Error{
				Place: o.at, Problem: column + " is stored encrypted, and stays so within one database, so nothing can be worked out from it",
				Mend: "only copy it, test it for null, or compare it with another encrypted column; work out the rest as it is loaded, or mask it instead",
			}}
		}
	}
	return nil
}

// sensitiveFields returns, in lower case, the source's columns that go into a sensitive one.
func (j *job) sensitiveFields(ctx context.Context) ([]string, error) {
	wanted, err := j.destinationProtection(ctx)
	var names []string
	for _, c := range j.from.known() {
		if _, sensitive := protectionOf(wanted, c.Name); sensitive {
			names = append(names, c.Name)
		}
	}
	for _, f := range j.mapping {
		if _, sensitive := protectionOf(wanted, f.name); sensitive {
			names = append(names, named(expr.Field, f)...)
		}
	}
	return lowered(names), err
}

// recoder changes a value that is not null.
type recoder func(string) (string, error)

func recoding(columns []change.Column, recoders []recoder, at fault.Place) []stage {
	if !slices.ContainsFunc(recoders, func(r recoder) bool { return r != nil }) {
		return nil
	}
	var spare change.Row
	row := make([]change.Cell, len(columns))
	return []stage{func(b *batch) error {
		out := spare[:0]
		for n, cells := range b.rows(row) {
			for i, cell := range cells {
				if cell == nil || recoders[i] == nil {
					out = change.AppendCell(out, cell)
					continue
				}
				value, err := recoders[i](string(cell))
				if err != nil {
					return b.fault(n, at, "the sensitive column "+columns[i].Name+" cannot be shown: "+err.Error(), "select an encrypted column as it is stored")
				}
				out = change.Append(out, value)
			}
		}
		b.cells, spare = out, b.cells
		return nil
	}}
}
