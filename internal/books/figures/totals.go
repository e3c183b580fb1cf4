package figures

// AddTotal counts some breaks that were added up before.
func (t Totals) AddTotal(some Total) error {
	one := t.of([2]string{some.Side, some.Currency})
	if one.breaks += some.Breaks; some.Amount == nil {
		return nil
	}
	one.hasSome = true
	return one.sum.Add(*some.Amount)
}
