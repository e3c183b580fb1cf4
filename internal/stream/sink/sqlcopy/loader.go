package sqlcopy

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/connect/duck"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/sink"
	"github.com/tieout/tieout/internal/stream/spec"
)

// loadsTable is the ledger of loaders. Its safe_point is for readers.
const loadsTable = "tieout_loads"

// Warehouse is where a Loader writes. Its names and its watch's hold no quotes.
type Warehouse struct {
	Watch, Name string
	// Address is a server's. File is a DuckDB file's path in its place, and Memory the limit for that.
	spec.Address
	File   string
	Memory int64
	// Into names a table's place, with {table} in it.
	Into   string
	Tables []string
}

// Loader keeps tables in a database that is slow at single rows. It is not for concurrent use, and after an error it is closed.
type Loader struct {
	r    *replica
	file *duck.DB
	// latest has the schemas of state.Loaded, by table.
	latest map[string]*change.Schema
	probed time.Time
}

// loaded is what is known of a table since its last load.
type loaded struct {
	Schema json.RawMessage `json:"schema"`
	// Rows says that it was left with some, so that it is noticed if it is emptied or dropped.
	Rows bool `json:"rows,omitempty"`
	Lost bool `json:"lost,omitempty"`
}

// Load is all that one transaction takes in.
type Load struct {
	// Progress is stored with it. Safe is the moment as of which it leaves every table.
	sink.Progress
	Safe int64
	// Parts has the tables that it has anything for.
	Parts map[string]*Part
	// Lots yields the changes in order, as many at a time as fit in memory.
	Lots iter.Seq2[[]change.Change, error]
}

// Part is one table's share of a Load.
type Part struct {
	// Schemas are those of its changes, the latest last.
	Schemas []*change.Schema
	// Anew says that the table is emptied first.
	Anew bool
}

// Add notes the schema of the next change.
func (p *Part) Add(s *change.Schema) {
	if n := len(p.Schemas); n == 0 || p.Schemas[n-1] != s {
		p.Schemas = append(slices.DeleteFunc(p.Schemas, func(earlier *change.Schema) bool { return earlier == s }), s)
	}
}

// OpenLoader connects, and takes nothing from an owner that is running.
func OpenLoader(ctx context.Context, resolver *connect.Resolver, w Warehouse) (l *Loader, err error) {
	o := sink.Options{Resolver: resolver, Capture: &spec.Capture{Name: w.Watch}, Spec: &spec.Sink{Name: w.Name, Address: w.Address, Into: w.Into, Tables: w.Tables}}
	as := role{
		noun: "warehouse", parent: "watch", ledger: loadsTable, comment: "Loaded by Tieout for " + w.Watch + "/" + w.Name,
		omit: "leave it out of the table that is loaded",
	}
	l = &Loader{}
	if w.File == "" {
		l.r, err = dial(ctx, o, as)
	} else if l.file, err = duck.Open(ctx, resolver, w.File, duck.Options{Memory: w.Memory}); err == nil {
		l.r = &replica{Options: o, role: as, dialect: duckdb{}, connection: &connect.Connection{}, db: l.file.DB}
	}
	if err != nil {
		return nil, err
	}
	return l, nil
}

// Close ends the session, and gives up a DuckDB file.
func (l *Loader) Close() {
	if l.r.Close(); l.file != nil {
		_ = l.file.Close() // all that counts was committed
	}
}

// Advice says what would make loading faster, or is "".
func (l *Loader) Advice() string {
	if d, ok := l.r.dialect.(mysql); ok && !d.infile {
		return "the server refuses LOAD DATA LOCAL, so rows go by INSERT; allow it with SET PERSIST local_infile = ON"
	}
	return ""
}

// Claim takes the warehouse from any earlier owner, who can then commit nothing, and returns what that last stored.
func (l *Loader) Claim(ctx context.Context) (sink.Progress, error) {
	if _, err := l.r.Claim(ctx); err != nil {
		return sink.Progress{}, err
	}
	s, known := &l.r.state, map[string]*loaded{}
	l.latest = map[string]*change.Schema{}
	for _, table := range l.r.Spec.Tables { // any other falls behind from now on, and is forgotten
		place := l.r.Spec.PlaceOf(table)
		if was := s.Loaded[place]; was != nil {
			schema, err := change.ParseSchema(was.Schema)
			if err != nil {
				return sink.Progress{}, err
			}
			if schema.Table == table {
				known[place], l.latest[table] = was, schema
			}
		}
	}
	s.Loaded = known
	return s.Progress, nil
}

