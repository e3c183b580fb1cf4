package statement

import "github.com/tieout/tieout/internal/stream/source"

func (p *parser) replace(names ...source.Name) { p.Replaced = append(p.Replaced, names...) }

// index reads on to the table of CREATE INDEX or DROP INDEX, which may be its primary key.
func (p *parser) index() {
	if p.seek("ON") {
		p.Altered = append(p.Altered, p.table())
	}
}

func (p *parser) create() {
	replaces := p.accept("OR") && p.accept("REPLACE")
	switch {
	case p.accept("DATABASE", "SCHEMA") && replaces:
		p.Dropped = p.text
	case p.accept("UNIQUE", "INDEX"):
		p.index()
	case p.accept("TABLE"):
		p.skip("IF", "NOT", "EXISTS")
		name := p.table()
		p.Altered = append(p.Altered, name)
		// Where the rows of CREATE ... SELECT follow in the log, the server leaves the query out.
		for p.kind != end && !replaces {
			t := p.next()
			replaces = t.is("SELECT", "TABLE") || t.is("VALUES") && p.is("ROW", "(")
			if t.is("PARTITION") && p.is("BY") { // partitions have VALUES of their own
				for p.kind != end && !replaces {
					replaces = p.next().is("SELECT", "TABLE")
				}
			}
		}
		if replaces {
			p.replace(name)
		}
	}
}

func (p *parser) drop() {
	switch {
	case p.accept("DATABASE", "SCHEMA"):
		p.skip("IF", "EXISTS")
		p.Dropped = p.text
	case p.accept("INDEX"):
		p.index()
	case p.accept("TABLE", "TABLES"):
		p.skip("IF", "EXISTS")
		for more := true; more; more = p.accept(",") {
			p.replace(p.table())
		}
	}
}

func (p *parser) alter() {
	p.accept("ONLINE")
	lossy := p.accept("IGNORE") // it deletes the rows that a new index would refuse
	if p.accept("ONLINE"); !p.accept("TABLE") {
		return
	}
	p.skip("IF", "EXISTS")
	name := p.table()
	p.Altered = append(p.Altered, name)
	for p.kind != end {
		t := p.next()
		p.Rewritten = append(p.Rewritten, rewrites(t, p.scanner)...)
		switch {
		case t.is("("):
			p.seek(")")
		case t.is("."): // a name follows, even if it looks like a keyword
			p.next()
		case t.is("RENAME") && !p.is("COLUMN", "INDEX", "KEY"):
			p.accept("TO", "AS", "=")
			lossy = true
			p.replace(p.table())
		case t.is("TABLE"): // the other side of EXCHANGE PARTITION, CONVERT PARTITION or CONVERT TABLE
			lossy = true
			p.replace(p.table())
		case t.is("DROP", "TRUNCATE", "DISCARD", "IMPORT") && p.is("PARTITION", "TABLESPACE"),
			t.is("SYSTEM") && p.is("VERSIONING"),
			t.is("ENGINE") && (p.accept("=") && p.is("BLACKHOLE") || p.is("BLACKHOLE")):
			lossy = true
		}
	}
	if lossy {
		p.replace(name)
	}
}
