// Package pairing decides which rows pair, among those that share a key.
//
// It makes as many pairs as can be made, then the closest, then the earliest.
// It sees only numbers and positions, so the same code serves rows in memory
// and rows on disk, and gives both the same answer.
package pairing

import "github.com/tieout/tieout/internal/column"

// Point is a row as pairing sees it.
type Point struct {
	Value column.Int128 // the indexed tolerance's operand; 0 if there is none
	Order int64         // file order, unique within a side
}

// Line is one side's rows of one key, sorted by Value and then Order. It may
// be far larger than memory: At is cheap only near a few recent positions.
type Line interface {
	Len() int
	At(i int) Point
}

// Rule says which rows are candidates for each other.
type Rule struct {
	// A left and a right row need Low <= left.Value - right.Value <= High.
	// The bounds lie within ±10^30, and both are 0 without a tolerance.
	Low, High column.Int128
	// Judge tests the remaining conditions. If it is nil there are none, and the
	// distance is that between the Values.
	Judge Judge
	// Distances is how many distances Judge gives each candidate.
	Distances int
	// MaxCandidates is how many rows Judge may be asked about for each row. Below
	// 1 it means DefaultCandidates, and it counts as MostCandidates at most.
	MaxCandidates int
}

// Judge sets ok[i] to whether the rows at positions left[i] and right[i] meet
// every condition. Where they do, it sets distances[i*Distances:][:Distances],
// the weightiest first, each between 0 and 10^30. It may be asked about a
// pair twice, and must give the same answer.
type Judge func(left, right []int32, ok []bool, distances []column.Int128)

// Sink receives decisions, as positions in the two lines. Side 0 is the left.
type Sink interface {
	// Pair uses up two rows.
	Pair(left, right int)
	// Found gives the earliest of a row's candidates on the other side. From
	// Sole it also gives their number; Earliest does not count, and passes 0.
	Found(side, row, earliest, candidates int)
	// CutShort counts rows whose search a limit ended early.
	CutShort(rows int)
	// Approximate counts rows of sets too large for the closest pairing to be
	// certain. The number of pairs is not affected.
	Approximate(rows int)
}
