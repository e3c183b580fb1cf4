package match

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/recon/exchange"
	"github.com/tieout/tieout/internal/recon/pairing"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/row"
)

// Source yields a side's records, some at a time, and then nil.
type Source interface{ Next() []string }

// Outcome hears what a step decides, in no particular order. Record i of one
// side goes with record i of the other. It must not keep what it is given.
type Outcome interface {
	// Paired uses up rows.
	Paired(s *Step, records [2][]string)
	// Found gives rows of one side their earliest candidates. If the step uses
	// rows, these are rows that it skipped, with their numbers of candidates.
	Found(s *Step, side int, records [2][]string, candidates []int)
	// Grouped is Paired for a step that forms groups.
	Grouped(s *Step, groups [2]*Group)
	// Suggested gives a left row or group one of its closest candidates. The closest has rank 1.
	Suggested(s *Step, groups [2]*Group, rank int)
	// Left passes on a row that a step which uses rows did not use.
	Left(side int, record string)
	// Limited counts rows whose search was cut short, or may not have found the closest.
	Limited(s *Step, cutShort, approximate int)
	// OutOfSteps counts a target, or a pair of groups, that used up its steps.
	OutOfSteps(s *Step)
	// Refuse reports that the step would compare so many rows of each side with each other.
	Refuse(s *Step, rows [2]int64)
	// Reserve asks for the memory that a set of so many rows takes. If there is not enough, the run has failed.
	Reserve(s *Step, rows [2]int64, bytes int64) (release func(), ok bool)
	// Fail reports that a condition has no value for a row.
	Fail(side int, order int64, condition plan.Origin, f expr.Failure)
}

// Matcher runs steps. It serves one worker.
type Matcher struct {
	Layouts [2]*row.Layout
	Sorters [2]*exchange.Sorter
	Spare   [2]*exchange.Sorter // for the steps that form groups or have a Text
	Pairer  pairing.Pairer
	Outcome Outcome

	step     *Step
	prefixes map[*Step]*prefixes
	sorted   [2]*exchange.Sorted
	refused  [2][2]int // from and to, in sorted
	eval     expr.Evaluator
	decoders [2]row.Decoder
	keyer    row.Keyer
	keys     []string
	keying
	judging
	linking
	grouper *grouper
	picker  *picker
}

// prefixes is how much of each side's records a step decodes.
type prefixes struct {
	sorting, judging [2]row.Prefix
	general          [2][]int // the fields that general conditions read
}

// Run runs a step over all the rows of some keys.
func (m *Matcher) Run(s *Step, sources [2]Source) {
	if s.groups != nil {
		m.runGroups(s, sources)
	} else {
		m.run(s, sources)
	}
}

func (m *Matcher) run(s *Step, sources [2]Source) {
	m.begin(s)
	first := plan.Left
	if !s.UsesRows() && !s.Seekers[first] {
		first = plan.Right
	}
	if m.load(first, sources[first]); !s.UsesRows() && m.sorted[first].Len() == 0 {
		return
	}
	m.load(1-first, sources[1-first])
	m.merge()
	m.finish()
	m.Sorters[0].Reset()
	if m.Sorters[1].Reset(); s.Text != nil {
		m.Spare[1].Reset()
	}
}

func (m *Matcher) begin(s *Step) {
	m.step = s
	if m.prefixes == nil {
		m.prefixes = map[*Step]*prefixes{}
	}
	if m.prefixes[s] == nil {
		p := new(prefixes)
		for side, l := range m.Layouts {
			sorting := reads(slices.Concat(s.filters[side], s.equalities))
			if s.indexed != nil {
				sorting = append(sorting, s.indexed.Expr)
			}
			p.sorting[side] = l.Covering(side, sorting...)
			p.judging[side] = l.Covering(side, s.ReadsPaired()...)
			p.general[side] = row.Fields(side, readsOf(s.general)...)
		}
		m.prefixes[s] = p
	}
	m.rule = pairing.Rule{MaxCandidates: s.maxCandidates}
	if s.indexed != nil && s.Text == nil {
		m.rule.Low, m.rule.High = s.indexed.low, s.indexed.high
	}
	if s.judged() {
		m.rule.Judge, m.rule.Distances = m.judgeKey, s.distances
	}
}

