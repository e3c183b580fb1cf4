package expr

import (
	"fmt"
	"strings"

	"github.com/tieout/tieout/internal/fault"
)

// Parse reads src, which must be one whole expression.
func Parse(src string) (*Expr, *Error) {
	p := NewParser(src)
	e, err := p.Expr()
	if err == nil {
		err = p.End()
	}
	if err != nil {
		return nil, err
	}
	return e, nil
}

// Parser reads text in which expressions alternate with other words, such as
// a cleaning rule. A copy of a Parser goes on from the same place.
type Parser struct {
	src     string
	next    token
	last    int // where the token before next ended
	nesting int
	own     Extension
}

// NewParser returns a parser at the start of src.
func NewParser(src string) *Parser {
	p := &Parser{src: src}
	if len(src) > maxSource {
		p.next = bad(0, fmt.Sprintf("the expression is %d bytes long, and the limit is %d", len(src), maxSource),
			"split it into several rules")
	} else {
		p.advance()
	}
	return p
}

// Offset returns where the next token starts.
func (p *Parser) Offset() int { return p.next.start }

// Keyword consumes word, in any case, if it comes next.
func (p *Parser) Keyword(word string) bool { return p.advanceIf(p.next.isWord(word)) }

// Symbol consumes s, such as "=" or ",", if it comes next.
func (p *Parser) Symbol(s string) bool { return p.advanceIf(p.next.isSymbol(s)) }

// Name reads a plain or double-quoted name.
func (p *Parser) Name() (name string, offset int, err *Error) {
	t := p.next
	switch {
	case t.kind == wordToken && isReserved(t.text):
		return "", t.start, p.unexpected("a name", reservedMend(t.text))
	case t.kind == textToken:
		return "", t.start, p.unexpected("a name", `a name goes in "double quotes", not 'single' ones`)
	case t.kind != wordToken && t.kind != quotedToken:
		return "", t.start, p.unexpected("a name", "")
	}
	p.advance()
	return t.text, t.start, nil
}

// Expr reads an expression, and stops before whatever cannot continue it.
func (p *Parser) Expr() (*Expr, *Error) {
	e := p.expression()
	if p.next.kind == badToken {
		return nil, p.next.err
	}
	return e, nil
}

// End returns an error if anything is left to read.
func (p *Parser) End() *Error {
	mend := "an operator may be missing before it"
	switch {
	case p.next.kind == endToken:
		return nil
	case p.next.isSymbol(")"):
		mend = "it closes no bracket"
	case p.next.isSymbol(",") && p.last == p.next.start && p.last > 0 && digitCount(p.src[p.last-1:]) > 0 && digitCount(p.src[p.next.end:]) > 0:
		mend = "use a decimal point, as in 0.05, and no thousands marks"
	case p.next.isSymbol(","):
		mend = `write numbers without separators, and join conditions with "and"`
	case p.next.isWord("contains") || p.next.isWord("contains_word") || p.next.isWord("starts_with") || p.next.isWord("ends_with"):
		mend = "it is a function: write " + functions[strings.ToLower(p.next.text)].usage
	case p.next.kind == wordToken:
		mend += `, or a name with spaces may need "double quotes"`
	}
	return p.unexpected("the end", mend)
}

func (p *Parser) advance() {
	if p.next.kind != badToken {
		p.last, p.next = p.next.end, p.peek()
	}
}

func (p *Parser) advanceIf(found bool) bool {
	if found {
		p.advance()
	}
	return found
}

// peek returns the token after the next.
func (p *Parser) peek() token { return scan(p.src, p.next) }

func (p *Parser) unexpected(wanted, mend string) *Error {
	switch p.next.kind {
	case badToken:
		return p.next.err
	case endToken:
		return &Error{p.next.start, "expected " + wanted + ", but nothing follows", mend}
	}
	return &Error{p.next.start, "expected " + wanted + ", but found " + fault.Quote(p.src[p.next.start:p.next.end]), mend}
}

// fail stops the parse at its first error. No rule consumes a bad token, so
// the grammar then unwinds without a test at every step.
func (p *Parser) fail(err *Error) *Expr {
	if p.next.kind != badToken {
		p.next = bad(err.Offset, err.Problem, err.Mend)
	}
	return &Expr{}
}

func (p *Parser) needKeyword(word, mend string) {
	if !p.Keyword(word) {
		p.fail(p.unexpected(fmt.Sprintf("%q", word), mend))
	}
}

func (p *Parser) needSymbol(s, mend string) {
	if !p.Symbol(s) {
		p.fail(p.unexpected(fmt.Sprintf("%q", s), mend))
	}
}

func reservedMend(word string) string {
	return fmt.Sprintf("if %s is a field's name, put it in double quotes", word)
}
