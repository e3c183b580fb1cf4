package pairing

// The sides, as Sink numbers them.
const (
	leftSide  = 0
	rightSide = 1
)

// pollSteps is about how many steps of work pass between calls of Interrupted.
const pollSteps = 1 << 16

// Pairer pairs the rows of one key after another. Its answers depend only on
// the lines and the rule, never on earlier calls.
//
// The zero value is ready. It keeps its scratch space, so that a call seldom
// allocates: give each worker its own, and do not call it from a Sink or Judge.
type Pairer struct {
	// Interrupted, if set, is polled during long work. Once it reports true the
	// call returns early, and what the sink has received must be thrown away.
	Interrupted func() bool

	lines  [2]line
	bands  [2]band // the rule's bounds as each side sees them
	rule   *Rule
	sink   Sink
	steps  int
	halted bool

	exact   exact
	chain   chain
	minimum minimum
	asker   asker
	tallies []tally
	window  window
	graph   graph
}

// Pair makes as many pairs as can be made. Of those pairings it takes the one
// of least total distance, and of equally close ones, that in which each left
// row in file order takes the earliest right row that it can.
//
// The last rule holds in connected sets of up to 200 rows. In larger sets, the
// earliest of alike rows are the ones that pair, earliest with earliest. Without
// a Judge, the number of pairs and their distance are exact at any size. With
// one, the sink hears wherever a limit may have cost either.
func (p *Pairer) Pair(left, right Line, rule *Rule, sink Sink) {
	if !p.begin(left, right, rule, sink) {
		return
	}
	if rule.Judge == nil {
		p.pairByValue()
	} else {
		p.pairByJudge()
	}
	p.end()
}

// Sole pairs the rows that are each other's only candidate, and passes every
// other row that has a candidate to sink.Found. Rows whose search was cut short
// never pair, so Found may report that one candidate was seen.
func (p *Pairer) Sole(left, right Line, rule *Rule, sink Sink) {
	if !p.begin(left, right, rule, sink) {
		return
	}
	if rule.Judge == nil {
		p.soleByValue(leftSide)
		p.soleByValue(rightSide)
	} else {
		p.soleByJudge()
	}
	p.end()
}

// Earliest passes to sink.Found each row of side seeker that has a candidate.
// It uses nothing up, so many rows may name the same one.
func (p *Pairer) Earliest(left, right Line, seeker int, rule *Rule, sink Sink) {
	if !p.begin(left, right, rule, sink) {
		return
	}
	if rule.Judge == nil {
		p.earliestByValue(seeker)
	} else {
		p.earliestByJudge(seeker)
	}
	p.end()
}

// begin sets up a call, unless no row can have a candidate.
func (p *Pairer) begin(left, right Line, rule *Rule, sink Sink) bool {
	p.lines[leftSide].open(left)
	p.lines[rightSide].open(right)
	if p.lines[leftSide].rows == 0 || p.lines[rightSide].rows == 0 || rule.High.Less(rule.Low) {
		p.end()
		return false
	}
	p.bands[leftSide] = band{rule.Low, rule.High}
	p.bands[rightSide] = band{rule.High.Neg(), rule.Low.Neg()}
	p.rule, p.sink, p.halted = rule, sink, false
	return true
}

// end lets go of the caller's rows, which an idle worker must not keep alive.
func (p *Pairer) end() {
	p.lines, p.rule, p.sink = [2]line{}, nil, nil
}

// stopped counts steps of work, and reports whether the call is interrupted.
func (p *Pairer) stopped(steps int) bool {
	if p.steps += steps; p.steps >= pollSteps {
		p.poll()
	}
	return p.halted
}

// poll stays out of line so that stopped is cheap enough for the inner loops.
//
//go:noinline
func (p *Pairer) poll() {
	p.steps = 0
	p.halted = p.halted || p.Interrupted != nil && p.Interrupted()
}

// resize returns n elements, with whatever earlier use left in them.
func resize[T any](s []T, n int) []T {
	if n > cap(s) {
		return make([]T, n, n+n/4)
	}
	return s[:n]
}
