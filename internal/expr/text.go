package expr

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
)

// advance returns the offset after n characters of s, or its length if it has fewer.
func advance(s string, n int) int {
	i := 0
	for n >= 8 && i+8 <= len(s) && isASCII8(s[i:]) {
		i, n = i+8, n-8
	}
	for ; n > 0 && i < len(s); n-- {
		if s[i] < utf8.RuneSelf {
			i++
		} else {
			_, size := utf8.DecodeRuneInString(s[i:])
			i += size
		}
	}
	return i
}

// isASCII8 tests eight bytes at once: the compiler makes this a single load.
func isASCII8(s string) bool {
	_ = s[7]
	word := uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
	return word&0x8080808080808080 == 0
}

// retreat returns the offset of the last n characters of s, and how many of them it lacks.
func retreat(s string, n int) (offset, lacking int) {
	i := len(s)
	for ; n > 0 && i > 0; n-- {
		_, size := utf8.DecodeLastRuneInString(s[:i])
		i -= size
	}
	return i, n
}

func substr(c call) {
	texts, mask, out := c.args[0].v.Texts, c.args[0].mask, c.out.Texts
	start, count, fixed := 0, 0, true
	for _, a := range c.args[1:] {
		fixed = fixed && a.isConstant()
	}
	for i, r := range c.rows {
		if i == 0 || !fixed {
			if start, count = c.args[1].count(r), toTheEnd; len(c.args) == 3 {
				count = c.args[2].count(r)
			}
		}
		s := texts[r&mask]
		from, before := 0, 0 // before counts the places that lie ahead of the text
		switch {
		case start > 1:
			from = advance(s, start-1)
		case start < 0:
			from, before = retreat(s, -start)
		case start == 0:
			before = 1
		}
		if s = s[from:]; count != toTheEnd && count-before < len(s) {
			s = s[:advance(s, count-before)]
		}
		out[r] = s
	}
}

// toTheEnd is beyond any count that clamp gives.
const toTheEnd = 1 << 30

func left(c call) {
	for _, r := range c.rows {
		s, n := c.args[0].text(r), c.args[1].count(r)
		end := advance(s, n)
		if n < 0 {
			end, _ = retreat(s, -n)
		}
		c.out.Texts[r] = s[:end]
	}
}

func right(c call) {
	for _, r := range c.rows {
		s, n := c.args[0].text(r), c.args[1].count(r)
		start, _ := retreat(s, n)
		if n < 0 {
			start = advance(s, -n)
		}
		c.out.Texts[r] = s[start:]
	}
}

func trimmer(spaces func(string) string, characters func(s, set string) string) func(call) {
	return func(c call) {
		for _, r := range c.rows {
			if s := c.args[0].text(r); len(c.args) == 1 {
				c.out.Texts[r] = spaces(s)
			} else {
				c.out.Texts[r] = characters(s, c.args[1].text(r))
			}
		}
	}
}

func trimLeftSpace(s string) string { return strings.TrimLeftFunc(s, unicode.IsSpace) }

func trimRightSpace(s string) string { return strings.TrimRightFunc(s, unicode.IsSpace) }

// recaser makes upper or lower. The ASCII letters that it changes begin at first.
func recaser(first byte, change func(rune) rune) func(call) {
	return func(c call) {
		texts, mask, out := c.args[0].v.Texts, c.args[0].mask, c.out.Texts
		for _, r := range c.rows {
			s := texts[r&mask]
			letters, all := 0, byte(0)
			for i := range len(s) {
				letters |= bit(s[i]-first < 26)
				all |= s[i]
			}
			switch {
			case all >= utf8.RuneSelf:
				s = c.mapRunes(s, change)
			case letters != 0:
				b := c.arena.Alloc(len(s))
				for i := range b {
					b[i] = s[i] ^ byte(bit(s[i]-first < 26))*('a'-'A')
				}
				s = column.String(b)
			}
			out[r] = s
		}
	}
}

func (ev *Evaluator) mapRunes(s string, change func(rune) rune) string {
	buf, done := ev.buf[:0], 0
	for i, r := range s {
		if changed := change(r); changed != r {
			buf, done = utf8.AppendRune(append(buf, s[done:i]...), changed), i+utf8.RuneLen(r)
		}
	}
	if done == 0 {
		return s
	}
	ev.buf = append(buf, s[done:]...)
	return ev.arena.Keep(ev.buf)
}

func length(c call) {
	for _, r := range c.rows {
		c.out.Ints[r] = int64(utf8.RuneCountInString(c.args[0].text(r)))
	}
}

func strpos(c call) {
	for _, r := range c.rows {
		c.out.Ints[r] = 0
		if before, _, found := strings.Cut(c.args[0].text(r), c.args[1].text(r)); found {
			c.out.Ints[r] = int64(utf8.RuneCountInString(before) + 1)
		}
	}
}

