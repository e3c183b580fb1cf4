package story

import (
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/recon/row"
)

// valueAt returns a value that outlasts its batch. Empty text is null, and so is a column that does not exist.
func valueAt(v *column.Vector, i int) column.Value {
	if v.Type.Kind == column.None || row.Missing(v, i) {
		return column.Value{Null: true}
	}
	value := v.Value(i)
	value.Text = strings.Clone(value.Text)
	return value
}

// valuesAt returns a row of a batch whose columns should have some types. Where one is None, it may hold anything.
func valuesAt(b *column.Batch, types []column.Type, i int) []column.Value {
	values := make([]column.Value, len(types))
	for slot, t := range types {
		if values[slot].Null = true; t.Kind != column.None {
			values[slot] = valueAt(&b.Cols[slot], i)
		}
	}
	return values
}

func spell(v *column.Vector, i int) *string { return orNull(string(valueAt(v, i).Append(nil, v.Type))) }

func batchOf(types []column.Type, rows [][]column.Value) (b column.Batch) {
	b.Shape(len(rows), len(types))
	for slot, t := range types {
		b.Cols[slot].Reset(t, len(rows))
		for i, values := range rows {
			b.Cols[slot].Set(i, values[slot])
		}
	}
	return b
}
