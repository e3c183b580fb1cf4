// Package cause groups a run's breaks by what would explain them.
//
// A false cause is worse than none, so each must fit more breaks than chance
// would let it. Every break is counted under exactly one cause, or as
// unexplained. Samples are chosen by file order and limits are fixed, so neither
// workers nor memory change a finding. Floats only ever weigh evidence: what
// fits, and what it adds up to, is exact.
package cause

import "math"

// Cause is one explanation. Those with the same sentence are reported as one.
type Cause struct {
	Kind     string
	Sentence string
	// Paired says that its breaks come in pairs, Agreeing that these have the same
	// amount, and Opposite that the sides book it with opposite signs.
	Paired, Agreeing, Opposite bool
}

const (
	// risk is how often one test may take chance for a cause.
	risk = 0.002
	// contrast is how many times more a cause must fit than chance would. Without
	// it, any slight unevenness among millions of breaks would count.
	contrast = 3
)

// StandsOut reports whether so many hits are far more than were expected, in the best of some trials.
func StandsOut(hits int64, expected, trials float64) bool {
	return hits > 0 && float64(hits) >= contrast*expected && poissonTail(hits, expected)*trials < risk
}

// poissonTail bounds the chance of at least n events, for an n well above the mean.
func poissonTail(n int64, mean float64) float64 {
	k := float64(n)
	return math.Exp(k*math.Log(mean)-mean-logFactorial(n)) / (1 - mean/(k+1))
}

// allAmong returns the chance that n given rows are all among some that were drawn at random.
func allAmong(n, drawn, rows int64) float64 {
	return math.Exp(logFactorial(drawn) - logFactorial(drawn-n) - logFactorial(rows) + logFactorial(rows-n))
}

func logFactorial(n int64) float64 {
	x, _ := math.Lgamma(float64(n + 1))
	return x
}

func abs(x int64) int64 { return max(x, -x) }
