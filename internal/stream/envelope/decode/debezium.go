package decode

import (
	"cmp"
	"encoding/base64"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/source"
)

func debezium() format {
	return format{
		parse: (*Decoder).parseDebezium, rows: (*Decoder).debeziumRows,
		holds:   "Debezium's whole envelope from the JSON converter, not flattened by ExtractNewRecordState",
		partial: "have the database log whole rows: REPLICA IDENTITY FULL in PostgreSQL, binlog_row_image=FULL in MySQL, or supplemental logging of all columns in Oracle",
	}
}

var debeziumOps = map[string]What{"r": Read, "c": Insert, "u": Update, "d": Delete, "t": Truncate, "m": Other}

func (d *Decoder) parseDebezium(events []Event, key, message gjson.Result) ([]Event, error) {
	schema, payload := unwrap(message)
	if payload.Type == gjson.Null {
		return events, nil
	}
	var f [8]gjson.Result
	pick(payload, f[:], "before", "after", "source", "op", "ts_ms", "ddl", "tableChanges", "status")
	before, after, origin, op, sent, ddl, tableChanges, status := f[0], f[1], f[2], f[3], f[4], f[5], f[6], f[7]
	e, snapshot := readSource(origin)
	what, known := debeziumOps[op.Str]
	switch {
	case !op.Exists() && origin.IsObject() && (ddl.Exists() || tableChanges.Exists()):
		return schemaChanges(events, e, snapshot, tableChanges, ddl.Str), nil
	case !op.Exists() && (status.Str == "BEGIN" || status.Str == "END") && payload.Get("data_collections").Exists():
		return events, nil
	case !op.Exists() && sent.Exists() && len(payload.Map()) == 1:
		return append(events, Event{What: Heartbeat, Time: micros(sent.Raw, 1e3), Loose: true}), nil
	case !op.Exists():
		return nil, d.foreign("it has no op")
	case !known:
		return nil, d.foreign("its op is " + fault.Quote(textOf(op)))
	case what != Other && e.Name.Table == "":
		return nil, d.foreign("its source names no table")
	case e.Time == 0 && what != Read && what != Other:
		return nil, d.foreign("its source has no ts_ms")
	}
	e.What, e.before, e.after = what, before, after
	_, e.key = unwrap(key)
	if schema.IsObject() {
		e.declared = schema
	}
	return append(events, e), nil
}

// readSource reads the block that says where and when a change was made.
func readSource(block gjson.Result) (e Event, snapshot bool) {
	var f [13]gjson.Result
	pick(block, f[:], "schema", "db", "table", "commit_ts_ms", "ts_us", "ts_ms", "snapshot", "gtid", "lsn", "scn", "position", "file", "pos")
	e.Name = source.Name{Space: cmp.Or(f[0].Str, f[1].Str), Table: f[2].Str}
	e.Time = cmp.Or(micros(f[3].Raw, 1e3), micros(f[4].Raw, 1), micros(f[5].Raw, 1e3))
	if e.Position = cmp.Or(textOf(f[7]), textOf(f[8]), textOf(f[9]), textOf(f[10])); e.Position == "" && f[11].Str != "" {
		e.Position = f[11].Str + ":" + f[12].Raw
	}
	return e, textOf(f[6]) != "" && textOf(f[6]) != "false"
}

// schemaChanges passes over the DROP with which a snapshot opens each table.
func schemaChanges(events []Event, e Event, snapshot bool, tableChanges gjson.Result, ddl string) []Event {
	if snapshot {
		return events
	}
	e.What = Altered
	if tableChanges.Get(`#(type=="DROP")`).Exists() || movesRows(ddl) {
		for table := range strings.SplitSeq(e.Name.Table, ",") {
			events = append(events, Event{What: Replaced, Name: source.Name{Space: e.Name.Space, Table: table}, Time: e.Time, Position: e.Position})
		}
	}
	return append(events, e)
}

func (d *Decoder) debeziumRows(e *Event) error {
	s, before, after, err := d.loadImages(e, func() []typed { return d.connectColumns(e.declared) })
	if err != nil {
		return err
	}
	for i := range s.columns {
		lostBefore, lostAfter := before != nil && unavailable(&before.placed[i]), after != nil && unavailable(&after.placed[i])
		if lostBefore || lostAfter && before == nil {
			return failure("Debezium did not find the value of "+fault.Quote(s.columns[i].Name)+" of "+s.name+" in the log",
				d.format.partial+", or leave the column out with the connector's column.exclude.list")
		}
		if lostAfter { // it did not change
			after.placed[i] = before.placed[i]
		}
	}
	return d.addRow(s, before, after)
}

const placeholder = "__debezium_unavailable_value"

var placeholderBytes = base64.StdEncoding.EncodeToString([]byte(placeholder))

// unavailable knows the placeholder as text, as bytes, in an hstore, and in arrays of text, numbers and UUIDs.
func unavailable(value *gjson.Result) bool {
	text := textOf(*value)
	if len(text) < len(placeholder) {
		return false
	}
	switch text {
	case placeholder, placeholderBytes, `["` + placeholder + `"]`, `{"` + placeholder + `":"` + placeholder + `"}`, `["b68a35a7-17ad-35b3-af2a-ae46edb4545a"]`,
		"[95,95,100,101,98,101,122,105,117,109,95,117,110,97,118,97,105,108,97,98,108,101,95,118,97,108,117,101]":
		return true
	}
	return false
}
