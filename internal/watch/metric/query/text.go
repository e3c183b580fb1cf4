package query

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/tieout/tieout/internal/expr"
)

// tidy makes of SQL's text what the lexer of expressions reads, with every byte left at its offset.
func tidy(text string, line func(offset int) int64) (string, *expr.Error) {
	out := []byte(text)
	blank := func(from, to int) int {
		copy(out[from:], bytes.Repeat([]byte{' '}, to-from))
		return to
	}
	ended := -1
	for i := 0; i < len(text); {
		switch rest, c := text[i:], text[i]; {
		case strings.HasPrefix(rest, "--"), c == '#' && !strings.HasPrefix(rest, "#>"):
			i = blank(i, commentEnd(text, i, line))
		case strings.HasPrefix(rest, "/*"):
			length := strings.Index(rest[2:], "*/")
			if length < 0 {
				return "", &expr.Error{Offset: i, Problem: "the comment is never closed", Mend: "end it with */"}
			}
			i = blank(i, i+length+4)
		case c == ';':
			ended, i = i, blank(i, i+1)
		case c <= ' ':
			i++
		case ended >= 0:
			return "", &expr.Error{Offset: ended, Problem: "something follows the semicolon, and a metric is one statement", Mend: "remove the semicolon, or give each statement a name of its own"}
		case c == '\'', c == '"', c == '`':
			length := strings.IndexByte(rest[1:], c)
			if length < 0 {
				return string(out), nil // the lexer says so
			}
			if c == '`' {
				out[i], out[i+length+1] = '"', '"'
			}
			i += length + 2
		default:
			for _, s := range spellings {
				if c|0x20 != s.first {
					continue
				}
				if at := s.pattern.FindStringSubmatchIndex(rest); at != nil {
					blank(i+at[2], i+at[3])
					copy(out[i+at[2]:], s.with)
				}
			}
			i++
		}
	}
	return string(out), nil
}

// spellings are the databases' names for types. PostgreSQL's users cast to numeric or float to keep
// a fraction, which here is never lost.
var spellings = []struct {
	first   byte
	pattern *regexp.Regexp
	with    string
}{
	{':', regexp.MustCompile(`(?i)^(::\s*(?:numeric|decimal|float8?|double\s+precision)\b)(?:\s*[^\s(]|\s*$)`), ""},
	{'a', regexp.MustCompile(`(?i)^as\s+((?:un)?signed(?:\s+int(?:eger)?)?)\s*\)`), "int"},
	{'a', regexp.MustCompile(`(?i)^as\s+(char)\s*\)`), "text"},
}

// commentEnd goes by the file's lines, so that a comment swallows no clause that YAML has joined to it.
func commentEnd(text string, start int, line func(offset int) int64) int {
	on := line(start)
	for i := start + 1; i < len(text); i++ {
		if text[i] == '\n' || text[i-1] == ' ' && text[i] > ' ' && line(i) != on {
			return i
		}
	}
	return len(text)
}
