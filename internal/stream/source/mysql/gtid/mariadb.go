package gtid

import (
	"slices"
	"strconv"
	"strings"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"
)

// MariaDB's sets name only the last transaction of each domain.
type MariaDB struct{}

func parseList(text string) (list []GTID, err error) {
	for part := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
		g, err := gomysql.ParseMariadbGTID(part)
		if err != nil {
			return nil, err
		}
		list = append(list, GTID{Domain: g.DomainID, Server: g.ServerID, Number: g.SequenceNumber})
	}
	return list, nil
}

// each reports whether every transaction of a set is reached by one of another.
func each(set, other string, reaches func(ours, theirs GTID) bool) bool {
	a, errA := parseList(set)
	b, errB := parseList(other)
	return errA == nil && errB == nil && !slices.ContainsFunc(a, func(ours GTID) bool {
		return !slices.ContainsFunc(b, func(theirs GTID) bool {
			return ours.Domain == theirs.Domain && ours.Number <= theirs.Number && reaches(ours, theirs)
		})
	})
}

// Within is false if either set cannot be read.
func (MariaDB) Within(set, other string) bool {
	return each(set, other, func(_, _ GTID) bool { return true })
}

// Holds takes gtid_binlog_state, which has the last transaction of each server. A higher
// number from another server proves nothing: a replica that was promoted too early counts on by itself.
func (MariaDB) Holds(history, set string) bool {
	return each(set, history, func(ours, theirs GTID) bool { return ours.Server == theirs.Server })
}

// Resume takes a domain's transactions for old only until its last done one has gone by. After that, a
// low number is new: without gtid_strict_mode, numbers need not rise.
func (MariaDB) Resume(done, from string) (Progress, error) {
	list, err := parseList(done)
	if err != nil {
		return nil, err
	}
	start, err := parseList(from)
	p := &domains{}
	for _, g := range list {
		p.all = append(p.all, domain{g, !slices.Contains(start, g)})
	}
	return p, err
}

type domains struct {
	all  []domain
	last GTID
}

type domain struct {
	GTID
	behind bool
}

func (p *domains) Add(g GTID) bool {
	p.last = g
	for i := range p.all {
		switch d := &p.all[i]; {
		case d.Domain != g.Domain:
		case d.behind && g.Number <= d.Number:
			d.behind = d.GTID != g
			return false
		default:
			*d = domain{GTID: g}
			return true
		}
	}
	p.all = append(p.all, domain{GTID: g})
	return true
}

func appendTriple(dst []byte, g *GTID) []byte {
	dst = append(strconv.AppendUint(dst, uint64(g.Domain), 10), '-')
	dst = append(strconv.AppendUint(dst, uint64(g.Server), 10), '-')
	return strconv.AppendUint(dst, g.Number, 10)
}

func (p *domains) AppendLast(dst []byte) []byte { return appendTriple(dst, &p.last) }

func (p *domains) AppendSet(dst []byte) []byte {
	for i := range p.all {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendTriple(dst, &p.all[i].GTID)
	}
	return dst
}
