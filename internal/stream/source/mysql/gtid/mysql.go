package gtid

import (
	"slices"
	"strconv"
	"strings"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/google/uuid"
)

// MySQL's sets list every transaction, as ranges of numbers for each origin.
type MySQL struct{}

// Within is false if either set cannot be read.
func (MySQL) Within(set, other string) bool {
	a, errA := gomysql.ParseMysqlGTIDSet(set)
	b, errB := gomysql.ParseMysqlGTIDSet(other)
	return errA == nil && errB == nil && b.Contain(a)
}

// Holds takes gtid_executed.
func (m MySQL) Holds(history, set string) bool { return m.Within(set, history) }

// Resume needs no start, since the set itself says what is in it.
func (MySQL) Resume(done, _ string) (Progress, error) {
	set, err := gomysql.ParseMysqlGTIDSet(done)
	if err != nil {
		return nil, err
	}
	p := &ranges{}
	for id, tags := range *set.(*gomysql.MysqlGTIDSet) {
		for tag, spans := range tags {
			p.origin(id, tag.String()).spans = spans
		}
	}
	slices.SortFunc(p.origins, func(a, b *origin) int { return strings.Compare(a.name, b.name) })
	return p, nil
}

type ranges struct {
	origins []*origin
	last    *origin
	number  int64
}

type origin struct {
	id        [16]byte
	tag, name string
	spans     gomysql.IntervalSlice
	text      []byte // empty when it is out of date
}

func (p *ranges) origin(id [16]byte, tag string) *origin {
	for _, o := range p.origins {
		if o.id == id && o.tag == tag {
			return o
		}
	}
	o := &origin{id: id, tag: tag, name: strings.TrimSuffix(uuid.UUID(id).String()+":"+tag, ":")}
	p.origins = append(p.origins, o)
	return o
}

func (p *ranges) Add(g GTID) bool {
	o, n := p.origin(g.Origin, g.Tag), int64(g.Number)
	p.last, p.number = o, n
	switch end := len(o.spans) - 1; {
	case end >= 0 && o.spans[end].Stop == n:
		o.spans[end].Stop++
	case slices.ContainsFunc(o.spans, func(s gomysql.Interval) bool { return s.Start <= n && n < s.Stop }):
		return false
	default:
		o.spans = append(o.spans, gomysql.Interval{Start: n, Stop: n + 1}).Normalize()
	}
	o.text = o.text[:0]
	return true
}

func (p *ranges) AppendLast(dst []byte) []byte {
	return strconv.AppendInt(append(append(dst, p.last.name...), ':'), p.number, 10)
}

func (p *ranges) AppendSet(dst []byte) []byte {
	for i, o := range p.origins {
		if len(o.text) == 0 {
			o.text = append(o.text, o.name...)
			for _, s := range o.spans {
				if o.text = strconv.AppendInt(append(o.text, ':'), s.Start, 10); s.Stop-1 > s.Start {
					o.text = strconv.AppendInt(append(o.text, '-'), s.Stop-1, 10)
				}
			}
		}
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(dst, o.text...)
	}
	return dst
}
