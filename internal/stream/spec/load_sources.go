package spec

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/plan"
)

var (
	databaseKeys = []string{"replicas", "markers", "slot", "publication"}
	topicKeys    = []string{"format", "topics", "lateness", "heartbeats", "zone", "types", "decimals", "widths", "skip"}

	slotName    = regexp.MustCompile(`^[a-z0-9_]{1,63}$`)
	markersName = regexp.MustCompile(`^[^.]{1,64}\.[^.]{1,64}$`)
	topicName   = regexp.MustCompile(`^[A-Za-z0-9._-]{1,249}$`)
	messageName = regexp.MustCompile(`^[A-Za-z0-9._-]{1,249}/(0|[1-9]\d{0,8})/(0|[1-9]\d{0,17})$`)
)

const (
	slotMend  = "use up to 63 lower-case letters, digits and _"
	topicMend = "name one topic in full, with letters, digits, dots, - and _"
)

func (l *loader) sources(n *plan.Node) {
	l.each(n, "sources", "shop: postgres://db.example/shop", mostSources, func(key, value *plan.Node) {
		if !l.source(key, value) {
			l.lacking = true
		}
	})
	l.names = slices.Sorted(maps.Keys(l.c.places))
}

// source reads one entry, which a range in its name makes into many sources.
func (l *loader) source(key, value *plan.Node) bool {
	names, ok := l.series(key, l.Label(key, "the name of a source"))
	if !ok {
		return false
	}
	m := l.entry(value, "a source", slices.Concat([]string{"url", "connection"}, databaseKeys, topicKeys)...)
	address := l.addresses(m, names.count, postgres, mysql, kafka)
	var fill func(s *Source, step int)
	if address.family == kafka || address.family == "" && cmp.Or(m.Get("format"), m.Get("topics")) != nil {
		fill = l.topics(m, names.count)
	} else {
		fill = l.database(m, address.family, names.count)
	}
	for step := range max(names.count, 1) {
		s := &Source{Name: names.at(step), Address: address.at(step), Zone: time.UTC}
		if !l.checkName(key, s.Name, "a source") {
			return false
		}
		if i, taken := l.c.places[s.Name]; taken {
			l.Fail(key, fmt.Sprintf("there is a source %s already, on line %d", s.Name, l.c.Sources[i].Place.Line), "give each a name of its own")
			return false
		}
		if len(l.c.Sources) == mostSources {
			l.Fail(key, fmt.Sprintf("there are more than %d sources", mostSources), "share them among several captures")
			return false
		}
		fill(s, step)
		l.c.places[s.Name], l.c.Sources = len(l.c.Sources), append(l.c.Sources, s)
	}
	return true
}

func (l *loader) database(m entry, f family, count int) func(*Source, int) {
	l.refuse(m, "a database", topicKeys...)
	allowed := []family{f}
	switch f {
	case postgres:
		l.refuse(m, "PostgreSQL", "markers")
	case mysql:
		l.refuse(m, "MySQL", "slot", "publication")
	default:
		allowed = []family{postgres, mysql}
	}
	var replicas []written
	for _, n := range l.List(m.Get("replicas"), "replicas", 16) {
		replicas = append(replicas, l.addresses(l.entry(n, "a replica of this source", "url", "connection"), count, allowed...))
	}
	markers := l.spelled(m.Get("markers"), "markers", count, markersName, "write it as database.table")
	slot := l.spelled(m.Get("slot"), "slot", count, slotName, slotMend)
	publication := l.spelled(m.Get("publication"), "publication", count, slotName, slotMend)
	return func(s *Source, step int) {
		for _, replica := range replicas {
			s.Replicas = append(s.Replicas, replica.at(step))
		}
		usual := usualSlot(l.c.Name, s.Name)
		s.Markers, s.Slot, s.Publication = cmp.Or(markers.at(step), "tieout.markers"), cmp.Or(slot.at(step), usual), cmp.Or(publication.at(step), usual)
	}
}

// usualSlot ends a name in its hash if PostgreSQL would cut it short.
func usualSlot(capture, source string) string {
	const longest = 63
	name := strings.ReplaceAll("tieout_"+capture+"_"+source, "-", "_")
	if len(name) > longest {
		name = fmt.Sprintf("%s_%016x", name[:longest-17], xxh3.HashString(name))
	}
	return name
}

// spelled returns a value of a source, which is empty unless it has the right form.
func (l *loader) spelled(n *plan.Node, what string, count int, form *regexp.Regexp, mend string) series {
	text := l.Label(n, what)
	if text == "" {
		return series{}
	}
	s, ok := l.inStep(n, text, count)
	if ok && form.MatchString(s.at(max(count-1, 0))) {
		return s
	}
	if ok {
		l.Fail(n, fmt.Sprintf("%s cannot be %s", what, fault.Quote(text)), mend)
	}
	return series{}
}
