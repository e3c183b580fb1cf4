package cell

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// Layout is a strftime pattern, made ready to read dates.
type Layout struct {
	steps    []step
	mismatch *Problem
	isEpoch  bool
	places   int // as in epochPlaces
}

// step is a directive's letter, or else text that must be there.
type step struct {
	verb    byte
	literal string
}

const verbs = "YymdejbBhaAHIMSfpzZ"

var shorthands = map[byte]string{'F': "%Y-%m-%d", 'D': "%m/%d/%y", 'T': "%H:%M:%S", 'R': "%H:%M"}

// NewLayout checks that pattern names a whole date, and no part of it twice.
func NewLayout(pattern string) (*Layout, error) {
	l := &Layout{mismatch: &Problem{
		fmt.Sprintf("does not fit the format %q", pattern),
		"correct the cell, or change format: on this field",
	}}
	if l.places, l.isEpoch = epochPlaces[Trim(pattern)]; !l.isEpoch && !strings.Contains(pattern, "%") {
		l.places, l.isEpoch = epochPlaces[strings.ToLower(Trim(pattern))]
	}
	if l.isEpoch {
		return l, nil
	}
	if err := l.add(Trim(pattern)); err != nil {
		return nil, err
	}
	count := func(verbs string) (n int) {
		for _, s := range l.steps {
			if strings.IndexByte(verbs, s.verb) >= 0 {
				n++
			}
		}
		return n
	}
	for _, part := range []struct {
		name, verbs string
		needed      bool
	}{
		{"year", "Yy", true}, {"month", "mbBhj", true}, {"day", "dej", true},
		{"hour", "HI", false}, {"minute", "M", false}, {"second", "S", false},
	} {
		switch n := count(part.verbs); {
		case n == 0 && part.needed:
			return nil, fmt.Errorf("the format %q has no %s; write a pattern such as %q", pattern, part.name, "%d/%m/%Y")
		case n > 1:
			return nil, fmt.Errorf("the format %q gives the %s twice; note that %%m is the month and %%M the minute", pattern, part.name)
		}
	}
	if count("I") != count("p") {
		return nil, fmt.Errorf("the format %q needs %%I and %%p together; use %%H for a 24-hour clock", pattern)
	}
	return l, nil
}

func (l *Layout) add(pattern string) error {
	for pattern != "" {
		if pattern[0] != '%' {
			_, n := utf8.DecodeRuneInString(pattern)
			l.steps, pattern = append(l.steps, step{literal: pattern[:n]}), pattern[n:]
			continue
		}
		// Reading takes a number with or without its padding, and an offset with
		// or without its colon, so those flags change nothing.
		pattern = strings.TrimLeft(pattern[1:], "-:")
		if pattern == "" {
			return errors.New("the format ends in a lone %; write %% for a per cent sign")
		}
		verb := pattern[0]
		switch long, isShorthand := shorthands[verb]; {
		case isShorthand:
			if err := l.add(long); err != nil {
				return err
			}
		case verb == '%':
			l.steps = append(l.steps, step{literal: "%"})
		case strings.IndexByte(verbs, verb) >= 0:
			l.steps = append(l.steps, step{verb: verb})
		default:
			r, _ := utf8.DecodeRuneInString(pattern)
			return fmt.Errorf("%%%c is not a part of a date format; use %%%s", r, strings.Join(strings.Split(verbs+"FDTR", ""), " %"))
		}
		pattern = pattern[1:]
	}
	return nil
}

func (l *Layout) read(s string) (w written, ok bool) {
	if l.isEpoch {
		return readEpoch(s, l.places)
	}
	w.order, w.widths = YMD, [3]int{4, 2, 2}
	t := text(s)
	dayOfYear := -1
	for i, step := range l.steps {
		// Numbers that touch must be padded, or 2026111 would have two readings.
		padded := l.isNumber(i-1) || l.isNumber(i+1)
		number := func(into *int, width int) bool {
			var n int
			*into, n = t.digits(width)
			return n == width || n > 0 && !padded
		}
		switch step.verb {
		case 0:
			ok = step.literal == " " && (t.spaces() || i > 0 && l.steps[i-1].literal == " ") || t.take(step.literal)
		case 'Y':
			padded = true
			ok = number(&w.parts[0], 4)
		case 'y':
			padded, w.widths[0] = true, 2
			ok = number(&w.parts[0], 2)
		case 'm':
			ok = number(&w.parts[1], 2)
		case 'b', 'B', 'h':
			w.parts[1] = t.name(months)
			ok = w.parts[1] != 0
		case 'd', 'e':
			ok = number(&w.parts[2], 2)
		case 'j':
			ok = number(&dayOfYear, 3)
		case 'a', 'A':
			ok = t.name(weekdays) != 0
		case 'H', 'I':
			ok, w.timed = number(&w.clock.hour, 2), true
		case 'M':
			ok = number(&w.clock.minute, 2)
		case 'S':
			ok = number(&w.clock.second, 2)
		case 'f':
			ok = w.clock.readFraction(&t)
		case 'p':
			ok = w.clock.readHalf(&t)
		case 'z', 'Z':
			ok = w.clock.readZone(&t)
		}
		if !ok {
			return w, false
		}
	}
	if dayOfYear >= 0 {
		w.setDayOfYear(dayOfYear)
	}
	return w, t == ""
}

func (l *Layout) isNumber(i int) bool {
	return i >= 0 && i < len(l.steps) && strings.IndexByte("YymdejHIMSf", l.steps[i].verb) >= 0
}

// setDayOfYear finds the month and day. A day past the year's end is left as an
// impossible day of December.
func (w *written) setDayOfYear(n int) {
	w.parts[1], w.parts[2] = 1, 1
	newYear, _ := w.day(YMD)
	for w.parts[1] = 12; ; w.parts[1]-- {
		first, _ := w.day(YMD)
		if before := int(first - newYear); before < n || w.parts[1] == 1 {
			w.parts[2] = n - before
			return
		}
	}
}
