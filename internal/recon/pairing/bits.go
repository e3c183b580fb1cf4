package pairing

import (
	"iter"
	"math/bits"
)

// bitmap is a set of positions in a line.
type bitmap []uint64

// reset empties the set and gives it room for n positions.
func (b *bitmap) reset(n int) {
	*b = resize(*b, (n+63)/64)
	clear(*b)
}

func (b bitmap) add(i int)      { b[i>>6] |= 1 << (i & 63) }
func (b bitmap) has(i int) bool { return b[i>>6]>>(i&63)&1 != 0 }

// next returns the first member at or after i. There must be one.
func (b bitmap) next(i int) int {
	for b[i>>6]>>(i&63) == 0 {
		i = (i | 63) + 1
	}
	return i + bits.TrailingZeros64(b[i>>6]>>(i&63))
}

// smallSet is a set of numbers below 256, which is room for exactRows.
type smallSet [4]uint64

func (s *smallSet) add(i int)      { s[i>>6&3] |= 1 << (i & 63) }
func (s *smallSet) remove(i int)   { s[i>>6&3] &^= 1 << (i & 63) }
func (s *smallSet) has(i int) bool { return s[i>>6&3]>>(i&63)&1 != 0 }

// addSpan adds the numbers in r.
func (s *smallSet) addSpan(r span) {
	for i := r.from; i < r.to; i = (i | 63) + 1 {
		s[i>>6&3] |= (1<<min(r.to-i, 64) - 1) << (i & 63)
	}
}

// firstIn returns the least number in both sets, or none.
func (s *smallSet) firstIn(t *smallSet) int {
	for w := range s {
		if both := s[w] & t[w]; both != 0 {
			return w<<6 + bits.TrailingZeros64(both)
		}
	}
	return none
}

// in yields the numbers in both sets, rising. The loop may remove the current one.
func (s *smallSet) in(t *smallSet) iter.Seq[int] {
	return func(yield func(int) bool) {
		for w := range s {
			for both := s[w] & t[w]; both != 0; both &= both - 1 {
				if !yield(w<<6 + bits.TrailingZeros64(both)) {
					return
				}
			}
		}
	}
}

// all yields the members, rising. The loop may remove the current one.
func (s *smallSet) all() iter.Seq[int] { return s.in(s) }
