package delimited

import "math/bits"

// A row of the index describes one record.
const (
	rowCells = iota // how many cells it has
	rowEnd          // the position of its line end
	rowEdges        // the wanted edges start here, and the first is the byte before the record
)

// indexSlack is how far past its last row a kernel may write.
const indexSlack = 16

// indexJob asks for the wanted edges of some records. Edge k of a record is the
// cut that ends cell k; a cell lies between two edges.
type indexJob struct {
	marks []marks // framed
	// wanted[k] has a bit for each of edges k to k+63. The last is 0, and serves
	// for the edges of a record that has too many.
	wanted []uint64
	rows   []int32 // the result, with room for one more row and indexSlack
	stride int     // the length of a row
	from   int     // where the first record starts
	count  int     // how many to index, at least one; that many must be there
}

// shape says which edges of a record are needed, and where they go in its row.
type shape struct {
	wanted []uint64
	stride int
	before []int // for each cell that is read, where its left edge is in a row; its right edge is next
}

func newShape(cells int, read []int) shape {
	s := shape{wanted: make([]uint64, cells+1), stride: rowEdges + 1, before: make([]int, cells)}
	for _, c := range read {
		s.wanted[c] = 1
		if c > 0 {
			s.wanted[c-1] = 1
		}
	}
	for c := range cells {
		s.before[c] = s.stride - 1
		s.stride += int(s.wanted[c])
	}
	for c := cells - 1; c >= 0; c-- {
		s.wanted[c] |= s.wanted[c+1] << 1
	}
	return s
}

func indexPortable(job *indexJob) {
	w, last := job.from/wordSize, len(job.wanted)-1
	cuts := job.marks[w].cuts & bitsFrom(job.from)
	before := job.from - 1
	for r := range job.count {
		row := job.rows[r*job.stride:]
		row[rowEdges] = int32(before)
		cell, out := 0, rowEdges+1
		for {
			ends := job.marks[w].ends & cuts
			own := cuts & (ends ^ (ends - 1))
			cuts &^= own
			n := bits.OnesCount64(own)
			for wanted := job.wanted[min(cell, last)] & (1<<n - 1); wanted != 0; wanted, own = wanted>>1, own&(own-1) {
				row[out] = int32(lowest(w, own))
				out += int(wanted & 1)
			}
			cell += n
			if ends != 0 {
				before = lowest(w, ends)
				break
			}
			w++
			cuts = job.marks[w].cuts
		}
		row[rowCells], row[rowEnd] = int32(cell), int32(before)
	}
}
