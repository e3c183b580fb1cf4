package transfer

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/engine"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/recon/plan"
)

const mostTables = 1000

func readSync(s *task.Source) task.Task {
	m := s.Mapping(s.Node, "sync", slices.Concat([]string{"from", "to", "schemas", "incremental", "rate"}, tableKeys, shapeKeys)...)
	if m == nil {
		return nil
	}
	n := s.Need(m, "from", "say where the rows are, as in from: {connection: shop, table: public.orders}")
	if n.Find("tables") != nil {
		return readTables(s, m, n)
	}
	refuseKeys(s, m, "without tables: under from:", "schemas")
	from := readOrigin(s, n)
	var to destination
	if m.Get("to") == nil {
		to = readTable(s, m)
	} else {
		refuseKeys(s, m, "beside to:, which is for what is no table", "into", "connection", "engine", "partition", "quality")
		to = readOther(s, m.Get("to"))
	}
	if from == nil || to == nil {
		return nil
	}
	return single(s, "written", readMove(s, m, from, to))
}

func readOrigin(s *task.Source, n *plan.Node) origin {
	switch {
	case n == nil:
		return nil
	case n.Find("hbase") != nil:
		return readHBaseOrigin(s, s.Mapping(n, "from", hbaseOriginKeys...))
	case slices.ContainsFunc([]string{"files", "fields", "format", "template"}, func(key string) bool { return n.Find(key) != nil }):
		m := s.Mapping(n, "from", append([]string{"files", "connection"}, filesKeys...)...)
		return readFiles(s, m, m.Get("files"), m.Get("connection"))
	}
	if d := readDatabase(s, s.Settings(n, "from", append(slices.Clone(databaseKeys), "tables", "files", "hbase")...), n); d != nil {
		return d
	}
	return nil
}

func readOther(s *task.Source, n *plan.Node) destination {
	if n.Find("hbase") != nil {
		return readHBaseDestination(s, s.Mapping(n, "to", "hbase", "connection", "family"))
	}
	for _, kind := range systemKinds {
		if n.Find(kind) != nil {
			return readSystem(s, s.Mapping(n, "to", kind, "connection"), kind)
		}
	}
	m := s.Settings(n, "to", slices.Concat([]string{"files", "connection", "hbase"}, systemKinds, layoutKeys)...)
	return readFile(s, s.Needed(m, "files", "name a file, or one of hbase, "+strings.Join(systemKinds, ", ")), m.Get("connection"), m)
}

func readMove(s *task.Source, m keys, from origin, to destination) *move {
	v := &move{from: from, to: to, shape: readShape(s, m), increment: readIncrement(s, m.Get("incremental")), rate: readRate(s, m.Get("rate"))}
	switch to := to.(type) {
	case *tableDestination:
		v.needsKey = v.increment != nil && to.Key == nil
		return v
	case *fileDestination:
		refuseKeys(s, m, "for a file", "key")
		if v.increment != nil {
			s.Fail(m.Get("incremental"), "a rerun would replace the file with one that lacks its first rows", "choose the rows by the business date, as in where: day = :date")
		}
	case *systemDestination:
		v.needsKey = to.kind != "kafka"
	default:
		v.needsKey = true
	}
	for _, text := range engine.ReadColumns(s, m.Get("key"), "key", 16) {
		v.key = append(v.key, name{text, s.Place(m.Get("key"))})
	}
	return v
}

// layered is a table's own settings, over those of its task.
type layered struct{ own, shared keys }

func (l layered) Get(key string) *plan.Node { return cmp.Or(l.own.Get(key), l.shared.Get(key)) }

// readTables reads a sync of several tables, each into the schema that stands for its own.
func readTables(s *task.Source, m *plan.Mapping, n *plan.Node) task.Task {
	refuseKeys(s, m, "for several tables, each of which may have its own into: and quality:", "to", "into", "quality")
	from := s.Mapping(n, "from", "tables", "connection", "engine")
	address, schemas, t := readDatabaseAddress(s, from), map[string]*plan.Node{}, &transfer{verb: "written"}
	s.Pairs(m.Get("schemas"), "schemas", "schemas: {sales: ods_sales}", func(key, value *plan.Node) {
		schemas[strings.ToLower(s.Label(key, "a schema"))] = value
	})
	written := map[task.Table]task.Table{}
	for _, item := range s.List(from.Get("tables"), "tables", mostTables) {
		own := s.Settings(item, "an entry of tables", append([]string{"table", "into", "key", "partition", "incremental", "quality"}, shapeKeys...)...)
		table, both := s.Needed(own, "table", "name it, as in table: sales.orders"), layered{own, m}
		source := address.readTable(s, table)
		if source == nil {
			continue
		}
		target := engine.ReadPartOf(s, both, own.Get("into"), "into")
		if schema := cmp.Or(schemas[strings.ToLower(source.table.Schema)], schemas["*"]); own.Get("into") == nil && schema == nil {
			s.Fail(table, "schemas does not say where the tables of "+fault.Quote(source.table.Schema)+" go", "add it, as in schemas: {sales: ods_sales}, or give this table an into:")
			continue
		} else if own.Get("into") == nil {
			target.At, target.Table = s.Place(table), tableIn(s, target.Address, schema, source.table)
		}
		if strings.HasPrefix(strings.ToLower(target.Table.Name), "tieout_") {
			s.Fail(item, "tables whose names start with tieout_ are Tieout's own", "give this one an into: with another name")
		}
		if other, taken := written[target.Table]; taken {
			s.Fail(table, "both "+other.String()+" and "+source.table.String()+" would replace "+target.Table.String(), "give each a schema or an into: of its own, and join them in an sql task")
		}
		written[target.Table], target.Key = source.table, engine.ReadColumns(s, both.Get("key"), "key", 16)
		v := readMove(s, both, source, newTable(s, target, own.Get("quality")))
		v.at, t.moves = s.Place(table), append(t.moves, v)
	}
	return t
}

// tableIn names a table after its source, whose schema stands for {schema}.
func tableIn(s *task.Source, a engine.Address, schema *plan.Node, source task.Table) task.Table {
	text := strings.ReplaceAll(s.Label(schema, "a schema"), "{schema}", source.Schema)
	if text != "" && !plainName.MatchString(text) {
		s.Fail(schema, "a schema cannot be named "+fault.Quote(text), "use letters, digits and _")
	}
	return task.Table{Connection: a.Connection, Schema: strings.ToLower(text), Name: strings.ToLower(source.Name)}
}