func textTest(test func(s, part string) bool) func(call) {
	return func(c call) {
		for _, r := range c.rows {
			c.out.Ints[r] = int64(bit(test(c.args[0].text(r), c.args[1].text(r))))
		}
	}
}

func replace(c call) {
	for _, r := range c.rows {
		s, old, with := c.args[0].text(r), c.args[1].text(r), c.args[2].text(r)
		if n := strings.Count(s, old); old != "" && n > 0 {
			size := int64(len(s)) + int64(n)*int64(len(with)-len(old))
			if size > int64(max(maxText, len(s))) {
				c.tooLong(r, s)
				continue
			}
			b := c.arena.Alloc(int(size))[:0]
			for range n {
				before, after, _ := strings.Cut(s, old)
				b, s = append(append(b, before...), with...), after
			}
			s = column.String(append(b, s...))
		}
		c.out.Texts[r] = s
	}
}

func padder(onLeft bool) func(call) {
	return func(c call) {
		for _, r := range c.rows {
			s, width, fill := c.args[0].text(r), c.args[1].count(r), " "
			if len(c.args) == 3 {
				fill = c.args[2].text(r)
			}
			missing := width - utf8.RuneCountInString(s)
			switch {
			case missing <= 0 || fill == "":
				c.out.Texts[r] = s[:advance(s, width)]
			case width > maxPadding:
				c.fail(c.out, r, fmt.Sprintf("cannot pad %s to %s characters", fault.Quote(s), c.args[1].shown(r)),
					fmt.Sprintf("the limit is %d", maxPadding))
			case onLeft:
				c.buf = append(appendFill(c.buf[:0], fill, missing), s...)
				c.out.Texts[r] = c.arena.Keep(c.buf)
			default:
				c.buf = appendFill(append(c.buf[:0], s...), fill, missing)
				c.out.Texts[r] = c.arena.Keep(c.buf)
			}
		}
	}
}

// appendFill adds n characters of fill, repeating it as needed.
func appendFill(dst []byte, fill string, n int) []byte {
	for each := utf8.RuneCountInString(fill); n > each; n -= each {
		dst = append(dst, fill...)
	}
	return append(dst, fill[:advance(fill, n)]...)
}

func splitPart(c call) {
	for _, r := range c.rows {
		s, separator, n := c.args[0].text(r), c.args[1].text(r), c.args[2].count(r)
		if separator == "" {
			c.out.Texts[r] = s[:len(s)*bit(n == 1 || n == -1)]
			continue
		}
		if n < 0 {
			n += strings.Count(s, separator) + 2
		}
		found := n > 0
		for ; found && n > 1; n-- {
			_, s, found = strings.Cut(s, separator)
		}
		if s, _, _ = strings.Cut(s, separator); !found {
			s = ""
		}
		c.out.Texts[r] = s
	}
}

func reverse(c call) {
	for _, r := range c.rows {
		s := c.args[0].text(r)
		b := c.arena.Alloc(len(s))
		for s != "" {
			_, size := utf8.DecodeRuneInString(s)
			copy(b[len(s)-size:], s[:size])
			s = s[size:]
		}
		c.out.Texts[r] = column.String(b)
	}
}

func halfwidth(c call) {
	for _, r := range c.rows {
		c.out.Texts[r] = width.Fold.String(c.args[0].text(r))
	}
}

// concatenate joins the arguments. It passes over nulls, for concat; the
// operator never brings it any.
func concatenate(c call) {
	for i, a := range c.args {
		if a = c.spelled(a, c.rows); c.e.Op == Call && a.hasNulls() {
			blanked := c.vector(textType)
			for _, r := range c.rows {
				blanked.Texts[r] = a.value(r).Text
			}
			a = varying(blanked)
		}
		c.args[i] = a
	}
	for _, r := range c.rows {
		size := 0
		for i := range c.args {
			size += len(c.args[i].text(r))
		}
		if size > maxText {
			c.tooLong(r, c.args[0].text(r))
			continue
		}
		b, n := c.arena.Alloc(size), 0
		for i := range c.args {
			if s := c.args[i].text(r); len(s) == 1 { // a separator, most often, and not worth a call
				b[n] = s[0]
				n++
			} else {
				n += copy(b[n:], s)
			}
		}
		c.out.Texts[r] = column.String(b)
	}
}

func concat(ev *Evaluator, e *Expr, rows []int32) operand {
	args := ev.evalAll(e.Args, rows)
	out := ev.vector(textType)
	concatenate(call{ev, e, args, rows, out})
	return varying(out)
}

func (c *call) tooLong(r int32, source string) {
	c.fail(c.out, r, fmt.Sprintf("the text made from %s would be longer than %d bytes", fault.Quote(source), maxText),
		"shorten it first, with left or substr")
}
