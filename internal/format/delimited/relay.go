package delimited

import (
	"sync"

	"github.com/tieout/tieout/internal/digest"
)

// relay passes from each block to the next what cannot be known without
// reading all that comes before. Blocks take their turns in file order, and the
// fields below the lock belong to the block whose turn it is.
type relay struct {
	mu    sync.Mutex
	moved sync.Cond
	turn  int64

	carry []byte // text from the start of a record, that no block has yet taken
	tried int    // how long the carry was when it was last seen to hold no whole record
	line  int64  // on which the carry starts
	sum   digest.Digest
	err   error // why no later block may be read
}

// await returns when it is a block's turn. The wait is short: a cursor takes its
// turn within the call that claims the block.
func (r *relay) await(block int64) {
	r.mu.Lock()
	for r.turn != block {
		r.moved.Wait()
	}
	r.mu.Unlock()
}

func (r *relay) pass() {
	r.mu.Lock()
	r.turn++
	r.mu.Unlock()
	r.moved.Broadcast()
}
