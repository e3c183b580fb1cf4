package mysql

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/source"
	"github.com/tieout/tieout/internal/stream/source/mysql/image"
	"github.com/tieout/tieout/internal/stream/source/mysql/statement"
)

// query reads a statement. No error quotes one, since it may hold a password.
func (f *follower) query(h header, body []byte) (err error) {
	const threadAndTime, loadedFile = 8, 13
	c := image.Cursor{Rest: body}
	c.Take(threadAndTime)
	databaseBytes, _, settingsBytes := c.Int(1), c.Take(2), c.Int(2)
	if h.kind == replication.EXECUTE_LOAD_QUERY_EVENT {
		c.Take(loadedFile)
	}
	settings, database, _ := c.Take(settingsBytes), c.Take(databaseBytes), c.Take(1)
	if c.Short {
		err = image.ErrDamaged
	} else if !f.txn.open {
		err = errOutside
	} else if h.kind == replication.MARIADB_QUERY_COMPRESSED_EVENT {
		c.Rest, err = f.inflater.Inflate(c.Rest)
	}
	if err != nil {
		return f.undecodable(err)
	}
	if f.control(column.String(c.Rest)) {
		return nil
	}
	if f.txn.lone {
		f.txn.ending = committed
	}
	if f.txn.skipped() {
		return nil
	}
	mode, collation := readSettings(settings)
	readings, err := f.readings(c.Rest, collation)
	for _, text := range readings {
		if err == nil {
			err = f.apply(h, text, string(database), mode)
		}
	}
	return err
}

// control deals with the statements that begin and end transactions, which the server spells itself.
func (f *follower) control(text string) bool {
	t := &f.txn
	switch text {
	case "BEGIN":
		t.lone = false
	case "COMMIT":
		t.ending = committed
	case "ROLLBACK":
		t.ending = rolledBack
	default:
		rest, isXA := strings.CutPrefix(text, "XA ")
		if !isXA {
			return false
		}
		verb, xid, _ := strings.Cut(rest, " ")
		switch t.xid = strings.Clone(xid); verb {
		case "START":
			t.lone, t.xa = false, true
		case "COMMIT":
			t.ending = xaCommitted
		case "ROLLBACK":
			t.ending = xaRolledBack
		}
	}
	return true
}

// readSettings finds two of the session's. Each is a code and a value whose length goes by the code, and these come early.
func readSettings(settings []byte) (mode statement.Mode, collation int) {
	const flags, sqlMode, increments, charsets, catalog = 0, 1, 3, 4, 6
	for c := (image.Cursor{Rest: settings}); len(c.Rest) > 0; {
		switch c.Int(1) {
		case flags, increments:
			c.Take(4)
		case sqlMode:
			mode = statement.Mode(c.Uint(8))
		case catalog:
			c.Take(c.Int(1))
		case charsets:
			return mode, c.Int(2)
		default:
			return mode, 0
		}
	}
	return mode, 0
}

// readings returns a statement in UTF-8. It is in its client's character set, unless the server wrote it, so there may be two.
func (f *follower) readings(raw []byte, collation int) ([]string, error) {
	name := f.facts.collations[collation]
	if name == "" || !slices.ContainsFunc(raw, func(b byte) bool { return b >= utf8.RuneSelf }) {
		return []string{string(raw)}, nil
	}
	set, err := f.server.charset(f.ctx, f.facts, name)
	if err != nil {
		return nil, err
	}
	readings := []string{string(set.Decode(nil, raw))}
	if utf8.Valid(raw) && readings[0] != string(raw) {
		readings = append(readings, string(raw))
	}
	return readings, nil
}

func (f *follower) apply(h header, text, database string, mode statement.Mode) error {
	e, t := statement.Read(text, database, mode), &f.txn
	switch {
	case e.Savepoint != nil:
		if t.savepoints == nil {
			t.savepoints = map[string]int64{}
		}
		t.savepoints[strings.ToLower(*e.Savepoint)] = f.spool.size()
		return nil
	case e.RollbackTo != nil:
		// The server leaves the undone rows in the log if the transaction also wrote to a table without transactions.
		size, ok := t.savepoints[strings.ToLower(*e.RollbackTo)]
		if !ok || size > f.spool.size() {
			return f.undecodable(fmt.Errorf("the savepoint %s is not in the log", fault.Quote(*e.RollbackTo)))
		}
		f.spool.cut(size)
		return nil
	case e.Writes:
		return f.judgeWrite(e.Targets, text, mode)
	}
	if f.indirect = nil; h.flags&replication.LOG_EVENT_THREAD_SPECIFIC_F != 0 {
		// It may mean a temporary table that hides ours, so whether ours is empty is not known.
		e.Replaced, e.Truncated = append(e.Replaced, e.Truncated...), nil
	}
	if e.Dropped != "" {
		// Its tables may have been made again since, and not yet listed.
		if _, err := f.tables(f.ctx, f.server); err != nil {
			return err
		}
		t.altered = true
		for key := range f.catalogue.known.Range {
			if name := key.(source.Name); name.Space == f.fold(e.Dropped) {
				e.Replaced = append(e.Replaced, name)
			}
		}
		slices.SortFunc(e.Replaced, func(a, b source.Name) int { return strings.Compare(a.Table, b.Table) })
	}
	t.truncated, t.replaced = f.addWanted(t.truncated, e.Truncated), f.addWanted(t.replaced, e.Replaced)
	if wanted := f.addWanted(nil, e.Altered); len(wanted) > 0 {
		for _, column := range e.Rewritten {
			t.rewritten = append(t.rewritten, rewrite{wanted[0], column})
		}
	}
	if t.altered = t.altered || len(t.replaced) > 0 || len(f.addWanted(nil, e.Altered)) > 0; t.altered {
		f.catalogue.definitions.Add(1)
	}
	return nil
}

// fold spells a name as the server keeps it.
func (f *follower) fold(name string) string {
	if f.facts.lowerNames {
		return strings.ToLower(name)
	}
	return name
}

func (f *follower) addWanted(list, names []source.Name) []source.Name {
	for _, n := range names {
		if n = (source.Name{Space: f.fold(n.Space), Table: f.fold(n.Table)}); f.wanted(n) && !slices.Contains(list, n) {
			list = append(list, n)
		}
	}
	return list
}
