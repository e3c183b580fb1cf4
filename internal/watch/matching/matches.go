package matching

import (
	"encoding/binary"
	"encoding/hex"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/cells"
	"github.com/tieout/tieout/internal/watch/spec"
)

func matchesSchema(amount column.Type) *change.Schema {
	text := func(name string) change.Column { return change.Column{Name: name, Kind: change.Text} }
	return change.NewSchema(change.Schema{Table: spec.Matches, Key: []int{0, 2, 3}, Columns: []change.Column{
		text("match_id"), text("pass"), text("side"), text("row_key"), {Name: "row_time", Kind: change.Instant}, cells.ColumnOf("amount", amount), text("currency"),
	}})
}

// emit gives a row for each member of a frozen match. Its id follows from who they are.
func (t *task) emit(pass int, members []int) {
	slices.Sort(members)
	var all []byte
	for _, i := range members {
		e := &t.work.items[i].entry
		all = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(all, e.id), uint64(e.time))
	}
	sum := xxh3.Hash128(all).Bytes()
	id, d, scale := hex.EncodeToString(sum[:12]), &t.describer, t.matches.Columns[5].Scale
	for _, i := range members {
		e := &t.work.items[i].entry
		s, layout := t.plan.Sides[e.side], t.layouts[e.side]
		b := d.decoder.Decode(layout, layout.Leading(), []string{e.record})
		d.money(s, b, d.decoder.All())
		row := change.RowOf(id, t.plan.Passes[pass].Name, s.Name, t.spellKey(e), spellTime(e.time))
		if d.amount == nil {
			row = change.AppendNull(row)
		} else if amount, fits := d.amount.Number(0).Shift(scale - int(d.amount.Type.Scale)); fits {
			row = change.Append(row, column.AppendNumber(nil, amount, scale))
		} else {
			row = change.Append(row, d.amount.Append(nil, 0))
		}
		if d.currency == nil || d.currency.IsNull(0) {
			row = change.AppendNull(row)
		} else {
			row = change.Append(row, d.currency.Texts[0])
		}
		t.turn.Emit(change.Change{Op: change.Insert, Schema: t.matches, Key: change.Pick(nil, row, t.matches.Key), After: row})
	}
}
