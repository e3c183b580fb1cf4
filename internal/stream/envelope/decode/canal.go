package decode

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/source"
)

func canal() format {
	return format{
		parse: (*Decoder).parseCanal, rows: (*Decoder).canalRows,
		holds:   "Canal's flat messages, as with canal.mq.flatMessage=true",
		partial: "set binlog_format=ROW and binlog_row_image=FULL on the database",
	}
}

var canalTypes = map[string]What{
	"INIT": Read, "INSERT": Insert, "UPDATE": Update, "DELETE": Delete, "TRUNCATE": Truncate, "HEARTBEAT": Heartbeat, "MHEARTBEAT": Heartbeat,
	"QUERY": Other, "GTID": Other, "XACOMMIT": Other, "TIDB_WATERMARK": Other,
}

func (d *Decoder) parseCanal(events []Event, _, message gjson.Result) ([]Event, error) {
	var f [12]gjson.Result
	pick(message, f[:], "data", "old", "pkNames", "mysqlType", "database", "table", "es", "gtid", "id", "type", "isDdl", "sql")
	e := Event{
		after: f[0], before: f[1], key: f[2], Name: source.Name{Space: f[4].Str, Table: f[5].Str}, Time: micros(textOf(f[6]), 1e3), Position: f[7].Str,
		oceanBase: !f[8].Exists(), // Canal itself numbers its batches
	}
	if f[3].IsObject() {
		e.declared = f[3]
	}
	kind, isDDL, sql := f[9].Str, f[10].Type == gjson.True, f[11].Str
	what, known := canalTypes[kind]
	switch e.What = what; {
	case kind == "":
		return nil, d.foreign("it has no type")
	case e.Time == 0 && what != Read:
		return nil, d.foreign("it has no es")
	case kind == "XAROLLBACK":
		return nil, failure("an XA transaction was rolled back after Canal had sent its rows", "capture this database from its binlog, which waits for the commit")
	case isDDL && what != Truncate:
		return canalDDL(events, e, kind, sql), nil
	case !known:
		return nil, d.foreign("its type is " + fault.Quote(kind))
	case what > Heartbeat && e.Name.Table == "":
		return nil, d.foreign("it names no table")
	}
	return append(events, e), nil
}

func canalDDL(events []Event, e Event, kind, sql string) []Event {
	if e.What = Replaced; kind == "ERASE" || kind == "RENAME" || movesRows(sql) {
		events = append(events, e)
		for _, name := range renamedFrom(sql) { // the message has only the new name
			events = append(events, Event{What: Replaced, Name: source.Name{Space: cmp.Or(name.Space, e.Name.Space), Table: name.Table}, Time: e.Time})
		}
	}
	e.What = Altered
	return append(events, e)
}

// canalRows reads data, which has each row as it is, or as it was when it was deleted, and old, which has what an update changed.
func (d *Decoder) canalRows(e *Event) error {
	if !e.after.IsArray() {
		return d.partial(e, "has no rows")
	}
	rows, old := e.after.Array(), e.before.Array()
	if len(rows) == 0 || e.What == Update && len(old) != len(rows) {
		return d.partial(e, fmt.Sprintf("has %d rows in data, and %d in old", len(rows), len(old)))
	}
	was, is := &d.images[0], &d.images[1]
	var s *shape
	for i, row := range rows {
		var err error
		if is.load(row); s == nil {
			if s, err = d.shapeOf(e, is, func() []typed { return d.mysqlColumns(e) }); err != nil {
				return err
			}
		}
		if err := cmp.Or(d.placeWhole(e, s, is), d.checkWidth(e, s)); err != nil {
			return err
		}
		switch e.What {
		case Update:
			was.load(old[i])
			if stranger, ok := was.place(s); !ok {
				return d.partial(e, "has the column "+fault.Quote(stranger)+" in old, but not in data")
			}
			for at := range was.placed {
				if !was.placed[at].Exists() {
					was.placed[at] = is.placed[at]
				}
			}
			err = d.addRow(s, was, is)
		case Delete:
			err = d.addRow(s, is, nil)
		default:
			err = d.addRow(s, nil, is)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *Decoder) mysqlColumns(e *Event) (columns []typed) {
	d.types.load(e.declared)
	for i, name := range d.types.names {
		c := mysqlColumn(strings.Clone(d.types.values[i].Str), e.oceanBase)
		if c.Name = name; c.Kind == change.Text && c.labels == nil || c.Kind == change.Decimal && c.Size == 0 {
			c = d.orDeclared(c)
		}
		columns = append(columns, c)
	}
	return columns
}
