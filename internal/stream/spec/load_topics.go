package spec

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/stream/change"
)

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
	decimals, widths := l.decimals(m), l.widths(m.Get("widths"))
	skip := l.labels(m, "skip", mostEntries, func(n *plan.Node, text string) {
		if !messageName.MatchString(text) {
			l.Fail(n, "skip cannot have "+fault.Quote(text), "name a message as topic/partition/offset")
		}
	})
	return func(s *Source, step int) {
		s.Format, s.Lateness, s.Heartbeats, s.Zone, s.Types = format, lateness, heartbeats.at(step), zone, types
		s.Decimals, s.Widths, s.Skip = decimals, widths, skip
		for _, topic := range topics {
			s.Topics = append(s.Topics, topic.at(step))
		}
	}
}

func (l *loader) decimals(m entry) string {
	return cmp.Or(l.Choice(m.Get("decimals"), "decimals", "string", "precise"), "string")
}

func (l *loader) widths(n *plan.Node) map[string]int {
	widths := map[string]int{}
	l.Pairs(n, "widths", "core.trades: 12", func(key, value *plan.Node) {
		name := strings.ToLower(l.Label(key, "a table"))
		if name != "" && !strings.Contains(name, ".") {
			l.Fail(key, fault.Quote(name)+" does not name both a database and a table", "write database.table")
		}
		widths[name] = int(l.Count(value, "a width", 1, mostEntries))
	})
	return widths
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
	finerTime    = regexp.MustCompile(`(?i)^(time|timestamp)\s*\(\s*(\d)\s*\)$`)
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
		} else if m := finerTime.FindStringSubmatch(l.Label(value, "a type")); m != nil {
			c.Kind, c.Scale = change.Kind(strings.ToLower(m[1])), max(int(m[2][0]-'0'+2)/3*3, 3)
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
