package intake

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/cell"
	"github.com/tieout/tieout/internal/format/jsonl"
	"github.com/tieout/tieout/internal/format/records"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/cells"
)

// message is what a source hands over. Its bytes last for that call.
type message struct {
	// position names it among all that the input ever has.
	position string
	// text is the message, or for a tombstone its key. header is the first line of its file, if that names the columns.
	text, header []byte
	tombstone    bool
	// arrived is when it reached the topic, the listener or the watch. It is never in the future.
	arrived   int64
	partition int
}

// event is what a message says. Its rows last until the next is decoded.
type event struct {
	op       change.Op // 0 for a heartbeat, and for what is ignored
	key, row change.Row
	time     int64
	timed    bool
	sender   string
}

// decoder serves one goroutine.
type decoder struct {
	in      *input
	charset *encoding.Decoder // nil for UTF-8
	split   splitter
	keys    splitter
	// typer is one of the next two, by whether the separator is a comma, beside which 1.234 has a decimal point.
	typer, byCommas, byOthers *records.Typer
	values                    column.Batch
	arena                     column.Arena
	event                     event
	spelled                   []byte
	// filled says which fields have had a value, in so many events.
	filled []bool
	events int
}

func newDecoder(in *input) (d *decoder, err error) {
	d = &decoder{in: in, split: newSplitter(in), keys: splitJSON(jsonl.NewObjects(in.columns)), filled: make([]bool, len(in.columns))}
	if e, _ := format.EncodingNamed(in.options.Encoding); in.options.Encoding != "" {
		d.charset = e.NewDecoder()
	}
	d.values.Shape(1, len(in.columns))
	for i, f := range in.columns {
		d.values.Cols[i].Reset(f.Type, 1)
	}
	separator, _ := format.SeparatorNamed(in.options.Separator)
	if d.byCommas, err = records.NewTyper(in.columns, in.options, true); err == nil {
		d.byOthers, err = records.NewTyper(in.columns, in.options, false)
	}
	if d.typer = d.byOthers; in.options.Separator == "" || separator == ',' {
		d.typer = d.byCommas
	}
	return d, err
}

// textOf copies, since a picker keeps the keys that it meets.
func (d *decoder) textOf(raw []byte) string {
	if d.charset != nil {
		raw, _ = d.charset.Bytes(raw) // what it cannot read becomes U+FFFD, which the typer refuses
	}
	return strings.TrimPrefix(strings.TrimRight(string(raw), "\r\n"), "\ufeff")
}

func (d *decoder) decode(m *message) (*event, *fault.Error) {
	in, e, text := d.in, &d.event, d.textOf(m.text)
	*e = event{key: e.key[:0], row: e.row[:0]}
	if m.tombstone {
		return d.tombstone(text)
	}
	if cell.Trim(text) == "" {
		return e, &fault.Error{Problem: "the message is empty"}
	}
	for _, re := range in.ignore {
		if re.MatchString(text) {
			return e, nil
		}
	}
	header := d.textOf(m.header)
	if in.hasHeader() && in.options.Separator == "" {
		if d.typer = d.byCommas; strings.ContainsAny(header, ";\t|") {
			d.typer = d.byOthers
		}
	}
	found, bad := d.split(text, header)
	if bad != nil && strings.Count(text, "\x00") > len(text)/4 {
		bad = &fault.Error{Problem: "the message is not UTF-8 text, and may be UTF-16", Mend: "have it written in UTF-8"}
	}
	if found == nil {
		return e, bad
	}
	if in.isHeartbeat(found) {
		return d.heartbeat(found)
	}
	if !slices.ContainsFunc(found[:in.needed], func(c records.Cell) bool { return c.Text != "" }) {
		return e, &fault.Error{Problem: "the message " + fault.Quote(text) + " has none of the input's fields", Mend: "name each one's key with column:, or list such messages under ignore:"}
	}
	deleted, bad := in.isDeleted(found)
	if bad == nil {
		bad = d.readTime(found, in.time)
	}
	if bad != nil {
		return e, bad
	}
	return e, d.readRow(found, deleted, m.position)
}

