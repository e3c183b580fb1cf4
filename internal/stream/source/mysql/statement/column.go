package statement

// keeping has the types to which a strict session converts a value exactly or not at all, or else in a way that the
// column's description shows. The others round fractions, pad or trim text, or spell labels anew.
var keeping = []string{
	"TINYINT", "SMALLINT", "MEDIUMINT", "INT", "INTEGER", "BIGINT", "BOOL", "BOOLEAN", "BIT", "YEAR", "DECIMAL", "NUMERIC", "DATE", "JSON",
	"VARCHAR", "TINYTEXT", "TEXT", "MEDIUMTEXT", "LONGTEXT", "VARBINARY", "TINYBLOB", "BLOB", "MEDIUMBLOB", "LONGBLOB",
}

// rewrites returns the columns to which the clause of ALTER TABLE that starts with a verb may give other values. It reads a copy of the scanner.
func rewrites(verb token, s scanner) (columns []string) {
	lax := s.mode&strict == 0
	switch {
	case verb.is("CONVERT") && s.is("TO") && lax:
		return []string{""}
	case verb.is("RENAME") && s.is("COLUMN") && s.seek("TO"):
		return []string{s.text}
	case !verb.is("ADD", "MODIFY", "CHANGE"), s.is("INDEX", "KEY", "UNIQUE", "PRIMARY", "FOREIGN", "CONSTRAINT", "CHECK", "FULLTEXT", "SPATIAL", "PARTITION"):
		return nil
	}
	s.skip("COLUMN", "IF", "NOT", "EXISTS")
	if s.accept("(") {
		for more := true; more; more = s.within(",").is(",") {
			columns = append(columns, s.text)
		}
		return columns
	}
	was := s.next().text
	name := was
	if verb.is("CHANGE") {
		name = s.next().text
	}
	exact := s.accept(keeping...) || s.accept("TIME", "DATETIME") && s.accept("(") && s.accept("6") && s.accept(")")
	// A name that is added may be that of a column which has been dropped.
	if verb.is("ADD") || name != was || lax || !exact || s.within("AS", "AUTO_INCREMENT", ",").is("AS", "AUTO_INCREMENT") {
		return []string{name}
	}
	return nil
}

// within is seek that ends with the parentheses that it starts in. It returns the last token that it passed.
func (s *scanner) within(texts ...string) token {
	for {
		t := s.next()
		if t.kind == end || t.is(")") || t.is(texts...) {
			return t
		}
		if t.is("(") {
			s.seek(")")
		}
	}
}
