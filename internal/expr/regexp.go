package expr

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/tieout/tieout/internal/fault"
)

// search is what the regexp functions prepare from their constant arguments.
type search struct {
	*regexp.Regexp
	every       bool // the g flag
	group       int
	replacement []piece
}

// piece is some text, followed by a captured group unless group is negative.
type piece struct {
	text  string
	group int
}

// compileSearch compiles argument 1 of e, with the flags in argument flagsAt if there is one.
func (c *checker) compileSearch(e *Expr, flagsAt int, allowed string) *search {
	flags := ""
	if flagsAt < len(e.Args) {
		if flags = e.Args[flagsAt].Value.Text; strings.Trim(flags, allowed) != "" {
			c.reject(e.Args[flagsAt], fmt.Sprintf("%s does not know the flags %s", e.Name, fault.Quote(flags)),
				"its flags are "+strings.Join(strings.Split(allowed, ""), ", "))
			return nil
		}
	}
	pattern := e.Args[1].Value.Text
	re, err := regexp.Compile(pattern)
	if modes := strings.ReplaceAll(flags, "g", ""); err == nil && modes != "" {
		re, err = regexp.Compile("(?" + modes + ")" + pattern)
	}
	if err != nil {
		c.reject(e.Args[1], fmt.Sprintf("%s is not a regular expression: %s",
			fault.Quote(pattern), strings.TrimPrefix(err.Error(), "error parsing regexp: ")),
			"the syntax is RE2's, which has no look-ahead, look-behind or back-references")
		return nil
	}
	s := &search{Regexp: re, every: strings.Contains(flags, "g")}
	e.prepared = s
	return s
}

func (c *checker) needGroup(at *Expr, s *search, group int, mend string) {
	if group < 0 || group > s.NumSubexp() {
		c.reject(at, fmt.Sprintf("the pattern has no group %d", group), mend)
	}
}

func checkMatches(c *checker, e *Expr) { c.compileSearch(e, 2, "ims") }

func checkExtract(c *checker, e *Expr) {
	if s := c.compileSearch(e, 3, "ims"); s != nil && len(e.Args) > 2 {
		s.group = int(clamp(e.Args[2].Value.Number))
		c.needGroup(e.Args[2], s, s.group, "put brackets round the part that you want; group 0 is the whole match")
	}
}

func checkReplace(c *checker, e *Expr) {
	s := c.compileSearch(e, 3, "gims")
	if s == nil {
		return
	}
	var text []byte
	highest := 0
	for rest := e.Args[2].Value.Text; rest != ""; rest = rest[1:] {
		marked := len(rest) > 1 && (rest[0] == '\\' || rest[0] == '$')
		switch {
		case marked && digitCount(rest[1:2]) == 1:
			group := int(rest[1] - '0')
			s.replacement = append(s.replacement, piece{string(text), group})
			text, rest, highest = text[:0], rest[1:], max(highest, group)
		case marked && rest[1] == rest[0]:
			text, rest = append(text, rest[0]), rest[1:]
		default:
			text = append(text, rest[0])
		}
	}
	s.replacement = append(s.replacement, piece{string(text), -1})
	c.needGroup(e.Args[2], s, highest, `put brackets round that part of the pattern, or write $$ or \\ for the sign itself`)
}

func regexpMatches(c call) {
	s := c.e.prepared.(*search)
	for _, r := range c.rows {
		c.out.Ints[r] = int64(bit(s.MatchString(c.args[0].text(r))))
	}
}

func regexpExtract(c call) {
	s := c.e.prepared.(*search)
	for _, r := range c.rows {
		text := c.args[0].text(r)
		if at := s.FindStringSubmatchIndex(text); at != nil && at[2*s.group] >= 0 {
			c.out.Texts[r] = text[at[2*s.group]:at[2*s.group+1]]
		} else {
			c.out.SetNull(int(r))
		}
	}
}

func regexpReplace(c call) {
	s, most := c.e.prepared.(*search), 1
	if s.every {
		most = -1
	}
	for _, r := range c.rows {
		text := c.args[0].text(r)
		matches := s.FindAllStringSubmatchIndex(text, most)
		if matches == nil {
			c.out.Texts[r] = text
			continue
		}
		var fits bool
		if c.buf, fits = s.appendReplaced(c.buf[:0], text, matches); fits {
			c.out.Texts[r] = c.arena.Keep(c.buf)
		} else {
			c.tooLong(r, text)
		}
	}
}

func (s *search) appendReplaced(dst []byte, text string, matches [][]int) (_ []byte, fits bool) {
	limit, done := max(maxText, len(text)), 0
	for _, at := range matches {
		dst, done = append(dst, text[done:at[0]]...), at[1]
		for _, p := range s.replacement {
			if dst = append(dst, p.text...); p.group >= 0 && at[2*p.group] >= 0 {
				dst = append(dst, text[at[2*p.group]:at[2*p.group+1]]...)
			}
			if len(dst) > limit {
				return dst, false
			}
		}
	}
	dst = append(dst, text[done:]...)
	return dst, len(dst) <= limit
}
