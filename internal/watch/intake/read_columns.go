package intake

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/derived"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/cells"
)

var (
	textType = column.Type{Kind: column.Text}
	timeType = column.Type{Kind: column.Timestamp}
)

// readColumns makes the schema.
func (l *loader) readColumns(m plan.Messages) {
	in, single := l.in, derived.NewSingle(m.Fields)
	in.columns, in.needed = slices.Clone(single.Plain), len(single.Plain)
	schema := change.Schema{Table: in.name}
	stands := map[int]int{} // for a place in columns, that in the schema
	store := func(name string, from int, t column.Type) {
		c := cells.ColumnOf(name, t)
		if t == timeType {
			c.Kind = change.Instant
		}
		// Fields that read one heading share its column, in the type that loses least.
		at := change.Find(schema.Columns, name)
		if at < 0 {
			at, schema.Columns, in.stored = len(in.stored), append(schema.Columns, c), append(in.stored, from)
		} else if was := in.columns[in.stored[at]].Type; t == textType || was != textType && (t == timeType || t.Scale > was.Scale) {
			schema.Columns[at], in.stored[at] = c, from
		}
		stands[from] = at
	}
	for i, f := range single.Plain {
		if l.Side == nil && i < len(m.Fields) {
			in.amounts = &single
			store(f.Name, i, m.Fields[i].Type)
		} else if l.Side != nil {
			store(l.headingOf(f, derived.NewSingle(m.OfSide).Plain), i, f.Type)
		}
	}
	for _, heading := range m.Shown {
		store(heading, l.pick(heading, textType), textType)
	}
	for _, n := range l.List(l.m.Get("key"), "key", mostListed) {
		if at, ok := stands[l.field(n, "key")]; ok && !slices.Contains(schema.Key, at) {
			schema.Key = append(schema.Key, at)
		}
	}
	if in.keyed = l.m.Get("key") != nil; !in.keyed {
		if change.Find(schema.Columns, positionColumn) >= 0 {
			l.Fail(l.Node, l.what+" has no key, so it needs the name "+positionColumn+" for each message's position", "rename that field, or add key:")
		}
		schema.Key, schema.Columns = []int{len(schema.Columns)}, append(schema.Columns, change.Column{Name: positionColumn, Kind: change.Text})
	}
	in.schema = change.NewSchema(schema)
}

// headingOf returns the name by which the plan asks for a column.
func (l *loader) headingOf(f format.Field, ofSide []format.Field) string {
	i := slices.IndexFunc(ofSide, func(s format.Field) bool { return s.Name == f.Name })
	if i < 0 {
		return f.Name
	}
	if s := ofSide[i]; (s.Debit == "") != (f.Debit == "") || (s.Sign == "") != (f.Sign == "") || s.Debits != f.Debits || !reflect.DeepEqual(s.Units, f.Units) {
		l.Fail(l.m.Get("fields").Find(f.Name), f.Name+" is worked out in another way here than on its side", "describe the input under inputs:, and have the side read that table")
	}
	return ofSide[i].Column
}

// find returns the place in columns of the field with a name, or else with that heading, or -1.
func (l *loader) find(name string) int {
	for _, is := range []func(format.Field) bool{
		func(f format.Field) bool { return f.Name == name },
		func(f format.Field) bool { return f.Column == name },
		func(f format.Field) bool { return strings.EqualFold(f.Name, name) },
	} {
		if i := slices.IndexFunc(l.in.columns, is); i >= 0 {
			return i
		}
	}
	return -1
}

// field is find for a name that must be a field's.
func (l *loader) field(n *plan.Node, key string) int {
	name := l.Label(n, key)
	at := l.find(name)
	if at < 0 && name != "" {
		var names []string
		for _, f := range l.in.columns {
			names = append(names, f.Name)
		}
		l.Fail(n, fmt.Sprintf("%s has no field %s", l.what, fault.Quote(name)), cmp.Or(fault.DidYouMean(name, names), "add it to fields:"))
	}
	return at
}