// Note stores progress that changes no table. Unless the tables are whole, it withdraws the safe point until the next load.
func (l *Loader) Note(ctx context.Context, p sink.Progress, whole bool) error {
	l.r.state.Progress = p
	if whole {
		return l.r.conclude(ctx, l.save(ctx, l.r.session, ""))
	}
	return l.r.conclude(ctx, l.save(ctx, l.r.session, ", safe_point = null"))
}

func (l *Loader) save(ctx context.Context, q querier, more string, values ...any) error {
	l.r.state.Format, l.r.state.Tables = stateFormat, nil
	text, err := json.Marshal(l.r.state)
	if err != nil {
		return err
	}
	return l.r.update(ctx, q, l.r.epoch, "state = ?"+more, append([]any{string(text)}, values...)...)
}

// Apply commits some changes that are in memory, and leaves the progress as it is.
func (l *Loader) Apply(ctx context.Context, changes []change.Change, safe int64) error {
	load := &Load{Progress: l.r.state.Progress, Safe: safe, Parts: map[string]*Part{}, Lots: func(yield func([]change.Change, error) bool) { yield(changes, nil) }}
	for i := range changes {
		s := changes[i].Schema
		if load.Parts[s.Table] == nil {
			load.Parts[s.Table] = &Part{}
		}
		load.Parts[s.Table].Add(s)
	}
	return l.Commit(ctx, load)
}

// Commit makes and alters tables, and then does a load in one transaction. An error that is a *Gap has committed none of it.
func (l *Loader) Commit(ctx context.Context, load *Load) error {
	parts, err := l.shape(ctx, load.Parts)
	if err == nil {
		err = l.transact(ctx, load, parts)
	}
	if refused, ok := errors.AsType[*refusedRows](err); ok {
		err = l.pinpoint(ctx, refused)
	}
	if gap, ok := errors.AsType[*Gap](err); ok {
		return gap
	}
	return l.r.conclude(ctx, err)
}

func (l *Loader) transact(ctx context.Context, load *Load, parts map[string]*Part) error {
	tx, err := l.r.session.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	tables := slices.Sorted(maps.Keys(parts))
	for _, table := range tables {
		if err := l.begin(ctx, tx, table, parts[table]); err != nil {
			return err
		}
	}
	for changes, err := range load.Lots {
		if err != nil {
			return err
		}
		for _, step := range sink.Net(changes) {
			if err := l.take(ctx, tx, step); err != nil && l.r.classify(err) == ofData && step[0].Op != change.Truncate {
				return &refusedRows{step, err}
			} else if err != nil {
				return err
			}
		}
	}
	for _, table := range tables {
		schemas := parts[table].Schemas
		s := schemas[len(schemas)-1]
		now := &loaded{Schema: s.Stored()}
		if now.Rows, err = l.hasRows(ctx, tx, l.r.plans[s].table, l.r.plans[s].identity); err != nil {
			return err
		}
		l.r.state.Loaded[l.r.Spec.PlaceOf(table)], l.latest[table] = now, s
	}
	l.r.state.Progress = load.Progress
	if err := l.save(ctx, tx, ", safe_point = ?", time.UnixMicro(load.Safe).UTC().Format("2006-01-02 15:04:05.999999")); err != nil {
		return err
	}
	return tx.Commit()
}

// begin empties a table that is loaded anew, and makes sure that nobody has emptied any other.
func (l *Loader) begin(ctx context.Context, tx *sql.Tx, table string, part *Part) error {
	p := l.r.plans[part.Schemas[0]]
	was := l.r.state.Loaded[p.name]
	has, err := l.hasRows(ctx, tx, p.table, p.identity)
	switch {
	case err != nil:
		return err
	case was == nil && has && !p.own:
		return p.notOurs()
	case part.Anew:
		return writer{replica: l.r, q: tx, plan: p}.truncate(ctx, nil)
	case was != nil && was.Rows && !has:
		return &Gap{Table: table}
	}
	return nil
}

// hasRows goes through PostgreSQL's index, since a table there may start with any number of dead rows.
func (l *Loader) hasRows(ctx context.Context, q querier, t *table, key []*field) (has bool, err error) {
	order := ""
	if d, ok := l.r.dialect.(postgres); ok && !d.distributed && len(key) > 0 {
		order = " order by " + list(key, quoted)
	}
	err = eachRow(ctx, q, "select 1 from "+t.quoted+order+" limit 1", nil, []any{new(int)}, func() error { has = true; return nil })
	return has, err
}
