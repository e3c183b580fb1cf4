package metric

import (
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/digest"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/metric/query"
	"github.com/tieout/tieout/internal/wire"
)

// The first bytes of the second step's messages.
const (
	differenceMessage = 'd'
	obeyedMessage     = 'o' // the key of a finding whose order has been seen to
)

// differences is the net effect of a round on some groups.
type differences struct {
	*query.Program
	byDimensions map[string]*difference
	inOrder      []*difference
}

type difference struct {
	dimensions string
	since      int64 // the time of its earliest change
	rows       int64
	parts      []part // by aggregate
}

// part is the change in an aggregate's values: in their count and sum, or if it keeps each, in how often each occurs.
type part struct {
	count  int64
	sum    total
	occurs map[string]int64
}

// keepsValues reports whether an aggregate must know its values to lose one.
func keepsValues(a query.Aggregate) bool {
	return a.Distinct || a.Func == query.Min || a.Func == query.Max
}

// groupID is 128 bits of a hash for which nobody can make two groups alike.
func groupID(dimensions string) string { return digest.Of(wire.Bytes(dimensions))[:32] }

func (ds *differences) of(dimensions string, at int64) *difference {
	d := ds.byDimensions[dimensions]
	if d == nil {
		if ds.byDimensions == nil {
			ds.byDimensions = map[string]*difference{}
		}
		d = &difference{dimensions: strings.Clone(dimensions), since: at, parts: make([]part, len(ds.Aggregates))}
		ds.byDimensions[d.dimensions], ds.inOrder = d, append(ds.inOrder, d)
	}
	d.since = min(d.since, at)
	return d
}

func (p *part) occur(value string, times int64) {
	if p.occurs == nil {
		p.occurs = map[string]int64{}
	}
	if times += p.occurs[value]; times == 0 {
		delete(p.occurs, value)
	} else {
		p.occurs[strings.Clone(value)] = times
	}
}

// add counts a row's contribution in, or with a sign below zero, out.
func (ds *differences) add(contribution change.Row, sign, at int64) {
	cell, rest := contribution.Next()
	d := ds.of(column.String(cell), at)
	d.rows += sign
	for i, a := range ds.Aggregates {
		cell, rest = rest.Next()
		switch p := &d.parts[i]; {
		case cell == nil:
		case keepsValues(a):
			p.occur(column.String(cell), sign)
		case a.Func == query.Sum:
			p.sum.add(column.String(cell), sign)
			fallthrough
		default:
			p.count += sign
		}
	}
}

func (ds *differences) send(turn *job.Turn) {
	var m []byte
	for _, d := range ds.inOrder {
		m = wire.AppendText(append(m[:0], differenceMessage), d.dimensions)
		m = wire.AppendInt(wire.AppendInt(m, d.since), d.rows)
		for i := range d.parts {
			p := &d.parts[i]
			m = wire.AppendInt(p.sum.append(wire.AppendInt(m, p.count)), len(p.occurs))
			for value, times := range p.occurs {
				m = wire.AppendInt(wire.AppendText(m, value), times)
			}
		}
		turn.Send(turn.Owner([]byte(groupID(d.dimensions))), m)
	}
}

// merge adds what send wrote for one group.
func (ds *differences) merge(r wire.Reader) {
	d := ds.of(r.Text(), r.Int())
	d.rows += r.Int()
	for i := range d.parts {
		p := &d.parts[i]
		p.count += r.Int()
		p.sum.merge(&r)
		for range r.Int() {
			p.occur(r.Text(), r.Int())
		}
	}
}
