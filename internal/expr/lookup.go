package expr

import "github.com/tieout/tieout/internal/column"

// lookup finds a value in a list of constants in one step, however long the list.
// Its maps give a place in the list, counted from 1.
type lookup struct {
	texts   map[string]int32
	ints    map[int64]int32
	wide    map[column.Int128]int32
	hasNull bool
}

// newLookup indexes the given arguments of e, for finding its first argument
// among them. It returns nil unless they are all constants.
func newLookup(e *Expr, at []int) *lookup {
	l := &lookup{texts: map[string]int32{}, ints: map[int64]int32{}, wide: map[column.Int128]int32{}}
	t := e.Args[0].Type
	for i := len(at) - 1; i >= 0; i-- { // backwards, so that the first of equal ones stays
		item, place := e.Args[at[i]], int32(i+1)
		switch {
		case item.Op != Const || isNone(t):
			return nil
		case item.Value.Null:
			l.hasNull = true
		case t == textType:
			l.texts[item.Value.Text] = place
		default:
			if x, ok := exactlyAs(item, t); ok && x.IsInt64() {
				l.ints[int64(x.Lo)] = place
			} else if ok {
				l.wide[x] = place
			}
		}
	}
	return l
}

// exactlyAs returns the value of type t that equals a constant, if there is one.
func exactlyAs(e *Expr, t column.Type) (column.Int128, bool) {
	if wide, _ := Common(e.Type, t); wide == t {
		return e.Value.Number.Mul(factor(e.Type, t))
	}
	x, rest := divide(e.Value.Number, factor(t, e.Type))
	return x, rest == zero
}

// find returns the place of a's value in the list, or 0.
func (l *lookup) find(a operand, r int32) int32 {
	if a.t == textType {
		return l.texts[a.text(r)]
	}
	x := a.number(r)
	if x.IsInt64() {
		return l.ints[int64(x.Lo)]
	}
	return l.wide[x]
}

// translation is a case that maps constants to constants.
type translation struct {
	*lookup
	results []column.Value
}

func newTranslation(e *Expr, keys []int) *translation {
	t := &translation{lookup: newLookup(e, keys)}
	if t.lookup == nil {
		return nil
	}
	for _, i := range keys {
		result := Widen(e.Args[i+1], e.Type)
		if result.Op != Const {
			return nil
		}
		t.results = append(t.results, result.Value)
	}
	return t
}
