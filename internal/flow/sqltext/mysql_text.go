package sqltext

import (
	"strconv"
	"strings"
)

// settleMySQL respells what a server's sql_mode could make it read otherwise than the parser does.
func (p *parsing) settleMySQL() {
	for at := range p.tokens {
		switch t := &p.tokens[at]; {
		case t.kind == literal:
			t.sent = plainString(t.text)
		case t.kind == hint && (strings.ContainsAny(t.text, "'\"`") || strings.Contains(lowerASCII(t.text), "set_var")):
			p.refuse(at, "this hint could change how the server reads the query", "leave out SET_VAR, and quotes")
		case t.text == "@":
			p.refuse(at, "a variable carries values from outside the query", "use a :parameter, or a window function")
		case t.text == "-" && p.is(at+1, "-"): // with a comment gone from after them, two could start one
			t.sent = "- "
		}
	}
}

// plainString has single quotes and no \', so that it ends at the same place under ANSI_QUOTES and NO_BACKSLASH_ESCAPES.
func plainString(written string) string {
	quote, inside := written[:1], written[1:len(written)-1]
	if quote == "'" && !strings.Contains(inside, `\'`) {
		return written
	}
	if quote == "'" {
		return "'" + strings.NewReplacer(`\\`, `\\`, `\'`, "''").Replace(inside) + "'"
	}
	return " '" + strings.NewReplacer(`\\`, `\\`, `\'`, "''", `\"`, `"`, `""`, `"`, "'", "''").Replace(inside) + "' "
}

// jsonTableName stands for all the columns of a JSON_TABLE.
const jsonTableName = "#json"

// spellMySQL returns the text for a parser that gives names no positions, and lacks a few of MySQL's forms.
// The first part of each dotted name is replaced by # and the number of its token.
func (p *parsing) spellMySQL() string {
	respelled := map[int]string{}
	for at, t := range p.tokens {
		switch _, done := respelled[at]; {
		case done:
		case t.kind == hint:
			respelled[at] = " "
		case p.is(at, "json_table", "(") && !p.is(at-1, "."):
			p.respellJSONTable(at, respelled)
		case p.is(at, "interval", "(") && !p.hasComma(at+1): // which would be taken for the function of that name
			respelled[at] = "INTERVAL +"
		case p.namesItsColumns(at): // which only a lateral one may, for the parser
			respelled[at] = " LATERAL ("
		case p.startsDottedName(at):
			respelled[at] = "`#" + strconv.Itoa(at) + "`"
		}
	}
	return p.spell(func(at int) string {
		if text, is := respelled[at]; is {
			return text
		}
		return p.asSent(at)
	})
}

// closing returns the bracket that closes one, or the end.
func (p *parsing) closing(at int) int {
	for depth := 0; at < len(p.tokens); at++ {
		if text := p.tokens[at].text; text == "(" {
			depth++
		} else if text == ")" {
			if depth--; depth == 0 {
				break
			}
		}
	}
	return at
}

func (p *parsing) hasComma(bracket int) bool {
	for at := bracket + 1; at < len(p.tokens) && !p.is(at, ")"); at++ {
		if p.is(at, ",") {
			return true
		} else if p.is(at, "(") {
			at = p.closing(at)
		}
	}
	return false
}

// afterBrackets are the keywords that may stand between two pairs of brackets.
const afterBrackets patterns = `in and or xor like regexp rlike between div mod union except intersect join straight_join on using where having from`

// namesItsColumns finds the start of (SELECT ...) AS t (a, b) in a FROM.
func (p *parsing) namesItsColumns(at int) bool {
	const before, first patterns = "from join straight_join , (", "select with values table ("
	if !p.is(at, "(") || at == 0 || at+1 == len(p.tokens) || !before.has(p.tokens[at-1].text) || !first.has(p.tokens[at+1].text) {
		return false
	}
	alias := p.closing(at) + 1
	if p.is(alias, "as") {
		alias++
	}
	return p.is(alias+1, "(") && p.nameOf(p.tokens[alias]) != "" && !afterBrackets.has(p.tokens[alias].text)
}

func (p *parsing) startsDottedName(at int) bool {
	t := p.tokens[at]
	if t.kind != word && t.kind != quoted || !p.is(at+1, ".") || p.is(at-1, ".") || at+2 == len(p.tokens) {
		return false
	}
	return p.tokens[at+2].kind != number || p.tokens[at+1].offset == t.end() // and not SELECT .5
}

func (p *parsing) endsDottedName(at int) bool {
	return at > 1 && p.is(at-1, ".") && p.tokens[at-2].kind != number
}

// respellJSONTable makes JSON_TABLE(value, 'path' COLUMNS (...)) a lateral subquery of its value.
// The server's grammar allows only names, types and literals in the rest.
func (p *parsing) respellJSONTable(at int, respelled map[int]string) {
	comma := nowhere
	for i, depth := at+2, 0; i < len(p.tokens); i++ {
		switch {
		case p.is(i, ")") && depth == 0:
			return
		case p.is(i, "("):
			depth++
		case p.is(i, ")"):
			depth--
		case comma != nowhere && (p.is(i, "select") || p.is(i, "table") || p.is(i, ",") && depth == 0):
			p.refuseSyntax(i)
		case comma == nowhere && depth == 0 && p.is(i, ",") && p.is(i+2, "columns", "(") && p.tokens[i+1].kind == literal:
			comma = i
			respelled[at], respelled[at+1], respelled[i] = "LATERAL", "(SELECT ", " AS `"+jsonTableName+"`"
		}
		if comma != nowhere && i > comma {
			respelled[i] = " "
		}
	}
}
