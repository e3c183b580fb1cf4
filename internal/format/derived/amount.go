package derived

import (
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
)

// amount is a number field, and the slots of the other cells that it takes; -1 for none.
type amount struct {
	format.Field
	written               column.Type
	debit, sign, currency int
}

func (t *table) newAmount(field int) amount {
	a := amount{Field: t.plain[field], written: t.plain[field].Type, currency: -1}
	if a.Units != nil {
		a.written = column.Type{Kind: column.Integer}
		if i := slices.IndexFunc(t.in.Fields, func(f format.Field) bool { return f.Name == a.Units.Currency }); i >= 0 {
			a.currency = t.in.Fields[i].Slot
		}
	}
	t.plain[field].Type = a.written
	also := func(role, heading string, typ column.Type) int {
		if heading == "" {
			return -1
		}
		slot := t.slots + len(t.plain) - len(t.in.Fields)
		t.plain = append(t.plain, format.Field{Name: a.Name + " (" + role + ")", Column: heading, Type: typ, Slot: slot})
		return slot
	}
	a.debit, a.sign = also("debit", a.Debit, a.written), also("sign", a.Sign, column.Type{Kind: column.Text})
	return a
}

// worked is the amount of one record.
type worked struct {
	column.Value
	net     column.Int128 // in the file's own units
	in, out column.Int128 // as they are written
}

func (a *amount) read(b *column.Batch, r int) (w worked, bad *refusal) {
	own := b.Cols[a.Slot].Value(r)
	if w.Null = own.Null; !own.Null {
		w.net = own.Number
	}
	switch {
	case a.debit >= 0 && !b.Cols[a.debit].IsNull(r):
		w.out, w.Null = b.Cols[a.debit].Number(r), false
	case a.sign >= 0 && w.net != (column.Int128{}):
		switch flag := b.Cols[a.sign].Texts[r]; format.Direction(flag) {
		case 0:
			return w, &refusal{a.Sign, strings.Clone(flag), "says neither debit nor credit",
				"read the column as text, and give the amount its sign with a case in a set rule"}
		case -1:
			w.net, w.out = column.Int128{}, w.net
		}
	}
	w.in, w.net = w.net, a.net(w.net, w.out)
	w.Number = w.net
	fits := w.net.Fits()
	if a.Units != nil && fits {
		digits := a.Units.Digits
		if a.currency >= 0 && !b.Cols[a.currency].IsNull(r) {
			digits = format.MinorDigits(b.Cols[a.currency].Texts[r])
		}
		if places := int(a.Type.Scale) - digits; places >= 0 {
			w.Number, fits = w.net.Shift(places)
		} else if whole, rest := new(big.Int).QuoRem(w.net.Big(), column.Pow10(-places).Big(), new(big.Int)); rest.Sign() == 0 {
			w.Number, fits = column.FromBig(whole)
		} else {
			return w, &refusal{a.Column, w.net.Big().String(), fmt.Sprintf("stands for more decimal places than %v holds", a.Type),
				fmt.Sprintf("declare the field as decimal(%d)", digits)}
		}
	}
	if !fits {
		return w, &refusal{a.Column, string(b.Cols[a.Slot].Append(nil, r)), fmt.Sprintf("gives more than %d digits", column.MaxDigits), "check the cell"}
	}
	return w, nil
}

// net takes money out from money in. Unless the plan says how the former is
// written, either sign will do, and settleDebits sees that there is only one.
func (a *amount) net(in, out column.Int128) column.Int128 {
	switch a.Debits {
	case "positive":
		return in.Sub(out)
	case "negative":
		return in.Add(out)
	}
	return in.Sub(out.Abs())
}

// tally is what a cursor has seen of an amount.
type tally struct {
	sum, credits       column.Total
	positive, negative sighting // among its debits
}

func (t *tally) add(w worked, number int64) {
	t.sum.Add(w.net)
	t.credits.Add(w.in)
	switch w.out.Cmp(column.Int128{}) {
	case 1:
		t.positive.merge(sighting{count: 1, number: number})
	case -1:
		t.negative.merge(sighting{count: 1, number: number})
	}
}

func (t *tally) merge(other tally) {
	t.sum.Merge(other.sum)
	t.credits.Merge(other.credits)
	t.positive.merge(other.positive)
	t.negative.merge(other.negative)
}

// settleDebits notes how a column writes money out. With both signs, some of its debits are reversals.
func (t *table) settleDebits(a *amount, seen tally, stats *format.Stats) *fault.Error {
	switch {
	case a.Debits != "" || seen.positive.count+seen.negative.count == 0:
		return nil
	case seen.positive.count > 0 && seen.negative.count > 0:
		return &fault.Error{
			Place: t.place(max(seen.positive.number, seen.negative.number)),
			Problem: fmt.Sprintf("the debits of %s are positive on line %d and negative on line %d, so one of these may be money coming back",
				a.Name, t.place(seen.positive.number).Line, t.place(seen.negative.number).Line),
			Mend: "say how money out is written, with debits: positive or debits: negative on the field",
		}
	}
	habits := stats.Detected[a.Name]
	if habits.Debits = "positive"; seen.negative.count > 0 {
		habits.Debits = "negative"
	}
	detected := map[string]format.Habits{}
	maps.Copy(detected, stats.Detected)
	detected[a.Name], stats.Detected = habits, detected
	return nil
}

// explainUnits mends a reader's advice, which takes the field for an integer.
func (t *table) explainUnits(bad *format.BadRecord) {
	for _, a := range t.amounts {
		if a.Units != nil && (bad.Heading == a.Column || bad.Heading == a.Debit) && strings.HasSuffix(bad.Err.Problem, "is not a whole number") {
			bad.Err.Mend = "the plan says that this column has no decimal mark; if it does, take units or implied_decimals off the field"
		}
	}
}
