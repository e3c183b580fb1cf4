package kept

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"reflect"
	"slices"
	"testing"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/recon/shelf"
)

var create = flag.Bool("create", false, "write the samples of a new format; never those of an old one")

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var shape = &Shape{Side: "bank", Amount: column.DecimalType(2), Fields: []Field{
	{"ref", column.Type{Kind: column.Text}, true}, {"paid", column.DecimalType(2), true}, {"day", column.Type{Kind: column.Date}, true},
	{"at", column.Type{Kind: column.Timestamp}, true}, {"late", column.Type{Kind: column.Boolean}, false}, {"gap", column.Type{Kind: column.Interval}, false},
}}

var cells = []string{
	`["A-1","12.50","2026-11-30","2026-11-30 23:59:59.25","true","1500000"]`,
	`["dropped","0.00","1969-12-31",null,"false","0"]`,
	`["\"中\"\r\n\u0000\\","-123456789012345678901234567890.01",null,"0001-01-01 00:00:00",null,"-1"]`,
	`[null,"0.00","9999-12-31",null,"false",null]`,
}

func sample(t *testing.T) *Rows {
	r := new(Rows)
	r.Reset(shape, len(cells))
	for i, text := range cells {
		must(t, r.SetCells(i, text))
		r.Amount.Set(i, r.Fields.Cols[1].Value(i))
		r.Order.Set(i, column.Value{Number: column.Int(int64(2 + i))})
		r.Occurrence.Set(i, column.Value{Number: column.Int(int64(1 + i/3))})
	}
	r.Currency.Set(0, column.Value{Text: "EUR"})
	r.Lines.Set(2, column.Value{Text: "a.csv:4 a.csv:9"})
	return r
}

func listRows(t *testing.T, file []byte) (lines []string, err error) {
	reader, err := ReadRows(bytes.NewReader(file))
	if err != nil {
		return nil, err
	}
	if !reflect.DeepEqual(reader.Shape, shape) {
		t.Errorf("the shape is %v", reader.Shape)
	}
	namer := NewNamer(12345, "2026-11-30", reader.Shape)
	err = reader.Each(func(r *Rows, all []int32) error {
		for i := range all {
			lines = append(lines, fmt.Sprintf("%s %s %s", namer.ID(r, i), r.Name(i), AppendCells(nil, r.Fields.Cols, i)))
		}
		return nil
	})
	return lines, err
}

func stored(t *testing.T, name string, written []byte) []byte {
	if *create {
		must(t, os.WriteFile(name, written, 0o666))
	}
	file, err := os.ReadFile(name)
	must(t, err)
	return file
}

// Books hold these identities and these bytes. If this test fails, mend the code.
func TestRowsOfFormat1(t *testing.T) {
	rows, live := sample(t), []int32{0, 2, 3}
	var file bytes.Buffer
	var encoder RowsEncoder
	var packed [][]byte
	for slot := range rows.Fields.Cols {
		packed = append(packed, new(shelf.Packer).Pack(&rows.Fields.Cols[slot], column.AllRows(nil, len(cells))))
	}
	w, err := NewRowsFile(&file, shape)
	must(t, err)
	must(t, encoder.Write(w, rows, live, nil))
	must(t, encoder.Write(w, rows, live, packed))
	want := []string{"20261130-00008y5jk7ccx5hmmdhs 2 " + cells[0], "20261130-0000y25kb9gxqha56h63 a.csv:4 a.csv:9 " + cells[2], "20261130-0000v8znnj1bka7g1njm 5 " + cells[3]}
	for _, file := range [][]byte{file.Bytes(), stored(t, "testdata/rows-1", file.Bytes())} {
		got, err := listRows(t, file)
		if must(t, err); !slices.Equal(got, slices.Concat(want, want)) {
			t.Errorf("got %q", got)
		}
	}
	for at := range file.Len() {
		damaged := bytes.Clone(file.Bytes())
		damaged[at] ^= 0x10
		if _, err := listRows(t, damaged); err == nil {
			t.Fatalf("damage to byte %d goes unnoticed", at)
		}
	}
}

