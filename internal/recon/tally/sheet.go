package tally

import (
	"cmp"
	"slices"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/recon/row"
	"github.com/tieout/tieout/summary"
)

// Sheet holds one worker's figures, or all of them once merged.
type Sheet struct {
	Sides  [2]Side
	Passes []Pass
	// ExplanationsCutShort counts searches for a taken counterpart that a limit ended.
	ExplanationsCutShort int64
}

// Census counts records. Its checksum tells apart two sets of the same size.
type Census struct {
	Records  int64
	checksum uint64
}

// Add counts the record at a place in file order.
func (c *Census) Add(order int64) {
	c.Records++
	c.checksum += row.Mix(uint64(order))
}

func (c *Census) merge(other Census) {
	c.Records += other.Records
	c.checksum += other.checksum
}

// Reason is why a row is a break. The first that applies is given.
type Reason uint8

// The reasons, in order.
const (
	Ambiguous Reason = iota
	CounterpartTaken
	Differs
	NoCounterpart
)

func (r Reason) String() string {
	return [...]string{"ambiguous", "counterpart_taken", "differs", "no_counterpart"}[r]
}

// Side holds a side's figures.
type Side struct {
	Read                                  Census // as the reader returns records
	Rejected, Dropped, Matched, Unmatched Census // as the result's files name them
	Cleaned                               Sums   // as rows end cleaning
	Optional                              Sums   // of those, the ones dropped for not matching
	Reasons                               [NoCounterpart + 1]Count
	Drops                                 []Count // by dropping rule; the count is of records
	largest                               []Break
}

// Count is a number of things, and their amount.
type Count struct {
	N int64
	Sums
}

func (c *Count) merge(other *Count) {
	c.N += other.N
	c.Sums.merge(&other.Sums)
}

// Pass holds a pass's figures.
type Pass struct {
	Matches, Unequal, Disagreeing, Ambiguous, CutShort, Approximate int64
	OutOfSteps, Suggestions                                         int64
	// Alike are each side's matched amounts where the pair has one currency, and Crossed
	// the others. A side without a currency takes its counterpart's.
	Alike, Crossed [2]Sums
	CrossedPairs   int64
}

// Break is a break that may be among a side's largest.
type Break struct {
	Size  column.Int128 // its amount without the sign
	Order int64
	summary.Break
}

const mostLargest = 10

func compareBreaks(a, b Break) int { return cmp.Or(b.Size.Cmp(a.Size), cmp.Compare(a.Order, b.Order)) }

// IsLarge reports whether a break would be among the largest so far.
func (s *Side) IsLarge(size column.Int128, order int64) bool {
	if len(s.largest) < mostLargest {
		return true
	}
	least := &s.largest[mostLargest-1]
	return least.Size.Less(size) || least.Size == size && order < least.Order
}

// AddLarge keeps a break if it is among the largest.
func (s *Side) AddLarge(b Break) {
	at, _ := slices.BinarySearchFunc(s.largest, b, compareBreaks)
	s.largest = slices.Insert(s.largest, at, b)
	s.largest = s.largest[:min(len(s.largest), mostLargest)]
}

// NewSheet returns an empty sheet for so many passes, and dropping rules on each side.
func NewSheet(passes int, droppers [2]int) *Sheet {
	s := &Sheet{Passes: make([]Pass, passes)}
	for side, n := range droppers {
		s.Sides[side].Drops = make([]Count, n)
	}
	return s
}

// Merge adds another worker's figures.
func (s *Sheet) Merge(other *Sheet) {
	s.ExplanationsCutShort += other.ExplanationsCutShort
	for i := range s.Sides {
		s.Sides[i].merge(&other.Sides[i])
	}
	for i := range s.Passes {
		p, o := &s.Passes[i], &other.Passes[i]
		p.Matches += o.Matches
		p.Unequal += o.Unequal
		p.Disagreeing += o.Disagreeing
		p.Ambiguous += o.Ambiguous
		p.CutShort += o.CutShort
		p.Approximate += o.Approximate
		p.OutOfSteps += o.OutOfSteps
		p.Suggestions += o.Suggestions
		p.CrossedPairs += o.CrossedPairs
		for side := range p.Alike {
			p.Alike[side].merge(&o.Alike[side])
			p.Crossed[side].merge(&o.Crossed[side])
		}
	}
}

func (s *Side) merge(o *Side) {
	s.Read.merge(o.Read)
	s.Rejected.merge(o.Rejected)
	s.Dropped.merge(o.Dropped)
	s.Matched.merge(o.Matched)
	s.Unmatched.merge(o.Unmatched)
	s.Cleaned.merge(&o.Cleaned)
	s.Optional.merge(&o.Optional)
	for i := range s.Reasons {
		s.Reasons[i].merge(&o.Reasons[i])
	}
	for i := range s.Drops {
		s.Drops[i].merge(&o.Drops[i])
	}
	for _, b := range o.largest {
		s.AddLarge(b)
	}
}
