package decode

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tieout/tieout/internal/fault"
)

func goldenGate() format {
	return format{
		parse: (*Decoder).parseGoldenGate, rows: (*Decoder).goldenGateRows,
		holds:   "the messages of GoldenGate's JSON formatter (format=json, not json_row), with the metacolumns table, op_type and op_ts",
		partial: "log all columns with ADD TRANDATA and ALLCOLS, and give Extract GETUPDATEBEFORES, NOCOMPRESSUPDATES and NOCOMPRESSDELETES",
	}
}

var goldenGateOps = map[string]What{"I": Insert, "U": Update, "D": Delete, "T": Truncate}

func (d *Decoder) parseGoldenGate(events []Event, _, message gjson.Result) ([]Event, error) {
	_, payload := unwrap(message)
	var f [8]gjson.Result
	pick(payload, f[:], "before", "after", "primary_keys", "table", "op_type", "op_ts", "pos", "xid")
	e := Event{before: f[0], after: f[1], key: f[2], Position: textOf(f[6])}
	if xid := textOf(f[7]); xid != "" {
		e.Position += " xid " + xid
	}
	// The name is SCHEMA.TABLE, perhaps after a container's.
	name := f[3].Str
	dot := strings.LastIndexByte(name, '.')
	e.Name.Table, name = name[dot+1:], name[:max(dot, 0)]
	e.Name.Space = name[strings.LastIndexByte(name, '.')+1:]

	committed, _, timed := parseMoment(f[5].Str, d.values.zone)
	what, known := goldenGateOps[f[4].Str]
	switch {
	case !f[4].Exists():
		return nil, d.foreign("it has no op_type")
	case !known:
		return nil, d.foreign("its op_type is " + fault.Quote(textOf(f[4])) + ", and not I, U, D or T")
	case e.Name.Table == "":
		return nil, d.foreign("it names no table")
	case !timed || committed.Year() < 1970 || committed.Year() > 9999:
		return nil, d.foreign("its op_ts, " + fault.Quote(textOf(f[5])) + ", is no time")
	}
	e.What, e.Time = what, committed.UnixMicro()
	return append(events, e), nil
}

func (d *Decoder) goldenGateRows(e *Event) error {
	s, before, after, err := d.loadImages(e, nil)
	if err != nil {
		return err
	}
	return cmp.Or(d.checkWidth(e, s), d.addRow(s, before, after))
}
