package transfer

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/connect/hbase"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/stream/change"
)

// hbaseTable is one that is read or written.
type hbaseTable struct {
	connection, name, family string
	at                       fault.Place
}

func readHBaseTable(s *task.Source, m *plan.Mapping) hbaseTable {
	t := hbaseTable{connection: readServer(s, m), name: s.Label(m.Get("hbase"), "hbase"), family: s.Label(m.Get("family"), "family"), at: s.Place(m.Get("hbase"))}
	if t.name != "" && !hbase.IsTableName(t.name) {
		s.Fail(m.Get("hbase"), "HBase allows no table named "+fault.Quote(t.name), "write it as in orders or shop:orders")
	}
	if strings.Contains(t.family, ":") {
		s.Fail(m.Get("family"), "a family's name has no colon", "write it as in family: d")
	}
	return t
}

func (t hbaseTable) use() task.Use {
	table := task.Table{Connection: t.connection, Schema: "default", Name: t.name}
	if space, name, found := strings.Cut(t.name, ":"); found {
		table.Schema, table.Name = space, name
	}
	return task.Use{Thing: task.Thing{Table: table}, At: t.at}
}

// connect fails unless the table has the families of some columns.
func (t hbaseTable) connect(ctx context.Context, r *task.Run, columns [][]byte, create bool) (*hbase.Table, error) {
	name, named := t.name, t.use().Table
	if space := r.Schemas[named.Schema]; space != "" {
		name = space + ":" + named.Name
	}
	table, err := hbase.Open(r.Resolver, t.connection, name, t.at)
	if err != nil {
		return nil, err
	}
	var families []string
	for _, c := range columns {
		if family, _, _ := strings.Cut(string(c), ":"); !slices.Contains(families, family) {
			families = append(families, family)
		}
	}
	if err := table.Require(ctx, families, create); err != nil {
		table.Close()
		return nil, err
	}
	return table, nil
}

// hbaseOrigin gives a row for each of a table's that has any of the cells.
type hbaseOrigin struct {
	hbaseTable
	fields      []hbaseField
	start, stop task.Text
}

type hbaseField struct {
	change.Column
	// cell is family:qualifier, or "" for the row's key.
	cell   string
	decode decoder
}

var hbaseOriginKeys = []string{"hbase", "connection", "family", "row", "fields", "start", "stop"}

func readHBaseOrigin(s *task.Source, m *plan.Mapping) *hbaseOrigin {
	o := &hbaseOrigin{hbaseTable: readHBaseTable(s, m), start: s.Text(m.Get("start"), "start"), stop: s.Text(m.Get("stop"), "stop")}
	row, fields := s.Label(m.Get("row"), "row"), s.Need(m, "fields", "list the cells to read with their types, as in fields: {amount: decimal(2)}")
	s.Pairs(fields.Rejoined(), "fields", "amount: decimal(2)", func(key, value *plan.Node) {
		of, name := s.Settings(value.Rejoined(), "a field", "type", "column", "stored"), s.Label(key, "a field's name")
		f := readHBaseField(s, name, of)
		if f.cell = s.Label(of.Get("column"), "column"); f.cell == "" && name != row {
			f.cell = name
		}
		if f.cell != "" && !strings.Contains(f.cell, ":") {
			if f.cell = o.family + ":" + f.cell; o.family == "" {
				s.Fail(key, "the family of "+name+" is not stated", `add family: for all the fields, or write column: "d:`+name+`"`)
			}
		}
		o.fields = append(o.fields, f)
	})
	if row != "" && !slices.ContainsFunc(o.fields, func(f hbaseField) bool { return f.Name == row }) {
		c := change.Column{Name: row, Kind: change.Text}
		o.fields = slices.Insert(o.fields, 0, hbaseField{Column: c, decode: fromText(c)})
	}
	if fields != nil && !slices.ContainsFunc(o.fields, func(f hbaseField) bool { return f.cell != "" }) {
		s.Fail(fields, "fields names no cell", "list at least one besides the row's key")
	}
	return o
}

func (o *hbaseOrigin) known() (columns []change.Column) {
	for _, f := range o.fields {
		columns = append(columns, f.Column)
	}
	return columns
}

func (o *hbaseOrigin) footprint() (f task.Footprint) {
	use := o.use()
	for _, field := range o.fields {
		// A cell goes by its qualifier, so that what is marked sensitive stays so under any field's name.
		name := field.Name
		if _, qualifier, isCell := strings.Cut(field.cell, ":"); isCell {
			name = qualifier
		}
		use.Columns = append(use.Columns, strings.ToLower(name))
		f.Derivations = append(f.Derivations, task.Derivation{To: task.Column{Name: field.Name}, From: []task.Column{{Thing: use.Thing, Name: strings.ToLower(name)}}})
	}
	f.Reads = []task.Use{use}
	return f
}

type hbaseSource struct {
	*hbaseOrigin
	table *hbase.Table
	scan  hbase.Scan
	// discreet keeps the keys of rows out of errors.
	discreet bool
}

func (o *hbaseOrigin) open(ctx context.Context, j *job) (_ source, err error) {
	s := &hbaseSource{hbaseOrigin: o, scan: hbase.Scan{Start: []byte(o.start.Fill(j.Run)), Stop: []byte(o.stop.Fill(j.Run))}}
	for _, f := range o.fields {
		if f.cell != "" {
			s.scan.Columns = append(s.scan.Columns, []byte(f.cell))
		}
	}
	protected, err := j.Guard.Protection(ctx, o.use().Table)
	if err != nil {
		return nil, err
	}
	wanted, err := j.destinationProtection(ctx)
	if err != nil {
		return nil, err
	}
	s.discreet = len(protected) > 0 || len(wanted) > 0
	s.table, err = o.connect(ctx, j.Run, s.scan.Columns, false)
	return s, err
}

func (s *hbaseSource) columns() []change.Column { return s.known() }
func (s *hbaseSource) close()                   { s.table.Close() }

func (s *hbaseSource) primaryKey(context.Context) ([]string, error) {
	if at := slices.IndexFunc(s.fields, func(f hbaseField) bool { return f.cell == "" }); at >= 0 {
		return []string{s.fields[at].Name}, nil
	}
	return nil, nil
}

func (s *hbaseSource) read(ctx context.Context, _ []bound, out *batcher) error {
	var number int64
	values, text := map[string][]byte{}, []byte{}
	return s.table.Scan(ctx, s.scan, func(r *hbase.Row) error {
		clear(values)
		values[""] = r.Key
		for _, c := range r.Cells {
			values[string(c.Column)] = c.Value
		}
		for _, f := range s.fields {
			value, there := values[f.cell]
			if !there || len(value) == 0 && f.Kind != change.Text && f.Kind != change.Bytes {
				out.cells = change.AppendNull(out.cells)
				continue
			}
			var ok bool
			if text, ok = f.decode(text[:0], value); !ok {
				row := "the row " + fault.Quote(string(r.Key))
				if s.discreet {
					row = fmt.Sprintf("row %d of the scan", number+1)
				}
				return task.Final{Err: &fault.Error{
					Place: s.at, Problem: fmt.Sprintf("in %s, the %d bytes of %s cannot be read as %s", row, len(value), f.Name, f.Kind),
					Mend: "check the field's type, and say how Java wrote it if it is not text, as in stored: long",
				}}
			}
			out.cells = change.Append(out.cells, text)
		}
		number++
		return out.endRow(number)
	})
}
