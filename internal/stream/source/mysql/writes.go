package mysql

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/source"
	"github.com/tieout/tieout/internal/stream/source/mysql/statement"
)

// indirect is what lets a statement write to a table that it does not name.
type indirect struct {
	// names has the views, the stored functions and the tables with triggers, in lower case.
	names map[string]bool
	// complete says that our grants show all of them.
	complete bool
}

// judgeWrite stops the source for a write that is logged as a statement, unless it cannot have touched a wanted table.
func (f *follower) judgeWrite(targets []source.Name, text string, mode statement.Mode) error {
	const mend = "set binlog_format to ROW, in every session"
	stop := func(what, mend string) error {
		return f.stop(fmt.Sprintf("a write %s is logged as a statement, without its rows, and %s", f.place(), what), mend)
	}
	if wanted := f.addWanted(nil, targets); len(wanted) > 0 {
		return stop(fmt.Sprintf("it names %v", wanted[0]), mend)
	}
	switch {
	case len(targets) == 0:
		return stop("it calls a routine", mend)
	case slices.ContainsFunc(targets, f.isMarkers):
		return stop("it is a heartbeat", mend)
	case !slices.ContainsFunc(targets, func(n source.Name) bool { return n.Space != "mysql" }):
		return nil // hosted servers keep their own heartbeats there, where there can be no triggers
	}
	if err := f.findIndirect(); err != nil {
		return err
	}
	for name := range statement.Names(text, mode) {
		if f.indirect.names[strings.ToLower(name)] {
			return stop(fmt.Sprintf("it may reach a captured table through %s, which is a view, a function or a table with triggers", fault.Quote(name)), mend)
		}
	}
	if !f.indirect.complete {
		return stop("a trigger may have carried it to a captured table", mend+"; with SELECT and TRIGGER on *.*, capture can tell and go on")
	}
	return nil
}

func (f *follower) findIndirect() error {
	if f.indirect != nil {
		return nil
	}
	g, err := f.server.grants(f.ctx)
	if err != nil {
		return err
	}
	rows, err := ask(f.ctx, f.server.pool, "SELECT TABLE_SCHEMA, TABLE_NAME FROM information_schema.VIEWS "+
		"UNION ALL SELECT EVENT_OBJECT_SCHEMA, EVENT_OBJECT_TABLE FROM information_schema.TRIGGERS "+
		"UNION ALL SELECT ROUTINE_SCHEMA, ROUTINE_NAME FROM information_schema.ROUTINES WHERE ROUTINE_TYPE <> 'PROCEDURE'")
	if err != nil {
		return err
	}
	f.indirect = &indirect{names: map[string]bool{}, complete: g.allow(everything, "SELECT") && g.allow(everything, "TRIGGER")}
	for _, row := range rows {
		if !slices.Contains(systemDatabases, row[0]) {
			f.indirect.names[strings.ToLower(row[1])] = true
		}
	}
	return nil
}
