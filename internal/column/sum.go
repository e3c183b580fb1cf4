package column

// Sum is a total that skips nulls, as SQL's does.
type Sum struct {
	total Total
	some  bool
}

// Add adds v, unless it is null.
func (s *Sum) Add(v Value) {
	if !v.Null {
		s.total.Add(v.Number)
		s.some = true
	}
}

// Value is null if nothing was added, or if the sum does not fit.
func (s *Sum) Value() (_ Value, fits bool) {
	sum, fits := s.total.Value()
	if !s.some || !fits {
		return Value{Null: true}, fits
	}
	return Value{Number: sum}, true
}
