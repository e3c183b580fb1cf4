package row

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
)

var (
	text    = column.Type{Kind: column.Text}
	integer = column.Type{Kind: column.Integer}
)

func randomValue(random *rand.Rand, t column.Type) column.Value {
	switch {
	case random.IntN(8) == 0:
		return column.Value{Null: true}
	case t.Kind == column.Text:
		lengths := []int{1, 2, 31, 32, 33, 254, 255, 256, 70_000}
		return column.Value{Text: strings.Repeat(string(rune('a'+random.IntN(3))), lengths[random.IntN(1+random.IntN(len(lengths)))])}
	case random.IntN(100) == 0:
		return column.Value{Number: column.Int128{Hi: random.Int64N(5) - 2, Lo: random.Uint64()}}
	}
	return column.Value{Number: column.Int(int64(random.Uint64()) >> random.IntN(64))}
}

func TestRecordsKeepEveryValue(t *testing.T) {
	var encoder Encoder
	var decoder Decoder
	types := []column.Type{text, integer, column.DecimalType(2), text, integer, text, {}}
	layout := NewLayout(ColumnsAfter(4), types)
	leading := layout.Place(2, 3)
	layout.Finish()
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		var b column.Batch
		b.Shape(random.IntN(4*stripe), len(types))
		var rows []int32
		for c, typ := range types[:layout.Optional] {
			b.Cols[c].Reset(typ, b.Len)
			for r := range b.Len {
				b.Cols[c].Set(r, randomValue(random, typ))
			}
		}
		for r := range b.Len {
			b.Cols[layout.Order].Set(r, column.Value{Number: column.Int(random.Int64N(1 << 47))})
			if random.IntN(4) > 0 {
				rows = append(rows, int32(r))
			}
		}
		records := encoder.Encode(layout, layout.Whole(), &b, rows)
		check := func(got *column.Batch, cols ...int) {
			for _, c := range cols {
				for i, r := range rows {
					if got.Cols[c].Value(i) != b.Cols[c].Value(int(r)) {
						t.Fatalf("seed %d: column %d of row %d came back changed", seed, c, r)
					}
				}
			}
		}
		check(decoder.Decode(layout, layout.Whole(), records), 0, 1, 2, 3, layout.Order, layout.Others)
		for i := range records {
			records[i] = Lead(records[i])
		}
		check(decoder.Decode(layout, leading, records), 2, 3, layout.Order, layout.Others)
	}
}

func TestKeysAreEqualJustWhenTheirValuesAre(t *testing.T) {
	null := column.Value{Null: true}
	say := func(s string) column.Value { return column.Value{Text: s} }
	number := func(hi int64, lo uint64) column.Value { return column.Value{Number: column.Int128{Hi: hi, Lo: lo}} }
	rows := [][3]column.Value{
		{say("ab"), say("c"), number(0, 1)}, {say("a"), say("bc"), number(0, 1)}, {say("ab"), say("c"), number(1, 1)},
		{say("abc"), null, number(0, 0)}, {null, say("abc"), number(0, 0)}, {say("abc"), null, null},
	}
	rows = slices.Concat(rows, rows)
	var b column.Batch
	var parts []KeyPart
	b.Shape(len(rows), 3)
	for c, typ := range []column.Type{text, text, integer} {
		b.Cols[c].Reset(typ, b.Len)
		for r := range rows {
			b.Cols[c].Set(r, rows[r][c])
		}
		parts = append(parts, KeyPart{expr.FieldRef("", "f", 0, c, typ), true})
	}
	var keyer Keyer
	var eval expr.Evaluator
	keyer.Eval(&eval, parts, expr.Input{&b}, column.AllRows(nil, b.Len))
	keys, hashes := keyer.Keys(), keyer.Hashes()
	for i := range rows {
		for j := range rows {
			if same := rows[i] == rows[j]; same != (keys[i] == keys[j]) || same && hashes[i] != hashes[j] {
				t.Errorf("rows %d and %d have keys %q and %q", i, j, keys[i], keys[j])
			}
		}
	}
	parts[1].NullsEqual = false
	if got := keyer.Eval(&eval, parts, expr.Input{&b}, column.AllRows(nil, 6)); !slices.Equal(got, []int32{0, 1, 2, 4}) {
		t.Errorf("rows with a key: %v", got)
	}
}

func TestKeyedRecordsOfAnyLength(t *testing.T) {
	types := []column.Type{text, integer, text, {}}
	layout := NewLayout(ColumnsAfter(1), types)
	lengths := []int{1, 40, 65_510, 65_521, 65_522, 65_523, 70_000}
	var b column.Batch
	b.Shape(len(lengths), len(types))
	b.Cols[0].Reset(text, b.Len)
	b.Cols[layout.Order].Reset(integer, b.Len)
	b.Cols[layout.Others].ResetNull(text, b.Len)
	for r, n := range lengths {
		b.Cols[0].Texts[r], b.Cols[layout.Order].Ints[r] = strings.Repeat("k", n), int64(r+2)
	}
	var keyer Keyer
	var encoder Encoder
	var decoder Decoder
	keyer.Eval(new(expr.Evaluator), []KeyPart{{Expr: expr.FieldRef("", "f", 0, 0, text)}}, expr.Input{&b}, column.AllRows(nil, b.Len))
	keys, prefix := keyer.Keys(), layout.Place(0)
	for r, keyed := range encoder.EncodeKeyed(&keyer, layout, prefix, &b) {
		key, record := Split(keyed)
		got := decoder.Decode(layout, prefix, []string{record})
		if key != keys[r] || KeyedHash(keyed)>>16 != HashKey(key)>>16 || Order(record) != int64(r+2) || got.Cols[0].Texts[0] != b.Cols[0].Texts[r] {
			t.Errorf("a key of %d bytes came back changed", lengths[r])
		}
	}
}