func TestMatchesOfFormat1(t *testing.T) {
	const id = "20261130-0000aaaabbbbccccdddd"
	var file bytes.Buffer
	w, err := NewMatchesFile(&file, []string{"exact", "payout"})
	must(t, err)
	encoder := MatchEncoder{File: w}
	must(t, encoder.Write(&Match{Pass: 1, Own: [2][]int64{{2, 1 << 40}, {7}}, Carried: [2][]string{{id}}}))
	must(t, encoder.Write(&Match{Own: [2][]int64{nil, {3, 4}}}))
	must(t, encoder.Flush())
	for _, file := range [][]byte{file.Bytes(), stored(t, "testdata/matches-1", file.Bytes())} {
		var got []string
		must(t, ReadMatches(bytes.NewReader(file), func(pass string, m *Match) error {
			got = append(got, fmt.Sprint(pass, m.Own, m.Carried))
			return nil
		}))
		if want := []string{"payout[[2 1099511627776] [7]] [[" + id + "] []]", "exact[[] [3 4]] [[] []]"}; !slices.Equal(got, want) {
			t.Errorf("got %q", got)
		}
	}
}

func TestWhatMakesAnIdentity(t *testing.T) {
	id := func(series int64, date string, edit func(*Rows)) string {
		r := sample(t)
		edit(r)
		return NewNamer(series, date, r.Shape).ID(r, 0)
	}
	same := func(*Rows) {}
	first := id(1, "2026-11-30", same)
	if low, high := IDRange(1, "2026-11-30"); first < low || first > high {
		t.Errorf("%s is not between %s and %s", first, low, high)
	}
	if date, ok := DateOf(first); !ok || date != "2026-11-30" {
		t.Errorf("%s has the date %q", first, date)
	}
	if moved := id(1, "2026-11-30", func(r *Rows) { r.Order.Ints[0], r.Fields.Cols[4].Ints[0] = 99, 0 }); moved != first {
		t.Error("the line, or a field that a rule creates, counts")
	}
	all := []string{
		first, id(3, "2026-11-30", same), id(1, "2026-12-01", same),
		id(1, "2026-11-30", func(r *Rows) { r.Occurrence.Ints[0]++ }),
		id(1, "2026-11-30", func(r *Rows) { r.Amount.Ints[0] *= 10 }),
		id(1, "2026-11-30", func(r *Rows) { r.Currency.Texts[0] = "CHF" }),
		id(1, "2026-11-30", func(r *Rows) { r.Fields.Cols[0].Texts[0] = "a-1" }),
		id(1, "2026-11-30", func(r *Rows) { r.Fields.Cols[2].SetNull(0) }),
		id(1, "2026-11-30", func(r *Rows) { r.Shape = &Shape{Side: "shop", Fields: shape.Fields} }),
	}
	if distinct := slices.Compact(slices.Sorted(slices.Values(all))); len(distinct) != len(all) {
		t.Errorf("some of these are the same: %q", all)
	}
}

func TestAMatchOfSeveralPieces(t *testing.T) {
	var m Match
	for order := range int64(3 * mostPiece / 4) {
		m.Own[0] = append(m.Own[0], 1+order*order%(1<<27))
	}
	var file bytes.Buffer
	w, err := NewMatchesFile(&file, []string{"payout"})
	must(t, err)
	must(t, (&MatchEncoder{File: w}).Write(&m))
	var got []int64
	must(t, ReadMatches(&file, func(_ string, m *Match) error {
		got = append(got, m.Own[0]...)
		return nil
	}))
	if !slices.Equal(got, m.Own[0]) {
		t.Errorf("%d rows of %d come back", len(got), len(m.Own[0]))
	}
}
