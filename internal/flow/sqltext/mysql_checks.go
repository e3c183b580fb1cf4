package sqltext

import (
	"regexp"
	"strconv"
)

// refuseError finds the place from the message, which quotes the rest of the text or gives its length.
func (m mysqlTree) refuseError(text, message string) {
	near := regexp.MustCompile(`(?s)^line \d+ column \d+ near "(.*)"[^"]*?(?:\(total length (\d+)\))?$`).FindStringSubmatch(message)
	if near == nil {
		m.refuse(0, "syntax error: "+message, "check it against the SQL of MySQL")
		return
	}
	rest, err := strconv.Atoi(near[2])
	if err != nil {
		rest = len(near[1])
	}
	switch at := m.tokenAt(len(text) - rest); {
	case rest == 0:
		m.refuseSyntax(len(m.tokens))
	case m.is(at, "into"), m.is(at-1, "into"):
		m.refuseStatement(m.find("into"))
	default:
		m.refuseSyntax(at)
	}
}

// checkOneWith is because MySQL 8 parses a definition again for each use. Under a second WITH it may then
// take a common table's name for a real table's, or the reverse.
func (m mysqlTree) checkOneWith() {
	seen := false
	for at := range m.tokens {
		if m.is(at, "with") && (at == 0 || m.is(at-1, "(") || m.tokens[at-1].kind == hint) {
			if seen {
				m.refuse(at, "servers disagree on what names mean in a query with more than one WITH", "make one list of them, at the start")
			}
			seen = true
		}
	}
}

// checkNoneLost counts the queries, since the parser can drop a clause in brackets when a like one stands outside them.
func (m mysqlTree) checkNoneLost() {
	written := 0
	for at := range m.tokens {
		if (m.is(at, "select") || m.is(at, "table") || m.is(at, "json_table", "(")) && !m.startsDottedName(at) && !m.endsDottedName(at) {
			written++
		}
	}
	if written > len(m.selects) {
		m.refuseUnknown(0, "the same clause both inside and outside the same brackets")
	}
}
