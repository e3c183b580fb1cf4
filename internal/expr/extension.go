package expr

// Extension reads a value that a larger language has and expressions lack, such as count(*).
// If none comes next, it consumes nothing and returns neither an expression nor an error.
type Extension func(*Parser) (*Expr, *Error)

// Extend offers each value to an extension before the language's own rules.
func (p *Parser) Extend(with Extension) { p.own = with }

// Consumed returns where the last token that was read ended.
func (p *Parser) Consumed() int { return p.last }

// Unexpected returns the error for finding the next token where something else is wanted.
func (p *Parser) Unexpected(wanted, mend string) *Error { return p.unexpected(wanted, mend) }

func (p *Parser) extended() *Expr {
	if p.own == nil {
		return nil
	}
	e, err := p.own(p)
	if err != nil {
		return p.fail(err)
	}
	return e
}
