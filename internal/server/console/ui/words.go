package ui

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"strings"

	g "maragu.dev/gomponents"

	"github.com/tieout/tieout/internal/books/figures"
)

// T translates a format, which is written in English, and fills it in. A test sees that each has its Chinese.
func (v *View) T(format string, args ...any) string {
	if v.Chinese {
		format = cmp.Or(v.section.chinese[format], format)
	}
	if len(args) == 0 {
		return format
	}
	return fmt.Sprintf(format[:], args...) // sliced, so that vet does not take every call for a printf
}

// Say is T as a node.
func (v *View) Say(format string, args ...any) g.Node { return g.Text(v.T(format, args...)) }

// N words a count, which both formats take as %s. Only the second needs its Chinese.
func (v *View) N(count int64, one, many string) string {
	if count == 1 && !v.Chinese {
		many = one
	}
	return v.T(many, figures.Count(count))
}

// Word shows one of Tieout's own codes, so that written_off is "Written off". Its Chinese is listed under that.
func (v *View) Word(code string) string {
	if code == "" {
		return ""
	}
	return v.T(strings.ToUpper(code[:1]) + strings.ReplaceAll(code[1:], "_", " "))
}

// Translate reads the sections' words. Where one has none of its own it takes another's, so that they can share parts.
func Translate(sections []*Section) error {
	shared := map[string]string{}
	for _, s := range sections {
		text, err := fs.ReadFile(s.Files, "zh.json")
		if err == nil {
			err = json.Unmarshal(text, &s.chinese)
		}
		if err != nil {
			return fmt.Errorf("the words of %s: %w", s.Name, err)
		}
		for english, chinese := range s.chinese {
			shared[english] = cmp.Or(shared[english], chinese)
		}
	}
	for _, s := range sections {
		for english, chinese := range shared {
			s.chinese[english] = cmp.Or(s.chinese[english], chinese)
		}
	}
	return nil
}
