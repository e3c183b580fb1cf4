package hold

import (
	"bytes"

	"github.com/tieout/tieout/internal/watch/job"
)

// Cursor is how far a walk has come. It outlasts rounds and reopenings.
type Cursor struct {
	Block uint64 // the number of the last that was visited
	Cold  []byte // the key to go on from, once the blocks are done
}

// Walk visits about so many more items, and reports whether that was all. It misses none that was there at its
// start, since an item moves only to a block that is newer than any visited, or from a block to the cold, but it may visit one twice.
func (t *Table) Walk(c *Cursor, most int, visit func(data []byte, state uint8)) (done bool) {
	t.old = nil
	for _, b := range t.blocks {
		if c.Cold != nil || b.number <= c.Block {
			continue
		}
		if most <= 0 {
			return false
		}
		for i, state := range b.states {
			if state == 0 {
				continue
			}
			if data := t.dataOf(b, i); data != nil {
				visit(data, state&^alive)
			}
		}
		c.Block, most = b.number, most-b.live
	}
	start := bytes.Clone(t.keyOf(coldKeys))
	if c.Cold == nil {
		c.Cold = start
	}
	done = true
	t.state.Scan(c.Cold, job.After(start), func(key, value []byte) bool {
		if most--; most < 0 {
			c.Cold, done = bytes.Clone(key), false
		} else {
			visit(value[1:], value[0])
		}
		return done
	})
	return done
}
