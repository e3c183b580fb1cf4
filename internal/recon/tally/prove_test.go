package tally

import (
	"testing"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/recon/plan"
)

func TestProveNoticesEachKindOfLoss(t *testing.T) {
	p := &plan.Plan{Sides: [2]*plan.Side{{Name: "shop"}, {Name: "bank", Index: plan.Right}}}
	amounts := Amounts{Values: &column.Vector{Type: column.DecimalType(2), Ints: []int64{500, 700, 1}}}
	for name, spoil := range map[string]func(*Side){
		"nothing":               nil,
		"a record lost":         func(s *Side) { s.Read.Add(4) },
		"a record doubled":      func(s *Side) { s.Dropped.Add(2) },
		"one record as another": func(s *Side) { s.Read.Add(4); s.Dropped.Add(3) },
		"a cent lost":           func(s *Side) { s.Cleaned.Add(amounts, 2) },
		"a cent made":           func(s *Side) { s.Reasons[Differs].Add(amounts, 2) },
	} {
		sheet := NewSheet(1, [2]int{})
		side := &sheet.Sides[plan.Right]
		side.Read.Add(2)
		side.Read.Add(3)
		side.Cleaned.AddRows(amounts, []int32{0, 1})
		side.Matched.Add(2)
		sheet.Passes[0].Alike[plan.Right].Add(amounts, 0)
		side.Unmatched.Add(3)
		side.Reasons[NoCounterpart].Add(amounts, 1)
		if spoil != nil {
			spoil(side)
		}
		if err := sheet.Prove(p); (err != nil) != (spoil != nil) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
