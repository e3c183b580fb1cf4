package matching

import (
	"slices"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/watch/matching/hold"
)

// The bits of an item's state, besides hold.Waits. The lowest say where the node has sent the row.
const (
	stays     = 0 // it is matched for now, or merged into another, or at the end
	left      = 1 // to the next node
	disagreed = 2 // past the passes
	failed    = 3 // to the end, as is a promised row
	whereBits = 3

	hasNote  = 1 << 2 // what was sent is not just the entry
	hasTaken = 1 << 3 // the note is of a counterpart that went to another row
	isFrozen = 1 << 4 // it is done with, and stays only because the others' fates depend on it
	isOpen   = 1 << 5 // at the end: it has been reported

	stands = hasTaken // at the end: it waits, and the break of an earlier version of it is still open

	wasMatched = isFrozen | hasTaken // and not dropped as optional
)

// item is a row at a node.
type item struct {
	entry
	hold.Item
	verdict
	gone bool
}

func (it *item) is(bit uint8) bool { return it.State&bit != 0 }

// bucket is the items that share a hash, in file order.
type bucket struct {
	from, to      int
	dirty, shrunk bool // a row has come or gone; gone
	due           bool
}

// work is some buckets of one node, which are decided together.
type work struct {
	items   []item
	buckets []bucket
	arena   column.Arena

	loaded  []hold.Item
	places  map[uint64]int // by id, in a large bucket
	crowd   []letter
	some    []*item
	records [2][]string
	ids     []uint64
	data    []byte
}

func (w *work) reset() {
	w.items, w.buckets, w.some = emptied(w.items), w.buckets[:0], emptied(w.some)
	w.arena.Reset()
}

func (w *work) join(a, b route) route {
	if a == "" || b == "" {
		return a + b
	}
	return route(column.String(append(append(w.arena.Alloc(len(a) + len(b))[:0], a...), b...)))
}

// load adds a hash's items, and returns where they start.
func (w *work) load(n *node, hash uint64) (from int) {
	from, w.loaded, w.places = len(w.items), n.table.Load(w.loaded[:0], hash), nil
	for _, stored := range w.loaded {
		w.add(stored)
	}
	return from
}

func (w *work) add(stored hold.Item) {
	w.items = slices.Grow(w.items, 1)[:len(w.items)+1] // what lies beyond the length is clear
	it := &w.items[len(w.items)-1]
	it.Item = stored
	if it.parse(column.String(stored.Data)); w.places != nil {
		w.places[it.id] = len(w.items) - 1
	}
}

// find returns an item of the last bucket, or nil.
func (w *work) find(from int, id uint64) *item {
	const few = 16
	if len(w.items)-from <= few {
		for i := from; i < len(w.items); i++ {
			if it := &w.items[i]; it.id == id && !it.gone {
				return it
			}
		}
		return nil
	}
	if w.places == nil {
		w.places = make(map[uint64]int, len(w.items)-from)
		for i := from; i < len(w.items); i++ {
			w.places[w.items[i].id] = i
		}
	}
	if i, ok := w.places[id]; ok && !w.items[i].gone {
		return &w.items[i]
	}
	return nil
}

// close leaves the last bucket's items in file order.
func (w *work) close(b bucket) {
	if b.shrunk {
		w.items = w.items[:b.from+len(slices.DeleteFunc(w.items[b.from:], func(it item) bool { return it.gone }))]
	}
	items := w.items[b.from:]
	if len(items) == 2 && items[1].compare(&items[0].entry) < 0 {
		items[0], items[1] = items[1], items[0]
	} else if len(items) > 2 {
		slices.SortFunc(items, func(a, b item) int { return a.compare(&b.entry) })
	}
	if b.to = len(w.items); b.to > b.from {
		w.buckets = append(w.buckets, b)
	}
}

func (t *task) remove(n *node, it *item) {
	n.table.Remove(&it.Item)
	it.gone = true
}

// rewrite is for an item whose entry has changed. It is stored again when it is next kept.
func (t *task) rewrite(n *node, it *item) {
	n.table.Remove(&it.Item)
	w := &t.work
	w.data = it.append(w.data[:0])
	it.Data = w.arena.Alloc(len(w.data))
	copy(it.Data, w.data)
}
