package booking

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/connect/database"
	"github.com/tieout/tieout/internal/connect/duck"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/sqltext"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/heading"
	"github.com/tieout/tieout/internal/format/records"
	"github.com/tieout/tieout/internal/recon/plan"
)

type queryKey struct{ connection, text string }

// query is a side's, as it was checked.
type query struct {
	*sqltext.Query
	dialect sqltext.Dialect
}

func headingsOf(f format.Field) []string {
	return slices.DeleteFunc([]string{f.Column, f.Debit, f.Sign}, func(name string) bool { return name == "" })
}

// isHeading reports whether a reader would take a column for the one that a field names.
func isHeading(column, wanted string) bool {
	_, err := heading.Require(fault.Place{}, []string{column}, []format.Field{{Name: wanted, Column: wanted}})
	return err == nil
}

// origins returns the tables' columns that go into one of the result's. If it cannot tell which that is, it takes any.
func (q *query) origins(name string) (from []task.Column) {
	var all []task.Column
	isKnown := false
	for _, d := range q.Columns {
		all = joined(all, d.From)
		if d.To.Name != task.AllColumns && isHeading(d.To.Name, name) {
			from, isKnown = joined(from, d.From), true
		}
	}
	for _, d := range q.Columns {
		for _, c := range d.From {
			if d.To.Name == task.AllColumns && !isKnown {
				if c.Name == task.AllColumns && !d.Mixed {
					c.Name = strings.ToLower(name)
				}
				from = joined(from, []task.Column{c})
			}
		}
	}
	if !isKnown && from == nil {
		return all
	}
	return from
}

// realTable gives a name such as dw.results the schema that it has at a site.
func realTable(name string, schemas map[string]string) string {
	schema, table, has := strings.Cut(name, ".")
	if !has {
		schema, table = "public", name
	}
	if actual := schemas[strings.ToLower(schema)]; actual != "" {
		return actual + "." + table
	}
	return name
}

// sides runs the queries of one attempt.
type sides struct {
	run     *task.Run
	queries map[queryKey]*query

	mu        sync.Mutex
	warehouse *duck.DB
}

func (s *sides) close() {
	if s.warehouse != nil {
		_ = s.warehouse.Close() // it was only read
	}
}

// secret is a sensitive column that a field reads.
type secret struct {
	task.Protection
	name      string
	isGranted bool
}

func (s *sides) secrets(ctx context.Context, q *query, name string) (found []secret, err error) {
	for _, c := range q.origins(name) {
		protected, err := s.run.Guard.Protection(ctx, c.Thing.Table)
		if err != nil {
			return nil, err
		}
		for _, column := range slices.Sorted(maps.Keys(protected)) {
			if p := protected[column]; c.Name == task.AllColumns || isHeading(column, c.Name) {
				found = append(found, secret{p, c.Thing.Table.String() + "." + column, shows(p)})
			}
		}
	}
	return found, nil
}

// shows reports whether a value comes back as it went in.
func shows(p task.Protection) bool {
	const sample = "a sample of 0123456789"
	stored := sample
	if p.Seal != nil {
		stored = p.Seal(sample)
	}
	if p.Show == nil {
		return stored == sample
	}
	shown, err := p.Show(stored)
	return err == nil && shown == sample
}

// hidden names a column that the plan reads and that the principal may not see, or is "". Masked values would match
// each other, so rows are always matched by their own, and one that is encrypted is refused without the grant.
func (s *sides) hidden(ctx context.Context, p *plan.Plan) (column string, err error) {
	for _, source := range slices.Concat(p.Sides[plan.Left].Sources, p.Sides[plan.Right].Sources) {
		q := s.queries[queryKey{source.Connection, source.Query}]
		for i := 0; q != nil && i < len(source.Fields); i++ {
			for _, name := range headingsOf(source.Fields[i]) {
				secrets, err := s.secrets(ctx, q, name)
				if err != nil {
					return "", err
				}
				for _, secret := range secrets {
					if !secret.isGranted && (secret.Seal != nil || secret.Sealed || p.WriteBack != nil) {
						return "", task.Final{Err: &fault.Error{
							Place: source.Place, Problem: fmt.Sprintf("the plan reads the sensitive column %s, and %s has no grant to see it", secret.name, fault.Quote(s.run.Principal)),
							Mend: "ask an administrator for the grant, or leave the column out of the plan",
						}}
					} else if !secret.isGranted {
						column = "the sensitive column " + secret.name
					}
				}
			}
		}
	}
	return column, nil
}

