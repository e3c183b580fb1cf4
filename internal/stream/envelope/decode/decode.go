// Package decode reads the JSON messages of Debezium, Canal and Oracle GoldenGate.
//
// A column's kind never depends on its values, so it is the same in each message and after each
// restart. No exact number passes through a float. A row that is not whole is an error.
// Every error is a *fault.Error with a mend.
package decode

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/source"
	"github.com/tieout/tieout/internal/stream/spec"
)

// What says what an event tells of.
type What uint8

const (
	Other What = iota // nothing that is captured, such as the end of a transaction
	Heartbeat
	Read
	Insert
	Update
	Delete
	Truncate
	Altered
	Replaced
)

// Event is one operation, whose rows are not decoded yet.
type Event struct {
	What What
	Name source.Name
	// Time is of the commit, in microseconds since 1970, or 0 if the message has none.
	Time int64
	// Loose says that a heartbeat's Time is when it was sent, and not how far its writer had read.
	Loose bool
	// Position is the writer's own, for people.
	Position string

	before, after gjson.Result // an image, or for Canal a list of them
	key           gjson.Result // an object with the key's fields, or a list of their names
	declared      gjson.Result // the columns' types, if the message has them
	oceanBase     bool
}

// Decoder reads one source's messages. It is not for concurrent use.
type Decoder struct {
	// Widths has the fewest columns that each table's whole rows are known to have. It is what
	// the decoder has learnt, and is to be stored with the position.
	Widths map[string]int
	// Learnt is set when Widths changes.
	Learnt bool

	spec    *spec.Source
	format  format
	shapes  map[source.Name][]*shape
	values  values
	images  [2]image
	types   image
	key     []string
	decoded Rows
}

// format is what differs from one maker to the next.
type format struct {
	parse   func(d *Decoder, events []Event, key, message gjson.Result) ([]Event, error)
	rows    func(*Decoder, *Event) error
	partial string // the mend for an image that is not whole
	holds   string // what the topic should hold
}

// New returns a decoder of the source's format.
func New(s *spec.Source) (*Decoder, error) {
	d := &Decoder{spec: s, Widths: map[string]int{}, shapes: map[source.Name][]*shape{}}
	d.values.zone, d.values.precise = cmp.Or(s.Zone, time.UTC), s.Decimals == "precise"
	switch s.Format {
	case "debezium":
		d.format = debezium()
	case "canal":
		d.format = canal()
	case "goldengate":
		d.format = goldenGate()
	default:
		return nil, failure("there is no format "+fault.Quote(s.Format), "write debezium, canal or goldengate")
	}
	return d, nil
}

// Parse adds a message's events, which share its bytes. A tombstone has none.
func (d *Decoder) Parse(events []Event, key, value []byte) ([]Event, error) {
	text := column.String(value)
	if text == "" || text == "null" {
		return events, nil
	}
	if !utf8.Valid(value) {
		return nil, d.foreign("it is not UTF-8")
	}
	var keyFields gjson.Result
	if len(key) > 0 && key[0] == '{' && json.Valid(key) {
		keyFields = gjson.Parse(column.String(key))
	}
	if json.Valid(value) {
		return d.parse(events, keyFields, gjson.Parse(text))
	}
	// GoldenGate can send a transaction's operations one after another.
	for several := json.NewDecoder(strings.NewReader(text)); ; {
		var one json.RawMessage
		err := several.Decode(&one)
		if errors.Is(err, io.EOF) {
			return events, nil
		} else if err != nil {
			return nil, d.foreign("it is not JSON: " + err.Error())
		}
		if events, err = d.parse(events, keyFields, gjson.Parse(column.String(one))); err != nil {
			return nil, err
		}
	}
}

func (d *Decoder) parse(events []Event, key, value gjson.Result) (_ []Event, err error) {
	each := func(_, message gjson.Result) bool {
		if message.IsObject() {
			events, err = d.format.parse(d, events, key, message)
		} else {
			err = d.foreign("it is not a JSON object")
		}
		return err == nil
	}
	if value.IsArray() {
		value.ForEach(each)
	} else {
		each(key, value)
	}
	return events, err
}

// Rows decodes a Read, an Insert, an Update or a Delete. The result holds until the next call.
func (d *Decoder) Rows(e *Event) (*Rows, error) {
	d.decoded.cells, d.decoded.ends = d.decoded.cells[:0], d.decoded.ends[:0]
	d.values.oceanBase = e.oceanBase
	return &d.decoded, d.format.rows(d, e)
}

func failure(problem, mend string) error { return &fault.Error{Problem: problem, Mend: mend} }

// foreign is the error for a message that is not in the source's format.
func (d *Decoder) foreign(why string) error {
	return failure("the message cannot be read, as "+why, fmt.Sprintf("with format: %s, the topic must hold %s", d.spec.Format, d.format.holds))
}

// pick finds some fields of an object, in one pass over it.
func pick(object gjson.Result, into []gjson.Result, names ...string) {
	if !object.IsObject() {
		return
	}
	object.ForEach(func(key, value gjson.Result) bool {
		for i, name := range names {
			if key.Str == name {
				into[i] = value
			}
		}
		return true
	})
}

// unwrap takes apart what Kafka Connect writes with schemas on.
func unwrap(message gjson.Result) (schema, payload gjson.Result) {
	wrapped := false
	message.ForEach(func(key, _ gjson.Result) bool {
		wrapped = key.Str == "schema" || key.Str == "payload"
		return false
	})
	if wrapped {
		var f [2]gjson.Result
		if pick(message, f[:], "schema", "payload"); f[0].Exists() && f[1].Exists() {
			return f[0], f[1]
		}
	}
	return schema, message
}

// textOf returns a string's text, or any other value as it was written.
func textOf(v gjson.Result) string {
	switch v.Type {
	case gjson.String:
		return v.Str
	case gjson.Null:
		return ""
	}
	return v.Raw
}
