package invariant

import (
	"cmp"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/wire"
)

// kind starts each message.
type kind uint8

const (
	// From the sifter to the ledger.
	written   kind = iota // a row's new state, or a change
	read                  // a row that a snapshot found
	replayed              // what was in quarantine
	discarded             // likewise
	truncated
	busy // the sender has sent something, which every ledger must know if they are stalled

	// From the ledger to the judge.
	joins
	leaves
	reveals  // the group had a row that was not known, so what was made of it until now proves nothing
	sweeping // the sender has not got to the end of a truncation
)

// stamp is a change's place in the order of rounds.
type stamp struct {
	time   int64
	source string
	seq    int64
}

func (a stamp) compare(b stamp) int {
	if a.time != b.time {
		return cmp.Compare(a.time, b.time)
	}
	return cmp.Or(strings.Compare(a.source, b.source), cmp.Compare(a.seq, b.seq))
}

func (a stamp) append(dst []byte) []byte {
	return wire.AppendInt(wire.AppendText(wire.AppendInt(dst, a.time), a.source), a.seq)
}

func readStamp(r *wire.Reader) stamp { return stamp{r.Int(), r.Text(), r.Int()} }

// sifted is what one change means to one feed.
type sifted struct {
	kind kind
	stamp
	feed int
	// name is the row's or the change's, for people and for the ledger. A truncation has its origins there.
	name, origin string
	// now and was are the memberships of the row after the change, and of its image before.
	now, was memberships
	// problem says why it cannot be judged. The evidence is then all that a replay needs.
	problem, evidence string
}

func (m *sifted) append(dst []byte) []byte {
	dst = wire.AppendInt(m.stamp.append(wire.AppendInt(dst, m.kind)), m.feed)
	for _, text := range [...]string{m.name, m.origin, string(m.now), string(m.was), m.problem, m.evidence} {
		dst = wire.AppendText(dst, text)
	}
	return dst
}

func readSifted(r *wire.Reader) sifted {
	return sifted{kind(r.Int()), readStamp(r), int(r.Int()), r.Text(), r.Text(), memberships(r.Text()), memberships(r.Text()), r.Text(), r.Text()}
}

// membership is what a row or a change gives to one group, as a member of one set.
type membership struct {
	set   int
	group string
	// values has a cell for each of the set's measures, or a verdict if the member is a group by itself.
	values string
}

func (m membership) append(dst []byte) []byte {
	return wire.AppendText(wire.AppendText(wire.AppendInt(dst, m.set), m.group), m.values)
}

func readMembership(r *wire.Reader) membership { return membership{int(r.Int()), r.Text(), r.Text()} }

// memberships are some, one after another.
type memberships string

func (all memberships) each(yield func(membership) bool) {
	for r := wire.Reader(all); r != "" && yield(readMembership(&r)); {
	}
}

func (all memberships) has(wanted membership) bool {
	for m := range all.each {
		if m == wanted {
			return true
		}
	}
	return false
}

// entry is one step in the life of a group.
type entry struct {
	kind kind
	stamp
	membership
	evidence string
}

func (e *entry) append(dst []byte) []byte {
	return wire.AppendText(e.membership.append(e.stamp.append(wire.AppendInt(dst, e.kind))), e.evidence)
}

func readEntry(r *wire.Reader) entry {
	return entry{kind(r.Int()), readStamp(r), readMembership(r), r.Text()}
}

// A group's key starts with one of these.
const (
	keyedGroup = 'k' // the cells of by: follow
	loneGroup  = 'l' // the set's number follows, and the name of a member that is wrong by itself
)

func appendCell(dst []byte, v column.Value, t column.Type) []byte {
	switch dst = wire.AppendBool(dst, !v.Null); {
	case v.Null:
		return dst
	case t.Kind == column.Text:
		return wire.AppendText(dst, v.Text)
	}
	return wire.AppendNumber(dst, v.Number)
}

func readCell(r *wire.Reader, t column.Type) column.Value {
	switch {
	case !r.Bool():
		return column.Value{Null: true}
	case t.Kind == column.Text:
		return column.Value{Text: r.Text()}
	}
	return column.Value{Number: r.Number()}
}

func reader(b []byte) *wire.Reader {
	r := wire.Reader(column.String(b))
	return &r
}