func (s *sides) open(ctx context.Context, asked database.Query, in format.Input) (format.Table, error) {
	q := s.queries[queryKey{asked.Connection, asked.Text}]
	if q == nil {
		return nil, &fault.Error{Place: asked.Place, Problem: "this query is not the one that was checked with the flow", Mend: "run the flow again"}
	}
	b := database.Bound{Address: asked.Address}
	var names []string
	b.Text, names = q.Render(s.run.Schemas)
	for _, name := range names {
		value := asked.Values[name]
		if name == task.DateValue {
			value = asked.Date
		}
		b.Values = append(b.Values, value)
	}
	plain, opened := make([]bool, len(in.Fields)), make([]*secret, len(in.Fields))
	if err := s.reach(ctx, q, &b, in.Fields, plain); err != nil {
		return nil, err
	}
	for i, f := range in.Fields {
		secrets, err := s.secrets(ctx, q, f.Column)
		if err != nil {
			return nil, err
		}
		if at := slices.IndexFunc(secrets, func(s secret) bool { return s.Seal != nil || s.Sealed }); at >= 0 {
			if opened[i] = &secrets[at]; !opened[i].isGranted { // it was taken away just now
				return nil, &fault.Error{Place: b.Place, Problem: "there is no grant to see " + opened[i].name, Mend: "ask an administrator for it"}
			}
		}
	}
	b.Adapt = func(cells []records.Cell) (err error) {
		for i := range cells {
			if cells[i].Plain = cells[i].Plain || plain[i]; opened[i] == nil || cells[i].Text == "" {
				continue
			}
			if cells[i].Text, err = opened[i].Show(cells[i].Text); err != nil {
				return &fault.Error{Place: b.Place, Problem: "cannot decrypt " + opened[i].name + ": " + err.Error(), Mend: "select the column as it is, and change it in the plan's rules"}
			}
		}
		return nil
	}
	return database.OpenBound(ctx, s.run.Resolver, b, in)
}

// plainType matches those of DuckDB whose text is a program's, so that no setting of the side applies to it.
var plainType = regexp.MustCompile(`^(U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|BIGNUM|DECIMAL\(.*\)|FLOAT|DOUBLE|DATE|TIMESTAMP[A-Z_ ]*)$`)

// reach sees that a server speaks the SQL that was parsed, or else opens the warehouse and notes its plain columns.
func (s *sides) reach(ctx context.Context, q *query, b *database.Bound, fields []format.Field, plain []bool) (err error) {
	if q.dialect != sqltext.DuckDB {
		c, err := s.run.Resolver.Connection(b.Connection)
		if err == nil && strings.TrimSuffix(c.URL.Scheme, "ql") != strings.TrimSuffix(string(q.dialect), "ql") {
			err = &fault.Error{Place: b.Place, Problem: fmt.Sprintf("the connection %v is not %s, as the task says", c, q.dialect), Mend: "check engine:; bring the rows of any other database in with a sync task"}
		}
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.warehouse == nil { // the file is the workspace's own, and no path that a flow chose
		if s.warehouse, err = duck.Open(ctx, new(connect.Resolver), s.run.WarehouseFile, duck.Options{Confined: true}); err != nil {
			return err
		}
	}
	b.DB = s.warehouse.DB
	rows, err := b.DB.QueryContext(ctx, "select column_name, column_type from (describe "+b.Text+")", b.Values...)
	if err != nil {
		return &fault.Error{Place: b.Place, Problem: "the query failed on the warehouse: " + strings.Join(strings.Fields(err.Error()), " "), Mend: "check query:, and that a task writes its tables first"}
	}
	defer func() { _ = rows.Close() }() // Err has what matters
	var names, types []string
	for rows.Next() {
		var name, typ string
		if err := rows.Scan(&name, &typ); err != nil {
			return err
		}
		names, types = append(names, name), append(types, typ)
	}
	places, missing := heading.Require(b.Place, names, fields)
	for i := 0; missing == nil && i < len(fields); i++ { // reading will tell of one that is missing
		plain[i] = plainType.MatchString(types[places[i]])
	}
	return rows.Err()
}
