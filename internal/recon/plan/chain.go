package plan

import (
	"slices"

	"github.com/tieout/tieout/internal/fault"
)

// Link says that a side holds the same records as a side of an earlier plan. Only tracing uses it.
type Link struct {
	Plan, Side string
	// Fields, of this side, and Earlier, of that one, are equal in pairs for one record.
	Fields, Earlier []string
	// Days is how far apart the record's two business dates may be.
	Days int
}

// LinkDays is the Days of a link that gives none.
const LinkDays = 31

// readLinks runs after the rules, since the books keep cleaned rows.
func (s *sideScope) readLinks(n *node) (links []Link) {
	const mostLinks, mostDays = 100, 3660
	for _, item := range s.filledList(n, "continues", mostLinks, "write continues: {plan: NAME, side: NAME, on: [FIELD]}") {
		m := s.mapping(item, "continues", "plan", "side", "on", "days")
		if m == nil {
			continue
		}
		link := Link{
			Plan: s.label(s.need(m, "plan", "add plan: with the name of the earlier plan"), "plan"),
			Side: s.label(s.need(m, "side", "add side: with the earlier plan's side that has these records"), "side"),
			Days: int(s.count(m.get("days"), "days", 0, mostDays, LinkDays)),
		}
		for _, e := range s.pairs(s.need(m, "on", "add on: with the fields that identify a record, as in on: [txn_id]")) {
			own, earlier := s.label(e.key, "an entry of on"), s.label(e.value, "an entry of on")
			if own != "" && !s.open && !slices.ContainsFunc(s.side.Fields, func(f Field) bool { return f.Name == own }) {
				s.fail(s.place(e.key), s.side.Name+" has no field "+fault.Quote(own),
					s.suggest(own, s.names, "name one of its fields; if the earlier plan calls it otherwise, write on: {here: there}"))
			}
			link.Fields, link.Earlier = append(link.Fields, own), append(link.Earlier, earlier)
		}
		links = append(links, link)
	}
	return links
}

// pairs reads a mapping of names, or a list in which each stands for itself.
func (l *loader) pairs(n *node) (entries []entry) {
	if n != nil && n.kind == mappingNode && len(n.entries) > 0 {
		return n.entries
	}
	for _, item := range l.filledList(n, "on", maxFields, "list the fields that identify a record") {
		entries = append(entries, entry{item, item})
	}
	return entries
}
