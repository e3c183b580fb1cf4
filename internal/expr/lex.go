package expr

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"

	"github.com/tieout/tieout/internal/fault"
)

type tokenKind uint8

const (
	endToken    tokenKind = iota
	wordToken             // a name or a keyword: the grammar decides which
	quotedToken           // "a name"
	textToken             // 'text'
	numberToken
	paramToken
	symbolToken
	badToken
)

type token struct {
	kind       tokenKind
	text       string // without its quotes or colon
	start, end int
	err        *Error // why a badToken is bad
}

func (t token) isWord(word string) bool {
	return t.kind == wordToken && len(t.text) == len(word) && strings.EqualFold(t.text, word)
}

func (t token) isSymbol(s string) bool { return t.kind == symbolToken && t.text == s }

// Longer symbols come before their prefixes.
var symbols = []string{"<=", ">=", "<>", "!=", "||", "::", "=", "<", ">", "+", "-", "*", "/", "%", "(", ")", ",", "."}

// borrowed is what people bring from other languages, and what to write here.
// A comment is refused because YAML joins lines, and would let it swallow the rest.
var borrowed = []struct{ text, mend string }{
	{"==", "write = to compare"},
	{"&&", `write "and"`},
	{"<=>", `write "is not distinct from"`},
	{"=>", "write >="},
	{"=<", "write <="},
	{"--", "put comments after a # in the plan, and a space between two minus signs"},
	{"/*", "put comments after a # in the plan"},
}

// scan reads the token that follows prev.
func scan(src string, prev token) token {
	rest := strings.TrimLeftFunc(src[prev.end:], unicode.IsSpace)
	start := len(src) - len(rest)
	took := func(kind tokenKind, n int) token {
		return token{kind: kind, text: rest[:n], start: start, end: start + n}
	}
	first, size := utf8.DecodeRuneInString(rest)
	afterName := prev.end == start && (prev.kind == wordToken || prev.kind == quotedToken)
	switch {
	case rest == "":
		return took(endToken, 0)
	case first == '\'' || first == '"':
		return scanQuoted(src, start)
	case startsWord(first) || prev.isSymbol(".") && continuesWord(first):
		return took(wordToken, wordLength(rest))
	case digitCount(rest) > 0 || first == '.' && !afterName && digitCount(rest[1:]) > 0:
		n := digitCount(rest)
		if strings.HasPrefix(rest[n:], ".") {
			n += 1 + digitCount(rest[n+1:])
		}
		if extra := wordLength(rest[n:]); extra > 0 {
			return bad(start, fault.Quote(rest[:n+extra])+" is neither a number nor a name",
				`write a number out in digits, and put a name that starts with a digit in "double quotes"`)
		}
		return took(numberToken, n)
	case first == ':' && wordLength(rest[1:]) > 0:
		t := took(paramToken, 1+wordLength(rest[1:]))
		t.text = t.text[1:]
		return t
	}
	for _, b := range borrowed {
		if strings.HasPrefix(rest, b.text) {
			return bad(start, fmt.Sprintf("%q has no meaning in an expression", b.text), b.mend)
		}
	}
	for _, s := range symbols {
		if strings.HasPrefix(rest, s) {
			return took(symbolToken, len(s))
		}
	}
	return bad(start, fmt.Sprintf("%q has no meaning in an expression", rest[:size]), strayMend(first))
}

func scanQuoted(src string, start int) token {
	quote := src[start : start+1]
	end := start + 1
	for {
		n := strings.Index(src[end:], quote)
		if n < 0 {
			return bad(start, "the quote "+quote+" is never closed",
				"close it with a plain "+quote+", and write "+quote+quote+" for one inside it")
		}
		end += n + 1
		if !strings.HasPrefix(src[end:], quote) {
			break
		}
		end++
	}
	t := token{kind: textToken, text: strings.ReplaceAll(src[start+1:end-1], quote+quote, quote), start: start, end: end}
	if quote == `"` {
		if t.text == "" {
			return bad(start, "a name cannot be empty", "write empty text in single quotes: ''")
		}
		t.kind = quotedToken
	}
	return t
}

func bad(offset int, problem, mend string) token {
	return token{kind: badToken, start: offset, end: offset, err: &Error{offset, problem, mend}}
}

func strayMend(r rune) string {
	switch r {
	case '‘', '’', '“', '”', '„', '＇', '＂', '「', '」', '`', '´':
		return `use plain quotes: 'single' round text, "double" round a name`
	case '!':
		return `write "not", or <> for "differs from"`
	case '&':
		return `write "and", or || to join text`
	case '|':
		return `write "or", or || to join text`
	case '{':
		return "write a parameter as :name"
	case '≤':
		return "write <="
	case '≥':
		return "write >="
	case '≠':
		return "write <>"
	case '−', '–', '—':
		return "write a plain -"
	case ';':
		return "remove it"
	}
	if narrow := width.LookupRune(r).Narrow(); narrow > ' ' && narrow < unicode.MaxASCII {
		return fmt.Sprintf(`it is a full-width character: type %c instead, or if it is part of a name, put the name in "double quotes"`, narrow)
	}
	return `put text in 'single quotes', and a name that holds such a character in "double quotes"`
}

func startsWord(r rune) bool { return r == '_' || unicode.IsLetter(r) }

func continuesWord(r rune) bool { return startsWord(r) || unicode.IsDigit(r) || unicode.IsMark(r) }

func wordLength(s string) int { return len(s) - len(strings.TrimLeftFunc(s, continuesWord)) }

func digitCount(s string) int {
	n := 0
	for n < len(s) && s[n]-'0' <= 9 {
		n++
	}
	return n
}

// isReserved reports whether a word needs quotes to be a name. Every other
// keyword is told from a name by where it stands.
func isReserved(word string) bool {
	switch strings.ToLower(word) {
	case "and", "or", "not", "case", "when", "then", "else", "null", "true", "false":
		return true
	}
	return false
}
