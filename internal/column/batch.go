package column

import "unsafe"

// Batch is some rows, held column by column. A column of kind None is absent,
// and may hold no values at all.
type Batch struct {
	Len  int
	Cols []Vector
}

// Shape gives b the stated size. Columns keep their storage and, until they
// are reset, their contents.
func (b *Batch) Shape(rows, cols int) {
	b.Len = rows
	if cols > cap(b.Cols) {
		b.Cols = append(b.Cols[:cap(b.Cols)], make([]Vector, cols-cap(b.Cols))...)
	}
	b.Cols = b.Cols[:cols]
}

// Gather makes b hold the given rows of src. Text is shared, not copied.
// If rows ascend, b may be src.
func (b *Batch) Gather(src *Batch, rows []int32) {
	b.Shape(len(rows), len(src.Cols))
	for c := range b.Cols {
		b.Cols[c].Gather(&src.Cols[c], rows)
	}
}

// AllRows returns the row numbers 0 to n-1, reusing buf.
func AllRows(buf []int32, n int) []int32 {
	buf = Sized(buf, n)
	for i := range buf {
		buf[i] = int32(i)
	}
	return buf
}

// Without appends to dst the rows that are not among some. Both lists ascend.
func Without(dst, rows, some []int32) []int32 {
	for _, r := range rows {
		if len(some) > 0 && some[0] == r {
			some = some[1:]
		} else {
			dst = append(dst, r)
		}
	}
	return dst
}

// String views b as a string. It changes when b does.
func String(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// Arena holds the bytes of computed text until Reset, with no allocation for
// each value. The zero Arena is ready to use.
type Arena struct {
	blocks [][]byte
	used   int    // blocks handed out since Reset
	free   []byte // the rest of the current block
	large  int    // bytes handed out apart from the blocks
	roomy  []byte // from which those come, as far as it goes
}

const arenaBlock = 64 << 10

// Alloc returns n bytes with arbitrary contents.
func (a *Arena) Alloc(n int) []byte {
	if n > len(a.free) {
		if n > arenaBlock/4 {
			return a.allocLarge(n)
		}
		if a.used == len(a.blocks) {
			a.blocks = append(a.blocks, make([]byte, arenaBlock))
		}
		a.free = a.blocks[a.used]
		a.used++
	}
	b := a.free[:n:n]
	a.free = a.free[n:]
	return b
}

func (a *Arena) allocLarge(n int) []byte {
	const roomiest = 2 << 20
	at := a.large
	if a.large += n; a.large > roomiest {
		return make([]byte, n)
	}
	if a.large > len(a.roomy) {
		a.roomy = make([]byte, min(2*a.large, roomiest)) // what was handed out keeps the old one alive
	}
	return a.roomy[at:a.large:a.large]
}

// Keep copies b into the arena.
func (a *Arena) Keep(b []byte) string { return a.Clone(String(b)) }

// Clone copies s into the arena.
func (a *Arena) Clone(s string) string {
	b := a.Alloc(len(s))
	copy(b, s)
	return String(b)
}

// Reset ends the life of all the text in the arena.
func (a *Arena) Reset() { a.used, a.free, a.large = 0, nil, 0 }

// Size returns about how many bytes have been handed out since Reset.
func (a *Arena) Size() int { return a.used*arenaBlock + a.large }
