package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
)

// liveKinds are the keys that make a from keep coming. What they hold is the watch's to read.
var liveKinds = []string{"table", "topic", "http", "log"}

// Live is how a watch reads a side.
type Live struct {
	// Source names no file. Its last Shown fields are there only for show.
	Source
	Shown int
}

// Clock is a side's time.
type Clock struct {
	Origin
	// Value is a timestamp or a date, over the fields as they stand before the first sum or dedupe.
	// It is nil for the time of the change that brought the row.
	Value *expr.Expr
}

// IsLive reports whether only a watch can read the source.
func (s *Source) IsLive() bool { return s.Path == "" && s.Connection == "" && s.Query == "" }

func isLive(n *node) bool {
	return n != nil && slices.ContainsFunc(liveKinds, func(kind string) bool { return n.Find(kind) != nil })
}

// readLive takes the side's own fields and settings, and not those of an entry of its from. It reports whether the side has no other source.
func (s *sideScope) readLive(m *settings, r reading) (only bool) {
	n, only := cmp.Or(m.get("live"), m.get("from")), isLive(m.get("from"))
	switch {
	case m.get("live") == nil && !only:
		return false
	case m.get("live") != nil && only:
		s.fail(s.place(n), "this side's from: keeps coming already", "remove live:, or give from: the file or the query of the nightly run")
	case !isLive(n):
		s.fail(s.place(n), "live must say where the side's rows come from", "write live: {table: NAME}, or topic:, http: or log: in place of table:")
	}
	only = only || m.get("from") == nil && m.get("query") == nil
	if r.fields == nil && r.supplied == nil {
		if s.open = true; !m.unread {
			s.need(m, "fields", "list on the side itself the columns that a watch reads, as in fields: {ref: text, paid: decimal(2)}")
		}
		return only
	}
	s.side.Live = &Live{}
	s.side.Live.Place = s.place(n)
	s.side.Live.Fields, s.side.Live.Options = s.settle(r, false)
	if only {
		s.side.Sources = append(s.side.Sources, s.side.Live.Source)
	}
	return only
}

// readTime acts once: at the side's first sum or dedupe, which needs the rows in order of time, or else after its rules.
func (s *sideScope) readTime(beforeMerge bool) {
	n := s.time.node
	if n == nil || s.side.Time != nil {
		return
	}
	s.side.Time = &Clock{Origin: s.origin(n)}
	name := strings.TrimSpace(n.text)
	if _, isField := s.slots[name]; !isField && strings.EqualFold(name, "committed") {
		return
	}
	tree, err := s.tree(&s.time)
	if !s.report(n, err) {
		return
	}
	e, errs := expr.Check(tree, s)
	for _, err := range errs {
		if beforeMerge && strings.Contains(err.Problem, "has no field") {
			err.Problem += " before the first sum or dedupe"
		}
	}
	if !s.report(n, errs...) {
		return
	}
	if kind := e.Type.Kind; kind != column.Timestamp && kind != column.Date && (kind != column.None || !s.open && !s.args.Partial) {
		s.failIn(n, 0, fmt.Sprintf("the time must be a timestamp or a date, but this is %s", e.Type), "declare its field as timestamp, or write time: committed")
	}
	s.side.Time.Value = e
}
