package cell

// written is a date and time taken apart, but not yet understood.
type written struct {
	parts     [3]int // from left to right
	widths    [3]int // their digits; 0 for a month's name
	order     Order  // what the spelling implies
	unordered bool   // it implies nothing, as in 01/02/2026
	clock     clock
	timed     bool // it has a time of day
}

// readMoment reads a date in any usual spelling, and the time after it if there is one.
func readMoment(s string) (w written, ok bool) {
	t := text(narrow(s))
	if t.name(weekdays) != 0 {
		t.take(",")
		t.spaces()
	}
	if !w.readDate(&t) {
		return w, false
	}
	if t == "" {
		return w, true
	}
	if !t.take("T") {
		t.take(",")
		t.spaces()
		t.take("at ")
	}
	w.timed = true
	ok = w.clock.read(&t) && t == ""
	return w, ok
}

func (w *written) readDate(t *text) bool {
	if month := t.name(months); month != 0 { // Jan 31, 2026
		w.order, w.parts[0] = MDY, month
		t.gap()
		if !w.readPart(t, 1) {
			return false
		}
		t.ordinal()
		return t.gap() && w.readYear(t)
	}
	switch leading(string(*t), isDigit) {
	case 8, 14: // 20260131, which a time may follow at once
		w.order, w.widths = YMD, [3]int{4, 2, 2}
		for i, width := range w.widths {
			w.parts[i], _ = t.digits(width)
		}
		return true
	}
	if !w.readPart(t, 0) || *t == "" {
		return false
	}
	if w.order = DMY; w.widths[0] == 4 {
		w.order = YMD
	}
	if mark := (*t)[0]; mark == '-' || mark == '/' || mark == '.' {
		if rest := *t; w.readMarked(&rest, mark) {
			*t, w.unordered = rest, w.widths[0] != 4
			return true
		}
	}
	if t.take("年") { // 2026年1月31日
		w.order = YMD
		return w.widths[0] == 4 && w.readSpaced(t, 1, "月") && w.readSpaced(t, 2, "日")
	}
	t.ordinal() // 31 Jan 2026, 31-Jan-26, 2026-Jan-31
	t.gap()
	w.parts[1], w.widths[1] = t.name(months), 0
	t.gap()
	return w.parts[1] != 0 && w.readYear(t)
}

// readMarked reads the second and third parts of 31/01/2026 or 31. 1. 2026.
func (w *written) readMarked(t *text, mark byte) bool {
	for i := 1; i < 3; i++ {
		if *t == "" || (*t)[0] != mark {
			return false
		}
		if *t = (*t)[1:]; mark == '.' {
			t.spaces()
		}
		if !w.readPart(t, i) {
			return false
		}
	}
	return true
}

func (w *written) readSpaced(t *text, i int, unit string) bool {
	t.spaces()
	return w.readPart(t, i) && t.take(unit)
}

// readYear reads the last part, unless that is the hour of a date without a year.
func (w *written) readYear(t *text) bool { return w.readPart(t, 2) && !t.take(":") }

func (w *written) readPart(t *text, i int) bool {
	w.parts[i], w.widths[i] = t.digits(5)
	return w.widths[i] == 1 || w.widths[i] == 2 || w.widths[i] == 4
}

// gap reads the punctuation beside a month's name.
func (t *text) gap() bool {
	marked := t.takeAny("-", "/", ".,", ".", ",") >= 0
	return t.spaces() || marked
}

func (t *text) ordinal() { t.takeAny("st", "nd", "rd", "th") }
