package hold

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/tieout/tieout/internal/wire"
)

// cold is what a table knows of the items that are not in memory.
type cold struct {
	count   int64
	serial  uint64 // the last number given to a block or a cold item
	coldDue int64  // none that waits is earlier
	changed bool
	sieve   sieve
	value   []byte
}

// ordered makes times sort as unsigned words.
func ordered(time int64) uint64 { return uint64(time) ^ 1<<63 }

func (t *Table) openCold() {
	if in := wire.Reader(t.state.Get(t.keyOf(countKey))); in != "" {
		t.count, t.serial = in.Int(), uint64(in.Int())
	}
	t.coldDue = math.MinInt64
}

func (t *Table) writeCount() {
	if t.changed && t.count == 0 {
		t.state.Delete(t.keyOf(countKey))
		t.sieve = sieve{}
	} else if t.changed {
		t.state.Set(t.keyOf(countKey), wire.AppendInt(wire.AppendInt(nil, t.count), int64(t.serial)))
	}
	t.changed = false
}

func (t *Table) addCold(data []byte, state uint8) {
	t.serial++
	t.count++
	hash, time := hashOf(data), timeOf(data)
	t.value, t.changed = append(append(t.value[:0], state), data...), true
	t.state.Set(t.keyOf(coldKeys, hash, t.serial), t.value)
	if t.sieve.add(hash); state&Waits != 0 {
		t.state.Set(t.keyOf(dueKeys, ordered(time), hash, t.serial), nil)
		t.coldDue = min(t.coldDue, time)
	}
}

func (t *Table) removeCold(item *Item) {
	t.count, t.changed = t.count-1, true
	t.state.Delete(t.keyOf(coldKeys, hashOf(item.Data), item.serial))
	if item.State&Waits != 0 {
		t.state.Delete(t.keyOf(dueKeys, ordered(timeOf(item.Data)), hashOf(item.Data), item.serial))
	}
}

func (t *Table) loadCold(dst []Item, hash uint64) []Item {
	if !t.sieve.mayHave(hash, t.count, t.pool.sieveBytes(), t.eachCold) {
		return dst
	}
	t.scan(coldKeys, func(key, value []byte) bool {
		dst = append(dst, Item{Data: bytes.Clone(value[1:]), State: value[0], serial: binary.BigEndian.Uint64(key[8:])})
		return true
	}, hash)
	return dst
}

func (t *Table) eachCold(visit func(hash uint64)) {
	t.scan(coldKeys, func(key, _ []byte) bool { visit(binary.BigEndian.Uint64(key)); return true })
}

// dueCold starts from the earliest that it last saw, and so passes over few deleted keys.
func (t *Table) dueCold(time int64, most int, visit func(hash uint64)) bool {
	if t.coldDue > time {
		return true
	}
	low := bytes.Clone(t.keyOf(dueKeys, ordered(t.coldDue)))
	t.coldDue = time + 1
	t.state.Scan(low, t.keyOf(dueKeys, ordered(time+1)), func(key, _ []byte) bool {
		key = key[len(t.prefix)+1:]
		t.coldDue = min(t.coldDue, int64(binary.BigEndian.Uint64(key)^1<<63))
		if most--; most >= 0 {
			visit(binary.BigEndian.Uint64(key[8:]))
		}
		return most >= 0
	})
	return most >= 0
}
