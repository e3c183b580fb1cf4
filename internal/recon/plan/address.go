package plan

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/connect/database"
	"github.com/tieout/tieout/internal/connect/location"
	"github.com/tieout/tieout/internal/fault"
)

// readArrival reads the settings that say where files are, and when they count as there.
func (l *loader) readArrival(m *settings, r *location.Request) {
	r.Connection = cmp.Or(l.filled(m.get("connection"), "connection"), r.Connection)
	r.Marker = cmp.Or(l.filled(m.get("marker"), "marker"), r.Marker)
	r.Checksum = cmp.Or(l.filled(m.get("checksum"), "checksum"), r.Checksum)
	if parts := l.choice(m.get("parts"), "parts", "all", "any"); parts != "" {
		r.AnyParts = parts == "any"
	}
	if text := l.text(m.get("wait"), "wait"); text != "" {
		const longest = 24 * time.Hour
		var err error
		if r.Wait, err = time.ParseDuration(text); err != nil || r.Wait < 0 || r.Wait > longest {
			l.fail(l.place(m.get("wait")), "wait cannot be "+fault.Quote(text), "write a length of time of up to 24h, such as 90s, 30m or 2h")
		}
	}
}

// filled returns a text with its placeholders filled in.
func (l *loader) filled(n *node, key string) string {
	if l.text(n, key) == "" {
		return ""
	}
	text, _ := l.fillPath(n)
	return text
}

// refuseSecrets keeps credentials out of plans, which are shared and whose paths appear in results.
func (l *loader) refuseSecrets(n *node, filled string) bool {
	holds := location.HoldsSecret(n.text) || location.HasPassword(filled)
	if holds {
		l.fail(fault.Place{File: l.src.file}, fmt.Sprintf("the URL on line %d holds a password or a token, and a plan may not", l.place(n).Line),
			"put the server and its credentials in a named connection, and leave them out here")
	}
	return holds
}

// readPath reads one entry of from. Its Path is empty if it is wrong.
func (l *loader) readPath(n *node, r location.Request) Source {
	if l.text(n, "from") == "" {
		return Source{}
	}
	r.Path, r.Pattern = l.fillPath(n)
	switch problem, mend := location.Check(r.Path); {
	case l.refuseSecrets(n, r.Path):
	case database.IsURL(r.Path):
		l.fail(l.place(n), "a database needs a query", "add query: select … order by …, beside a from: that is not a list")
	case problem != "":
		l.fail(l.place(n), problem, mend)
	}
	return Source{Request: r, IsDated: strings.Contains(n.text, "{date}") || strings.Contains(n.text, "{date:")}
}

// databaseAt returns the address of a database, which a connection may make needless.
func (l *loader) databaseAt(m *settings, key, connection string) string {
	n := m.get(key)
	if connection == "" {
		l.need(m, key, "name the database: by its URL or its SQLite file here, or by a connection under connection:")
	}
	address := l.filled(n, key)
	if problem, mend := database.Check(address); address != "" && !l.refuseSecrets(n, address) && problem != "" {
		l.fail(l.place(n), problem, mend)
	}
	return address
}

func (l *loader) readQuery(m *settings, r location.Request) Source {
	n := m.get("query")
	r.Path = l.databaseAt(m, "from", r.Connection)
	text := l.text(n, "query")
	params, problem, mend := database.CheckQuery(text)
	if problem != "" && text != "" {
		l.fail(l.place(n), problem, mend)
	}
	if i := strings.Index(text, "{date"); i >= 0 {
		l.failIn(n, i, "{date} is filled in only in paths", "write :date, without quotes")
	}
	for _, name := range params {
		if _, _, mend := l.argument(name); mend != "" {
			l.failIn(n, strings.Index(text, ":"+name), ":"+name+" has no value", mend)
		} else if name == partitionName {
			l.setPartition()
		}
	}
	source := Source{Request: r, Query: text}
	if src := l.src; l.args.Partial {
		source.Within = func(offset int) fault.Place { return src.within(n, offset) }
	}
	return source
}

func (l *loader) writeBack(n *node) *database.Target {
	m := l.mapping(n, "write_back", "to", "connection", "table")
	if m == nil {
		return nil
	}
	t := &database.Target{Address: database.Address{Dir: cmp.Or(l.args.Home, filepath.Dir(l.path)), Connection: l.filled(m.get("connection"), "connection"), Place: l.place(n)}}
	t.From = l.databaseAt(m, "to", t.Connection)
	t.Table = l.filled(l.need(m, "table", "name the table, as in table: tieout_results"), "table")
	if t.Table != "" && !database.IsTableName(t.Table) && (!l.args.Partial || !strings.Contains(t.Table, "{")) {
		l.fail(l.place(m.get("table")), fault.Quote(t.Table)+" cannot be the table's name", "use letters, digits and underscores, with a dot after any schema")
	}
	if _, _, mend := l.argument(dateName); mend != "" {
		l.fail(t.Place, "write_back replaces the rows of a plan and a date, and this run has no date", mend)
	}
	return t
}
