package push

import (
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/tieout/tieout/internal/stream/change"
)

// view is one process's copy of a metric, as it stood at its last safe point.
type view struct {
	Metric

	mu sync.Mutex
	// why says what keeps it from being served, or is "".
	why     string
	opening opening
	turn    int
	table
	// through is the safe point, and staged has what has come since. A row that is gone has no JSON there.
	through int64
	staged  table
	// emptied says that staged takes the table's place.
	emptied bool
	history history
	cache   cache
}

// table is some rows by their keys.
type table struct {
	schema *change.Schema
	rows   map[string]row
	sum    uint64 // of the rows' hashes, by exclusive or
	bytes  int
}

type row struct {
	json string
	hash uint64
}

// rowOverhead is about what a row's key and its place in a map take.
const rowOverhead = 128

func (t *table) remove(key string) {
	if was, ok := t.rows[key]; ok {
		t.sum, t.bytes = t.sum^was.hash, t.bytes-len(was.json)-rowOverhead
		delete(t.rows, key)
	}
}

func (t *table) put(key string, r row) {
	if t.remove(key); t.rows == nil {
		t.rows = map[string]row{}
	}
	t.rows[key], t.sum, t.bytes = r, t.sum^r.hash, t.bytes+len(r.json)+rowOverhead
}

func hashOf(r change.Row) uint64 {
	if len(r) == 0 {
		return 0
	}
	return xxh3.Hash(r)
}

// stage takes a change, which no client sees before the next safe point.
func (v *view) stage(c *change.Change) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.why != "" && v.why != starting {
		return
	}
	if c.Op == change.Truncate || v.staged.schema == nil || v.staged.schema.ID() != c.Schema.ID() {
		if v.staged, v.emptied = (table{schema: c.Schema}), true; c.Op == change.Truncate {
			return
		}
	}
	cell, _ := c.Key.Next()
	key, r := string(cell), row{hash: hashOf(c.After)}
	if c.Op != change.Delete {
		r.json = string(appendRow(nil, c.Schema.Columns, c.After))
	}
	if v.staged.put(key, r); c.Op != change.Read {
		v.history.add(event{c.Time, key, r.hash ^ hashOf(c.Before)})
	}
}

// seal applies what is staged, at a safe point.
func (v *view) seal(through int64) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.emptied {
		v.table = table{schema: v.staged.schema}
	}
	for key, r := range v.staged.rows {
		if r.json == "" {
			v.remove(key)
		} else {
			v.put(key, r)
		}
	}
	v.through, v.staged, v.emptied = through, table{schema: v.schema}, false
	v.cache.age()
	v.openIfDue()
}

// opening says when a view will have all its rows, and what their schema is if there are none.
type opening struct {
	at     int64
	schema *change.Schema
}

// open serves the view from a safe point on, unless it has been withdrawn again since a turn.
func (v *view) open(turn int, o opening) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if turn == v.turn {
		v.opening = o
		v.openIfDue()
	}
}

func (v *view) openIfDue() {
	o := v.opening
	if o.schema == nil || v.through < max(o.at, 1) {
		return
	}
	if v.why, v.opening = "", (opening{}); v.schema == nil || v.schema.ID() != o.schema.ID() {
		v.table = table{schema: o.schema}
	}
}

// withdraw forgets all rows and says why. It returns the turn that this begins.
func (v *view) withdraw(why string) int {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.why, v.table, v.staged, v.emptied, v.through = why, table{}, table{}, false, 0
	v.history, v.cache, v.opening = history{most: v.history.most}, cache{}, opening{}
	v.turn++
	return v.turn
}

func (v *view) size() (bytes, groups int) {
	v.mu.Lock()
	defer v.mu.Unlock()
	// A staged row mostly takes the place of one in the table, and must not count twice.
	return max(v.bytes, v.staged.bytes), max(len(v.rows), len(v.staged.rows))
}