// pick is find for a name that may also be of a value which is not stored.
func (l *loader) pick(name string, t column.Type) int {
	if at := l.find(name); at >= 0 {
		return at
	}
	l.in.columns = append(l.in.columns, format.Field{Name: name, Column: name, Type: t})
	return len(l.in.columns) - 1
}

func (l *loader) readTime() {
	if n := l.m.Get("time"); strings.EqualFold(l.Label(n, "time"), "committed") && l.find("committed") < 0 {
		l.Fail(n, "time: committed is for a side, and an input's time names a field", "leave it out, and an event happens when it arrives")
	} else if n != nil {
		l.in.time = l.timestamp(n, l.field(n, "time"))
	} else if at := l.find(l.Label(l.Side.Find("time"), "time")); at >= 0 && l.in.columns[at].Type == timeType {
		l.in.time = at
	}
}

func (l *loader) timestamp(n *plan.Node, at int) int {
	if at >= 0 && l.in.columns[at].Type != timeType && l.in.columns[at].Type.Kind != column.None {
		l.Fail(n, fmt.Sprintf("%s is %s, which tells no moment", l.in.columns[at].Name, l.in.columns[at].Type), "name a field that is a timestamp")
	}
	return at
}

func (l *loader) readDeleted() {
	n := l.m.Get("deleted")
	if n == nil {
		return
	}
	if !l.in.keyed {
		l.Fail(n, l.what+" has no key, so a message cannot say which event is deleted", "add key: with the fields that identify an event")
	}
	if l.in.deleted = l.conditions(n, "deleted"); !n.IsMapping() {
		l.in.deleted = []condition{{column: l.pick(l.Label(n, "deleted"), textType)}}
	}
}

// conditions reads a mapping of names to the values that they must have.
func (l *loader) conditions(n *plan.Node, key string) (all []condition) {
	if n == nil || !n.IsMapping() {
		return nil
	}
	l.Pairs(n, key, "", func(name, values *plan.Node) {
		all = append(all, condition{l.pick(l.Label(name, "a field's name"), textType), l.labels(values, key)})
	})
	return all
}

func (l *loader) readHeartbeat(n *plan.Node) {
	s := l.Settings(n, "a heartbeat", "time", "when", "sender", "senders")
	if l.in.time < 0 && l.m.Get("time") == nil {
		l.Fail(n, "a heartbeat speaks of the events' own times, and "+l.what+" does not say where those are", "add time: with the name of a timestamp field")
	}
	h := &heartbeat{when: l.conditions(s.Get("when"), "when"), time: l.in.time, sender: -1, senders: l.labels(s.Get("senders"), "senders")}
	if when := s.Get("when"); when != nil && h.when == nil {
		l.Fail(when, "when must give a field and its value in a heartbeat", "write it as in when: {type: tick}")
	}
	name := l.Label(s.Get("time"), "a heartbeat's time")
	if lower := strings.ToLower(name); lower == "true" || lower == "yes" || name == "" && h.when == nil {
		name = "heartbeat"
	} else if noName.MatchString(name) {
		l.Fail(n, "heartbeat cannot be "+fault.Quote(name)+", since it says which messages are heartbeats", `write heartbeat: true and send {"heartbeat": TIME} as often as you like, or give lateness: in its place`)
	}
	if name != "" {
		h.time = l.timestamp(cmp.Or(s.Get("time"), n), l.pick(name, timeType))
	}
	if h.when == nil && h.time == l.in.time {
		l.Fail(n, "every event has "+name+", so each would be taken for a heartbeat", "say what marks one, as in heartbeat: {when: {type: tick}}")
	}
	if s.Get("sender") != nil {
		l.Needed(s, "senders", "list them all, since the safe point must wait for one that has yet to be heard")
	}
	if h.senders != nil {
		h.sender = l.pick(cmp.Or(l.Label(s.Get("sender"), "sender"), "sender"), textType)
	}
	l.in.heartbeat = h
}
