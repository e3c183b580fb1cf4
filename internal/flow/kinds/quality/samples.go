package quality

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/engine"
	"github.com/tieout/tieout/internal/flow/task"
)

// The limits of one rule's samples, and the bytes of all of a check's.
const (
	mostSamples       = 10
	mostSampleColumns = 100
	mostValueBytes    = 200
	mostSampleBytes   = 256 << 10
)

const masked = "***"

// Samples are some of the rows that a rule objects to.
type Samples struct {
	Columns []string `json:"columns"`
	// Rows have nil for a null.
	Rows [][]*string `json:"rows"`
	// From has the sources of each column, so that one which is marked sensitive later is masked too.
	From [][]task.Column `json:"from,omitempty"`
}

func (s *Samples) add(name string, from []task.Column) {
	if len(s.Columns) < mostSampleColumns {
		s.Columns, s.From = append(s.Columns, name), append(s.From, from)
	}
}

// privacy has the sensitive columns of some tables.
type privacy map[task.Table]map[string]task.Protection

func (p privacy) learn(ctx context.Context, g task.Guard, t task.Table) (err error) {
	if _, known := p[t]; !known {
		p[t], err = g.Protection(ctx, t)
	}
	return err
}

// sealed reports whether a column's values are encrypted as they are written, and whether they may be, as text derived from such.
func (p privacy) sealed(t task.Table, c engine.Column) (surely, maybe bool) {
	protection, named := p[t][strings.ToLower(c.Name)]
	if !named {
		protection = p[t][task.AllColumns]
	}
	return protection.Seal != nil, protection.Seal != nil || protection.Sealed && c.IsText()
}

// hides reports whether a value comes from a sensitive column. Their tables must have been learnt.
func (p privacy) hides(from []task.Column) bool {
	return slices.ContainsFunc(from, func(c task.Column) bool {
		protected := p[c.Thing.Table]
		_, named := protected[strings.ToLower(c.Name)]
		_, all := protected[task.AllColumns]
		return named || all || c.Name == task.AllColumns && len(protected) > 0
	})
}

// conceal takes from a result whatever it has of sensitive columns.
func (p privacy) conceal(r *Result) {
	if p.hides(r.From) && r.Value != "" {
		r.Value, r.Found = "", "its figures are withheld, since they come from a sensitive column"
	}
	if r.Samples == nil {
		return
	}
	mask := masked
	for i, from := range r.Samples.From {
		for _, row := range r.Samples.Rows {
			if row[i] != nil && p.hides(from) {
				row[i] = &mask
			}
		}
	}
}

// sample keeps the first rows of a FROM, whose values are bound already. Of a sensitive column it asks only whether it is null.
func (t *trial) sample(ctx context.Context, s *Samples, alias, from string, a *engine.Args) error {
	if t.record.sampleBytes >= mostSampleBytes {
		return nil
	}
	values := make([]string, len(s.Columns))
	for i, name := range s.Columns {
		value := alias + "." + t.Quote(name)
		if values[i] = fmt.Sprintf("left(%s, %d)", t.AsText(value), mostValueBytes+1); t.hides(s.From[i]) {
			values[i] = "case when " + value + " is not null then '" + masked + "' end"
		}
	}
	t.result.Samples = s
	return t.Each(ctx, fmt.Sprint(t.With(), "select ", strings.Join(values, ", "), from, " limit ", mostSamples), a.Values, func(row []sql.NullString) error {
		kept := make([]*string, len(row))
		for i, value := range row {
			if text := strings.ToValidUTF8(fault.Shorten(value.String, mostValueBytes), "\ufffd"); value.Valid {
				kept[i] = &text
			}
			t.record.sampleBytes += min(len(value.String), mostValueBytes) + 4
		}
		s.Rows = append(s.Rows, kept)
		return nil
	})
}
