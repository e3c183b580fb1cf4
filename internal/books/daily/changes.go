package daily

import (
	"bufio"
	"strings"

	"github.com/tieout/tieout/internal/books"
)

// changes follows what a recording does to breaks.
type changes struct {
	list     *bufio.Writer // for the log: each break's new state
	assigned []byte        // and each one's new assignee

	net     map[string]change // nil for a new last date, which has no past to compare with
	flooded bool
	counts  map[Change]int64 // of those beyond what net holds
}

// change is a break before the recording, and now. A new one had no state.
type change struct {
	from, to   books.State
	was, until books.Place
	disturbed  bool // its fields or its place in file order have changed
}

// mostTracked bounds the memory. Past it, every later date is replayed, and a break that changes twice counts twice.
const mostTracked = 200_000

func (c *changes) track() { c.net, c.counts = map[string]change{}, map[Change]int64{} }

func (c *changes) note(b *books.Break, state books.State, until books.Place) {
	c.list.WriteString(b.ID)
	c.list.WriteByte(' ')
	c.list.WriteString(string(state))
	c.list.WriteByte('\n')
	if !c.amend(b, func(n *change) { n.to, n.until = state, until }) && c.net != nil {
		c.counts[change{from: b.State, to: state, until: 1}.kind()]++
	}
}

func (c *changes) disturb(b *books.Break) { c.amend(b, func(n *change) { n.disturbed = true }) }

func (c *changes) amend(b *books.Break, edit func(*change)) bool {
	n, known := c.net[b.ID]
	if c.net == nil || !known && len(c.net) == mostTracked {
		c.flooded = true
		return false
	}
	if !known {
		n = change{from: b.State, to: b.State, was: b.Until, until: b.Until}
	}
	edit(&n)
	c.net[strings.Clone(b.ID)] = n
	return true
}

func (c *changes) assign(b *books.Break) {
	c.assigned = append(append(append(append(c.assigned, b.ID...), ' '), b.Assignee...), '\n')
}

// has reports whether a break may have changed, so that the runs which carry it will be replayed.
func (c *changes) has(id string) bool {
	_, known := c.net[id]
	return known || c.flooded
}

// reach reports whether a later run would now be handed other rows than it was.
func (c *changes) reach(p books.Place) bool {
	for _, n := range c.net {
		if was, is := n.was >= p, n.until >= p; was != is || is && n.disturbed {
			return true
		}
	}
	return c.flooded
}

func (n change) kind() Change {
	switch {
	case n.from == n.to && n.was == n.until:
		return ""
	case n.from == n.to:
		return Redated
	case n.to == books.Opened && n.from == "":
		return NewBreak
	case n.to == books.Opened:
		return Reopened
	}
	return Change(n.to)
}