func (d *decoder) readTime(found []records.Cell, at int) *fault.Error {
	if at < 0 {
		return nil
	}
	v, bad := d.typer.Value(found, at)
	d.event.time, d.event.timed = int64(v.Number.Lo), !v.Null
	return bad
}

func (d *decoder) heartbeat(found []records.Cell) (*event, *fault.Error) {
	h, e := d.in.heartbeat, &d.event
	if h.sender >= 0 {
		e.sender = cell.Trim(found[h.sender].Text)
	}
	bad := d.readTime(found, h.time)
	if bad == nil && !e.timed {
		bad = &fault.Error{Problem: "the heartbeat has no " + d.in.columns[h.time].Column, Mend: "have it carry the time up to which its sender has sent everything"}
	}
	return e, bad
}

// tombstone reads a message's key: a JSON object, or the value of the input's one key field.
func (d *decoder) tombstone(key string) (e *event, bad *fault.Error) {
	in := d.in
	found := make([]records.Cell, len(in.columns))
	switch key = cell.Trim(key); {
	case !in.keyed:
		bad = &fault.Error{Problem: "the message is a tombstone, and the input has no key", Mend: "add key: with the fields that the topic's keys hold"}
	case strings.HasPrefix(key, "{"):
		found, bad = d.keys(key, "")
	case len(in.schema.Key) > 1:
		bad = &fault.Error{Problem: "the tombstone's key " + fault.Quote(key) + " is one value, and the input's has several", Mend: "write keys as JSON objects"}
	case strings.HasPrefix(key, `"`) && gjson.Valid(key):
		found[in.stored[in.schema.Key[0]]].Text = gjson.Parse(key).Str
	default:
		found[in.stored[in.schema.Key[0]]].Text = key
	}
	if bad == nil {
		bad = d.readRow(found, true, "")
	}
	return &d.event, bad
}

// readRow reads only the key of what is deleted.
func (d *decoder) readRow(found []records.Cell, deleted bool, position string) *fault.Error {
	in, e := d.in, &d.event
	d.arena.Reset()
	d.events++
	for i := range in.columns {
		v := column.Value{Null: true}
		isKey := func(at int) bool { return in.stored[at] == i }
		if deleted && slices.ContainsFunc(in.schema.Key, isKey) || !deleted && (i < in.needed || slices.Contains(in.stored, i)) {
			var bad *fault.Error
			if v, bad = d.typer.Value(found, i); bad != nil {
				return bad
			}
			v.Text, d.filled[i] = d.arena.Clone(v.Text), d.filled[i] || !v.Null
		}
		d.values.Cols[i].Set(0, v)
	}
	if in.amounts != nil {
		if bad := in.amounts.Work(&d.values); bad != nil {
			return bad
		}
	}
	for at, from := range in.stored {
		e.row = d.appendCell(e.row, d.values.Cols[from].Value(0), in.schema.Columns[at])
	}
	if !in.keyed {
		e.row = change.Append(e.row, position)
	}
	for _, at := range in.schema.Key {
		if in.keyed && d.values.Cols[in.stored[at]].IsNull(0) {
			return &fault.Error{Problem: "the message has no " + in.columns[in.stored[at]].Column + ", which is in the input's key"}
		}
	}
	if e.op, e.key = change.Insert, change.Pick(e.key, e.row, in.schema.Key); deleted {
		e.op = change.Delete
	}
	return nil
}

func (d *decoder) appendCell(r change.Row, v column.Value, c change.Column) change.Row {
	t := cells.TypeOf(c)
	if v.Null || c.Kind != change.Instant {
		return cells.Append(r, v, t)
	}
	d.spelled = append(v.Append(d.spelled[:0], t), 'Z')
	d.spelled[slices.Index(d.spelled, ' ')] = 'T'
	return change.Append(r, d.spelled)
}
