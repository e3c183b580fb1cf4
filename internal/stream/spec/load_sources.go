package spec

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/stream/change"
)

var (
	databaseKeys = []string{"replicas", "markers", "slot", "publication"}
	topicKeys    = []string{"format", "topics", "lateness", "heartbeats", "zone", "types"}

	slotName    = regexp.MustCompile(`^[a-z0-9_]{1,63}$`)
	markersName = regexp.MustCompile(`^[^.]{1,64}\.[^.]{1,64}$`)
	topicName   = regexp.MustCompile(`^[A-Za-z0-9._-]{1,249}$`)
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

func (l *loader) topics(m entry, count int) func(*Source, int) {
	l.refuse(m, "topics", databaseKeys...)
	format := l.Choice(l.need(m, "format", "add format: debezium, canal or goldengate"), "format", "debezium", "canal", "goldengate")
	var topics []series
	if m.mapping != nil {
		l.need(m, "topics", "add topics: with the names of those to read")
		l.labels(m, "topics", mostEntries, func(n *plan.Node, _ string) {
			if l.spend(n, count) {
				topics = append(topics, l.spelled(n, "a topic", count, topicName, topicMend))
			}
		})
		if m.Get("heartbeats") == nil {
			l.need(m, "lateness", "say how long a change may take to reach its topic, as in lateness: 30s, or name the writer's topic under heartbeats:, since there is no safe point without one of them")
		} else if n := m.Get("lateness"); n != nil {
			l.Fail(n, "a source has both lateness and heartbeats", "keep one: heartbeats need no guess at the delay")
		}
	}
	lateness := l.duration(m, "lateness", time.Millisecond, 30*day, 0)
	heartbeats := l.spelled(m.Get("heartbeats"), "heartbeats", count, topicName, topicMend)
	zone, types := l.zone(m.Get("zone")), l.types(m.Get("types"))
	return func(s *Source, step int) {
		s.Format, s.Lateness, s.Heartbeats, s.Zone, s.Types = format, lateness, heartbeats.at(step), zone, types
		for _, topic := range topics {
			s.Topics = append(s.Topics, topic.at(step))
		}
	}
}

func (l *loader) zone(n *plan.Node) *time.Location {
	name := l.Label(n, "zone")
	if name == "" {
		return time.UTC
	}
	zone := column.LoadZone(name)
	if zone == nil {
		l.Fail(n, "there is no zone "+fault.Quote(name), "write one such as Asia/Shanghai, UTC or +08:00")
	}
	return zone
}

var (
	sizedDecimal = regexp.MustCompile(`(?i)^decimal\s*\(\s*(\d{1,4})\s*(?:,\s*(\d{1,4})\s*)?\)$`)
	kinds        = []string{"boolean", "integer", "decimal", "float", "text", "bytes", "date", "time", "timestamp", "instant", "json"}
)

func (l *loader) types(n *plan.Node) (types map[string]change.Column) {
	l.Pairs(n, "types", "amount: decimal(18,2)", func(key, value *plan.Node) {
		c := change.Column{Name: l.Label(key, "a column")}
		if m := sizedDecimal.FindStringSubmatch(l.Label(value, "a type")); m != nil {
			c.Kind = change.Decimal
			c.Size, _ = strconv.Atoi(m[1]) // they have at most four digits
			c.Scale, _ = strconv.Atoi(cmp.Or(m[2], "0"))
			if c.Size == 0 || c.Scale > c.Size {
				l.Fail(value, fmt.Sprintf("a decimal cannot have %d digits, %d of them after the point", c.Size, c.Scale), "write all its digits first, as in decimal(18,2)")
			}
		} else if c.Kind = change.Kind(l.Choice(value, "a type", kinds...)); c.Kind == change.Float {
			c.Size = 64
		}
		name := strings.ToLower(c.Name)
		if _, twice := types[name]; twice {
			l.Fail(key, fmt.Sprintf("the column %s has a type already, as letter case does not count", fault.Quote(c.Name)), "remove one")
		}
		if types == nil {
			types = map[string]change.Column{}
		}
		types[name] = c
	})
	return types
}
