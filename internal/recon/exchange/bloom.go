package exchange

import (
	"math/bits"
	"sync/atomic"
)

// Bloom remembers hashes roughly: it may claim one that it never saw, but it
// forgets none. Workers may Add concurrently, and then ask concurrently.
type Bloom []uint64

// NewBloom returns a filter for about n hashes, in at most the given memory.
func NewBloom(n, bytes int64) Bloom { return make(Bloom, max(1, min(n/2, bytes/8))) }

// All of a hash's bits are in one word, so that a probe misses the cache once.
func (b Bloom) locate(hash uint64) (word *uint64, mask uint64) {
	i, _ := bits.Mul64(hash, uint64(len(b)))
	return &b[i], 1<<(hash&63) | 1<<(hash>>6&63) | 1<<(hash>>12&63) | 1<<(hash>>18&63)
}

// Add remembers a hash.
func (b Bloom) Add(hash uint64) { atomic.OrUint64(b.locate(hash)) }

// MayHave is false only for a hash that was never added.
func (b Bloom) MayHave(hash uint64) bool {
	word, mask := b.locate(hash)
	return *word&mask == mask
}
