package pairing

import (
	"math/bits"

	"github.com/tieout/tieout/internal/column"
)

// gap is a candidate's distances squeezed into one word, so that a million
// candidates fit in memory. A smaller gap is closer.
//
// The first few distances share the word equally. One too large for its share
// is rounded like a float, under a flag in the share's top bit.
type gap uint64

// gapShares is the most distances that a gap holds.
const gapShares = 4

// gapFormat is the layout of the gaps of one rule.
type gapFormat struct {
	distances int
	shares    int
	width     int // of a share, in bits
	flags     gap
}

func newGapFormat(distances int) gapFormat {
	f := gapFormat{distances: distances, shares: min(distances, gapShares)}
	f.width = [gapShares + 1]int{0, 64, 32, 21, 16}[f.shares]
	for range f.shares {
		f.flags = f.flags<<f.width | 1<<(f.width-1)
	}
	return f
}

func (f *gapFormat) pack(distances []column.Int128) gap {
	var g gap
	for _, d := range distances[:f.shares] {
		share := d.Lo
		if d.Hi != 0 || d.Lo>>(f.width-1) != 0 {
			share = f.round(d)
		}
		g = g<<f.width | gap(share)
	}
	return g
}

// round returns a flag, seven bits of d's length, and d's leading bits.
func (f *gapFormat) round(d column.Int128) uint64 {
	length := bits.Len64(d.Lo)
	leading := d.Lo << (64 - length)
	if d.Hi != 0 {
		high := bits.Len64(uint64(d.Hi))
		length, leading = 64+high, uint64(d.Hi)<<(64-high)|d.Lo>>high
	}
	return (1<<63 | uint64(length)<<56 | leading>>8) >> (64 - f.width)
}

// exact reports whether g holds every distance in full. Applied to the bitwise
// or of several gaps, it answers for them all.
func (f *gapFormat) exact(g gap) bool { return g&f.flags == 0 && f.distances <= gapShares }

// unpack returns the nth distance of an exact gap.
func (f *gapFormat) unpack(g gap, n int) column.Int128 {
	return column.Int128{Lo: uint64(g) >> ((f.shares - 1 - n) * f.width) & (1<<f.width - 1)}
}