// Admit returns those of a side's rows that pass the step's filters and have
// its key, and the keyer that then describes them. Both last until the next call.
func (m *Matcher) Admit(s *Step, side int, b *column.Batch, rows []int32) ([]int32, *row.Keyer) {
	var in expr.Input
	m.step, in[side] = s, b
	m.eval.Reset()
	for _, c := range s.filters[side] {
		rows = m.eval.Filter(c.Expr, in, rows)
		m.reportFailures(c, side, b)
	}
	rows = m.keyer.Eval(&m.eval, s.key[side], in, rows)
	if len(m.eval.Failures) > 0 {
		m.blameEquality(side, in)
	}
	return rows, &m.keyer
}

// load sorts the rows of one side that can take part in the step.
func (m *Matcher) load(side int, source Source) {
	s, sorter, decoder := m.step, m.Sorters[side], &m.decoders[side]
	if s.Text != nil {
		m.loadLinked(side, source)
		return
	}
	sorter.Reset()
	for records := source.Next(); records != nil; records = source.Next() {
		var in expr.Input
		var rows []int32
		var keys []string
		if s.Keyed && s.indexed == nil {
			for _, keyed := range records {
				key, record := row.Split(keyed)
				sorter.Add(row.KeyedHash(keyed), column.Int128{}, row.Order(record), key, record)
			}
			continue
		}
		if s.Keyed {
			m.keys = column.Sized(m.keys, len(records))
			for i := range records {
				m.keys[i], records[i] = row.Split(records[i])
			}
			keys = m.keys
			in[side] = decoder.Decode(m.Layouts[side], m.prefixes[s].judging[side], records)
			rows = decoder.All()
		} else {
			in[side] = decoder.Decode(m.Layouts[side], m.prefixes[s].sorting[side], records)
			rows, _ = m.Admit(s, side, in[side], decoder.All())
			keys = m.keyer.Keys()
		}
		m.add(side, in, records, rows, keys)
		m.eval.Reset()
	}
	m.sorted[side] = sorter.Sort()
}

// add sorts the given rows, unless their tolerance is null, and leaves the others.
func (m *Matcher) add(side int, in expr.Input, records []string, rows []int32, keys []string) {
	var values *column.Vector
	if c := m.step.indexed; c != nil {
		values = m.eval.Eval(c.Operands[side], in, rows)
		m.reportFailures(c.Condition, side, in[side])
	}
	for i, record := range records {
		if len(rows) > 0 && int(rows[0]) == i {
			key := keys[0]
			if rows, keys = rows[1:], keys[1:]; values == nil || !values.IsNull(i) {
				var value column.Int128
				if values != nil {
					value = m.step.indexed.place(values.Number(i))
				}
				m.Sorters[side].Add(row.HashKey(key), value, row.Order(record), key, record)
				continue
			}
		}
		if m.step.UsesRows() {
			m.Outcome.Left(side, record)
		}
	}
}

// reportFailures passes on the evaluator's failures. Looking for explanations
// tries pairs that no pass did, so there a failure only means "no".
func (m *Matcher) reportFailures(c *plan.Condition, side int, b *column.Batch) {
	if m.step.IsPass() {
		for _, f := range m.eval.Failures {
			m.Outcome.Fail(side, b.Cols[m.Layouts[side].Order].Ints[f.Row], c.Origin, f)
		}
	}
	m.eval.Failures = m.eval.Failures[:0]
}

// blameEquality evaluates the key again, part by part, on the rows where it failed.
func (m *Matcher) blameEquality(side int, in expr.Input) {
	var rows []int32
	for _, f := range m.eval.Failures {
		rows = append(rows, f.Row)
	}
	slices.Sort(rows)
	rows, m.eval.Failures = slices.Compact(rows), m.eval.Failures[:0]
	for _, c := range m.step.equalities {
		m.eval.Eval(c.Operands[side], in, rows)
		m.reportFailures(c, side, in[side])
	}
}

// merge walks both sorted sides, and settles each key that they share.
func (m *Matcher) merge() {
	left, right := m.sorted[0], m.sorted[1]
	m.startKeys()
	for i, j := 0, 0; i < left.Len() && j < right.Len(); {
		c := cmp.Compare(left.At(i).Hash, right.At(j).Hash)
		if c == 0 {
			if a, b := left.Key(i), right.Key(j); a != b {
				c = strings.Compare(a, b)
			}
		}
		switch {
		case c < 0:
			i++
		case c > 0:
			j++
		default:
			from := [2]int{i, j}
			i, j = left.KeyEnd(i), right.KeyEnd(j)
			m.settle(from, [2]int{i, j})
		}
	}
}
