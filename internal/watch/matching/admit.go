package matching

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/watch/matching/hold"
)

// What the source knows of a row. Its entry has its print for an id, the hop to which it was sent for a route, and when it was last heard of for a note.
const (
	unknown = iota
	inPlay
	refused // its last version is in quarantine
	altered // it has changed since it froze, with this print
)

// subject is the row whose changes are being applied.
type subject struct {
	entry
	print   uint64
	state   uint8
	stored  hold.Item
	sent    route  // where an earlier round sent it
	message []byte // that sends its last version, or empty
	dirty   bool
}

// admitting is a task's scratch for the source.
type admitting struct {
	truncates []string
	subject   subject
	versions  []version
	images    [2][]image
	items     []hold.Item
	data      []byte
}

// admit applies the round's changes, row by row in the order in which they were made.
func (t *task) admit() {
	t.releasePostponed()
	t.takeOrders()
	t.noteTruncates()
	if len(t.Truncates) > 0 && t.horizon != hold.Never {
		t.sweep()
	}
	n := t.source
	for _, first := range t.piles.sort(n.letters) {
		from := len(t.versions)
		for i := first; i >= 0; i = n.letters[i].next {
			t.versions = append(t.versions, version{})
			t.versions[len(t.versions)-1].parse(n.letters[i].body)
		}
		if pile := t.versions[from:]; len(pile) > 1 {
			slices.SortStableFunc(pile, func(a, b version) int {
				return cmp.Or(strings.Compare(a.key, b.key), cmp.Compare(a.time, b.time), strings.Compare(sourceOf(a.origin), sourceOf(b.origin)), cmp.Compare(a.seq, b.seq))
			})
		}
		if len(t.versions) >= 2*batchRows {
			t.applyVersions()
		}
	}
	t.applyVersions()
	n.letters = emptied(n.letters)
	t.curbForPostponed()
}

func (t *task) applyVersions() {
	for rest := t.versions; len(rest) > 0; {
		some := t.cleanVersions(rest)
		var next [2]int
		for i := range some {
			t.source.expect(i, len(some), func(i int) uint64 { return some[i].id })
			v, s := &some[i], &t.subject
			if v.id != s.hash || v.key != s.key || v.side != s.side {
				t.putAway()
				t.takeUp(v)
			}
			var c *cleaned
			if v.after != "" {
				c = &t.rules[v.side].rows[next[v.side]]
				if next[v.side]++; v.problem != "" {
					c.reason, c.problem = unreadable, v.problem
				}
			}
			t.apply(s, v, c)
		}
		rest = rest[len(some):]
	}
	t.putAway()
	t.versions = emptied(t.versions)
}

// cleanVersions takes as many as there is room for, and returns those.
func (t *task) cleanVersions(versions []version) []version {
	images := [2][]image{t.images[0][:0], t.images[1][:0]}
	for i := range versions {
		if v := &versions[i]; len(images[v.side]) == t.rules[v.side].typer.room {
			versions = versions[:i]
			break
		} else if v.after != "" {
			images[v.side] = append(images[v.side], v.after)
		}
	}
	t.images = images
	for side, r := range t.rules {
		if len(images[side]) == 0 {
			continue
		}
		rows := r.begin(len(images[side]))
		for i := range versions {
			if v := &versions[i]; v.side == side && v.after != "" {
				rows[0].id, rows = v.id, rows[1:]
			}
		}
		b, remaining := r.read(images[side])
		r.finish(0, b, remaining)
		clear(images[side])
	}
	return versions
}

func (t *task) takeUp(v *version) {
	s := &t.subject
	t.items = t.source.table.Load(t.items[:0], v.id)
	for _, item := range t.items {
		if s.parse(column.String(item.Data)); s.key == v.key && s.side == v.side {
			s.print, s.id, s.state, s.stored, s.sent = s.id, v.id, item.State, item, s.route
			return
		}
	}
	s.entry = entry{hash: v.id, id: v.id, side: v.side, key: v.key}
}

// putAway stores the subject, and sends on what its changes come to.
func (t *task) putAway() {
	s := &t.subject
	if s.dirty {
		t.source.table.Remove(&s.stored)
		if s.sent != "" && (s.state != inPlay || len(s.message) > 0) {
			t.tell(retracted, s.sent.first(), &s.entry)
			s.sent = ""
		}
		if s.route = s.sent; len(s.message) > 0 {
			var room [hopBytes]byte
			copy(room[:], s.message[1:])
			s.route = route(t.mail.Keep(room[:]))
			t.send(append(t.message[:0], s.message...))
		}
		if s.state != unknown {
			s.id = s.print
			t.data = s.append(t.data[:0])
			t.source.table.Add(t.data, s.state)
		}
	}
	*s = subject{message: s.message[:0]}
	s.side = -1
}

// enter puts a version of the subject in play.
func (t *task) enter(s *subject, c *cleaned) {
	e := s.entry
	e.origin = sourceOf(e.origin) // all that file order needs
	e.flags, e.route, e.note, e.record = c.flags, c.route, c.note, c.record
	to := t.firstHop(&e, t.source)
	e.hash = to.hash
	s.message = e.append(binary.LittleEndian.AppendUint16(append(s.message[:0], put), uint16(to.node)))
	s.state, t.Late = inPlay, min(t.Late, s.spoils())
	t.Figures.InPlay++
	t.Ahead.add(&s.entry, t.Decided)
}

// firstHop returns where a row goes that a node leaves. An optional row that no pass uses is nobody's counterpart.
func (t *task) firstHop(e *entry, from *node) hop {
	to := t.onward(e, from.number+1)
	if e.flags&isOptional != 0 && from.kind != keyNode && to.node >= t.firstKey {
		return hop{t.end.number, e.id}
	}
	return to
}

// retire keeps only the prints of the rows that are done with.
func (t *task) retire() {
	var e entry
	for at, l := range t.source.settled {
		t.source.expect(at, len(t.source.settled), func(i int) uint64 { return t.source.settled[i].hash })
		t.items = t.source.table.Load(t.items[:0], l.hash)
		for i := range t.items {
			if e.parse(column.String(t.items[i].Data)); t.items[i].State != inPlay || e.time != int64(word(l.body[8:])) {
				continue
			}
			print := hold.Print{Word: e.id}
			if t.Figures.InPlay--; l.kind == matched {
				print = hold.Print{Word: e.id | frozenBit, Tag: t.join(e.side, e.origin, e.heard())}
				t.Figures.Frozen++
			} else {
				t.Figures.Dropped++
			}
			t.prints.Add(e.side, rowOf(l.hash, e.key), print, e.time)
			t.Ahead.remove(&e, t.Decided)
			t.source.table.Remove(&t.items[i])
			break
		}
	}
}
