// Package fault describes what is wrong with a user's plan or data: where it
// is, what was found there, and how to mend it.
package fault

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Place is a position in a plan or an input. Line and Column count from 1,
// and 0 means unknown. In a table, Column counts cells rather than characters.
type Place struct {
	File   string `json:"file,omitempty"`
	Line   int64  `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
}

func (p Place) String() string {
	switch {
	case p.Line == 0:
		return p.File
	case p.Column == 0:
		return fmt.Sprintf("%s:%d", p.File, p.Line)
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// Error is a fault that the user can mend. Its parts stay apart so that a
// program can point at the place.
type Error struct {
	Place
	Problem string `json:"problem"`
	Mend    string `json:"mend,omitempty"`
	Cause   error  `json:"-"`
}

func (e *Error) Error() string {
	text := e.Problem
	if e.File != "" {
		text = e.String() + ": " + text
	}
	if e.Mend != "" {
		text += "; " + e.Mend
	}
	return text
}

func (e *Error) Unwrap() error { return e.Cause }

// List is several faults reported at once, one to a line.
type List []*Error

func (l List) Error() string {
	lines := make([]string, len(l))
	for i, e := range l {
		lines[i] = e.Error()
	}
	return strings.Join(lines, "\n")
}

// Err returns nil for no faults, and a lone one as it is.
func (l List) Err() error {
	switch len(l) {
	case 0:
		return nil
	case 1:
		return l[0]
	}
	return l
}

func (l List) Unwrap() []error {
	errs := make([]error, len(l))
	for i, e := range l {
		errs[i] = e
	}
	return errs
}

// In returns the faults that an error holds, whether a List or a single one.
func In(err error) List {
	if list, ok := errors.AsType[List](err); ok {
		return list
	}
	if one, ok := errors.AsType[*Error](err); ok {
		return List{one}
	}
	return nil
}

// Quote shows a user's value in a message: quoted, with control characters
// escaped, and shortened if long.
func Quote(value string) string { return strconv.Quote(Shorten(value, 120)) }

// Shorten cuts text that is longer than most bytes, between characters, and marks the cut.
func Shorten(text string, most int) string {
	if len(text) <= most {
		return text
	}
	cut := most
	for cut > most-utf8.UTFMax && !utf8.RuneStart(text[cut]) {
		cut--
	}
	return text[:cut] + "…"
}
