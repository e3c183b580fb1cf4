// Package statement tells what a statement in a binary log does to tables. The server
// has run it, so it is sound, and only the words that say so are read.
package statement

import (
	"iter"

	"github.com/tieout/tieout/internal/stream/source"
)

// Effect is what a statement does. Its names share the statement's bytes.
type Effect struct {
	Altered, Replaced, Truncated []source.Name
	// Rewritten has the columns of the altered table that may have other values in old rows, with "" for any.
	Rewritten []string
	// Dropped is a database that is gone, with its tables.
	Dropped string
	// Writes says that rows are written, and the log has only the statement. Targets has the
	// tables that it may write by name, and none if all its writes are those of routines.
	Writes  bool
	Targets []source.Name
	// Savepoint is set, or is gone back to.
	Savepoint, RollbackTo *string
}

type parser struct {
	scanner
	Effect
	database string
}

// Read takes a statement in UTF-8, and the database that was in use.
func Read(text, database string, mode Mode) Effect {
	p := parser{scanner: scanner{rest: text, mode: mode}, database: database}
	p.next()
	p.statement()
	return p.Effect
}

// Names gives every word and quoted name of a statement.
func Names(text string, mode Mode) iter.Seq[string] {
	return func(yield func(string) bool) {
		s := scanner{rest: text, mode: mode}
		for s.next(); s.kind != end; s.next() {
			if s.isName() && !yield(s.text) {
				return
			}
		}
	}
}

func (p *parser) statement() {
	for p.accept("SET") { // MariaDB's SET STATEMENT setting FOR statement
		if !p.accept("STATEMENT") || !p.seek("FOR") {
			return
		}
	}
	if p.accept("ANALYZE") && !p.approach("INSERT", "REPLACE", "UPDATE", "DELETE") || p.accept("WITH") && !p.approach("UPDATE", "DELETE", "SELECT") {
		return
	}
	switch verb := p.next(); {
	case verb.is("SAVEPOINT"):
		p.Savepoint = new(p.text)
	case verb.is("ROLLBACK") && p.seek("TO"):
		p.accept("SAVEPOINT")
		p.RollbackTo = new(p.text)
	case verb.is("TRUNCATE"):
		p.accept("TABLE")
		p.Truncated = append(p.Truncated, p.table())
	case verb.is("CREATE"):
		p.create()
	case verb.is("ALTER"):
		p.alter()
	case verb.is("DROP"):
		p.drop()
	case verb.is("RENAME") && p.accept("TABLE", "TABLES"):
		p.skip("IF", "EXISTS")
		for more := true; more; more = p.seek("TO", ",") {
			p.replace(p.table())
		}
	case verb.is("INSERT", "REPLACE"):
		p.skip("LOW_PRIORITY", "DELAYED", "HIGH_PRIORITY", "IGNORE", "INTO")
		p.Writes, p.Targets = true, []source.Name{p.table()}
	case verb.is("LOAD") && p.seek("TABLE"):
		p.Writes, p.Targets = true, []source.Name{p.table()}
	case verb.is("UPDATE"):
		p.targets("SET")
	case verb.is("DELETE"):
		p.targets("WHERE")
	case verb.is("SELECT", "DO", "CALL"):
		p.Writes = true
	}
}

// approach stops before the next of some keywords, and reports whether there is one ahead of any TABLE.
func (p *parser) approach(texts ...string) bool {
	for p.kind != end && !p.is("TABLE", "TABLES") && !p.is(texts...) {
		if p.next().is("(") {
			p.seek(")")
		}
	}
	return p.is(texts...)
}

func (p *parser) table() source.Name {
	if p.accept(".") {
		return source.Name{Space: p.database, Table: p.next().text}
	}
	first := p.next().text
	if p.accept(".") {
		return source.Name{Space: first, Table: p.next().text}
	}
	return source.Name{Space: p.database, Table: first}
}

// targets takes every name before a keyword for a table. Some are not, which errs on the safe side.
func (p *parser) targets(until string) {
	p.Writes = true
	for depth := 0; p.kind != end && (depth > 0 || !p.is(until)); {
		switch {
		case p.isName() && !p.is("LOW_PRIORITY", "IGNORE", "FROM", "USING", "AS", "JOIN", "ON"):
			p.Targets = append(p.Targets, p.table())
		case p.accept("("):
			depth++
		case p.next().is(")"):
			depth--
		}
	}
}
