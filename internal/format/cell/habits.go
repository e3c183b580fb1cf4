package cell

// Habits are what the values that a parser has read showed of how their column is
// written, where no setting said. Merged, they are the same however the values were shared out.
type Habits struct {
	point, comma bool
	serials      bool
	notIn        uint8 // a bit for each Order that would have given another day
	ordered      bool  // some date needed one
}

// Merge adds what another parser of the column has seen.
func (h *Habits) Merge(other Habits) {
	*h = Habits{h.point || other.point, h.comma || other.comma, h.serials || other.serials, h.notIn | other.notIn, h.ordered || other.ordered}
}

// Decimal returns the decimal mark, if it is a comma or had to be worked out.
func (h Habits) Decimal() string {
	switch {
	case h.comma:
		return ","
	case h.point:
		return "."
	}
	return ""
}

// DateOrder returns an order that fits all the dates, "mixed" if none does, and "" if none needed one.
func (h Habits) DateOrder() string {
	if !h.ordered {
		return ""
	}
	for order := DMY; order <= YMD; order++ {
		if h.notIn&(1<<order) == 0 {
			return order.String()
		}
	}
	return "mixed"
}

// Serials reports whether some dates were a spreadsheet's day numbers.
func (h Habits) Serials() bool { return h.serials }

func (h *Habits) noteDay(w *written, chosen int64) {
	h.ordered = true
	for order := DMY; order <= YMD; order++ {
		if h.notIn&(1<<order) != 0 {
			continue
		}
		if day, ok := w.day(order); !ok || day != chosen {
			h.notIn |= 1 << order
		}
	}
}
