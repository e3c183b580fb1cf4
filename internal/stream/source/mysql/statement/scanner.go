package statement

import "strings"

// Mode is the bits of sql_mode.
type Mode uint64

const (
	ansiQuotes         Mode = 1 << 2
	brackets           Mode = 1 << 10 // MariaDB's MSSQL
	noBackslashEscapes Mode = 1 << 20
	strict             Mode = 3 << 21 // STRICT_TRANS_TABLES or STRICT_ALL_TABLES
)

type kind uint8

const (
	end    kind = iota
	word        // a keyword, or a name without quotes
	quoted      // a name
	other       // a string or a sign
)

type token struct {
	kind kind
	text string
}

func (t token) isName() bool { return t.kind == word || t.kind == quoted }

// is reports whether the token is one of some keywords or signs.
func (t token) is(texts ...string) bool {
	for _, text := range texts {
		if t.kind != quoted && strings.EqualFold(t.text, text) {
			return true
		}
	}
	return false
}

// scanner has one token in view. Copy it to look further.
type scanner struct {
	token
	rest string
	mode Mode
}

func isWordByte(b byte) bool {
	return b >= 0x80 || b == '_' || b == '$' || b-'0' < 10 || b|0x20-'a' < 26
}

// next moves on, and returns the token that was in view.
func (s *scanner) next() token {
	passed := s.token
	if s.skipSpace(); s.rest == "" {
		s.token = token{}
		return passed
	}
	n := 1
	switch first := s.rest[0]; {
	case first == '`', first == '"' && s.mode&ansiQuotes != 0:
		s.token = token{quoted, s.enclosed(first, false)}
	case first == '[' && s.mode&brackets != 0:
		s.token = token{quoted, s.enclosed(']', false)}
	case first == '\'', first == '"':
		s.enclosed(first, s.mode&noBackslashEscapes == 0)
		s.token = token{other, "'"}
	case isWordByte(first):
		for n < len(s.rest) && isWordByte(s.rest[n]) {
			n++
		}
		s.token, s.rest = token{word, s.rest[:n]}, s.rest[n:]
	default:
		s.token, s.rest = token{other, s.rest[:1]}, s.rest[1:]
	}
	return passed
}

func (s *scanner) enclosed(closer byte, escapes bool) string {
	text := s.rest[1:]
	for i := 0; i < len(text); i++ {
		switch {
		case escapes && text[i] == '\\', text[i] == closer && i+1 < len(text) && text[i+1] == closer:
			i++
		case text[i] == closer:
			s.rest = text[i+1:]
			return strings.ReplaceAll(text[:i], string([]byte{closer, closer}), string(closer))
		}
	}
	s.rest = ""
	return text
}

// skipSpace passes comments too, but not what is in those that the server runs.
// The server spoils the mark of one that it did not run before it logs it.
func (s *scanner) skipSpace() {
	for {
		s.rest = strings.TrimLeft(s.rest, " \t\r\n\f\v")
		switch has := func(prefix string) bool { return strings.HasPrefix(s.rest, prefix) }; {
		case has("/*!"), has("/*M!"):
			s.rest = strings.TrimLeft(s.rest[strings.IndexByte(s.rest, '!')+1:], "0123456789")
		case has("*/"):
			s.rest = s.rest[2:]
		case has("/*"):
			_, s.rest, _ = strings.Cut(s.rest[2:], "*/")
		case has("#"), has("--") && (len(s.rest) == 2 || s.rest[2] <= ' '):
			_, s.rest, _ = strings.Cut(s.rest, "\n")
		default:
			return
		}
	}
}

// accept passes the token in view if it is one of some keywords or signs.
func (s *scanner) accept(texts ...string) bool {
	found := s.is(texts...)
	if found {
		s.next()
	}
	return found
}

// skip passes any run of some keywords.
func (s *scanner) skip(texts ...string) {
	for s.is(texts...) {
		s.next()
	}
}

// seek passes the next of some keywords that is outside parentheses, and reports whether there was one.
func (s *scanner) seek(texts ...string) bool {
	for depth := 0; s.kind != end; {
		switch t := s.next(); {
		case depth == 0 && t.is(texts...):
			return true
		case t.is("("):
			depth++
		case t.is(")"):
			depth--
		}
	}
	return false
}
