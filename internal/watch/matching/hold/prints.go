package hold

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/wire"
)

// The keys of Prints, after its prefix.
const (
	recentKeys = 'l' // where a piece of the recent prints starts
	pageKeys   = 'p' // a page and a run
	runKeys    = 'r' // a run: its span, and a bit for each page that it has
	spanKey    = 's' // that of the recent prints
)

const (
	pages      = 1 << 12
	printBytes = 16
)

// Never is the time of no row.
const Never = math.MinInt64

// span is what is known of a run of prints.
type span struct {
	number, count int64
	first, last   int64    // when they were added
	newest        [2]int64 // by side: the latest time of a row
}

func (s *span) append(dst []byte) []byte {
	for _, n := range []int64{s.number, s.count, s.first, s.last, s.newest[0], s.newest[1]} {
		dst = wire.AppendInt(dst, n)
	}
	return dst
}

func readSpan(in *wire.Reader) span {
	return span{in.Int(), in.Int(), in.Int(), in.Int(), [2]int64{in.Int(), in.Int()}}
}

// Prints remembers, for a time, a word for each row that is done with. They are gathered in memory, and written in
// runs. The runs' pages for one range of ids lie together, so a lookup is one scan.
type Prints struct {
	// Newest is the latest time of a row that was ever added, and Forgotten that of one which is gone. Both go by side.
	Newest, Forgotten [2]int64

	state  job.State
	prefix byte
	memory int64

	recent  []byte
	stored  int // of those bytes
	index   map[uint64]uint64
	indexed int
	span
	runs  []span // the oldest first
	older int64  // prints in those
	sieve sieve
}

// OpenPrints returns those whose keys start with a byte.
func OpenPrints(state job.State, prefix byte, memory int64) *Prints {
	never := [2]int64{Never, Never}
	p := &Prints{state: state, prefix: prefix, memory: memory, Newest: never, Forgotten: never, span: span{newest: never}}
	if in := wire.Reader(state.Get([]byte{prefix, spanKey})); in != "" {
		p.span, p.Newest, p.Forgotten = readSpan(&in), [2]int64{in.Int(), in.Int()}, [2]int64{in.Int(), in.Int()}
	}
	p.scan(func(value []byte) { p.recent = append(p.recent, value...) }, recentKeys)
	p.scan(func(value []byte) {
		run := readSpan(new(wire.Reader(value)))
		p.runs, p.older = append(p.runs, run), p.older+run.count
	}, runKeys)
	p.stored = len(p.recent)
	return p
}

func (p *Prints) scan(visit func(value []byte), start ...byte) {
	low := append([]byte{p.prefix}, start...)
	p.state.Scan(low, job.After(slices.Clone(low)), func(_, value []byte) bool { visit(value); return true })
}

func (p *Prints) key(number int64, start ...byte) []byte {
	return binary.BigEndian.AppendUint64(append(append(make([]byte, 0, 16), p.prefix), start...), uint64(number))
}

func pageOf(id uint64) int { return int(id % pages) }

func eachPrint(prints []byte, visit func(id, print uint64)) {
	for ; len(prints) > 0; prints = prints[printBytes:] {
		visit(binary.LittleEndian.Uint64(prints), binary.LittleEndian.Uint64(prints[8:]))
	}
}

// Add takes the place of any earlier print of the row. A print of 0 is none.
func (p *Prints) Add(side int, id, print uint64, time int64) {
	p.recent = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(p.recent, id), print)
	p.newest[side], p.Newest[side] = max(p.newest[side], time), max(p.Newest[side], time)
}

// Find returns a row's print, or 0.
func (p *Prints) Find(id uint64) (print uint64) {
	if p.index == nil {
		p.index = map[uint64]uint64{}
	}
	eachPrint(p.recent[p.indexed:], func(id, print uint64) { p.index[id] = print })
	p.indexed = len(p.recent)
	if print, ok := p.index[id]; ok || p.older == 0 || !p.sieve.mayHave(id, p.older, p.memory/2, p.eachOlder) {
		return print
	}
	p.scan(func(prints []byte) {
		for ; len(prints) > 0; prints = prints[printBytes:] {
			if binary.LittleEndian.Uint64(prints) == id {
				print = binary.LittleEndian.Uint64(prints[8:])
			}
		}
	}, pageKeys, byte(pageOf(id)>>8), byte(pageOf(id)))
	return print
}

func (p *Prints) eachOlder(visit func(id uint64)) {
	p.scan(func(prints []byte) { eachPrint(prints, func(id, _ uint64) { visit(id) }) }, pageKeys)
}

// Flush writes the round's prints, and forgets those that were added longer ago than a period.
func (p *Prints) Flush(now, period int64) {
	changed := len(p.recent) > p.stored
	if changed {
		if p.last = now; p.stored == 0 {
			p.first = now
		}
	}
	// The index takes up to three times the bytes of the prints.
	if len(p.recent) > 0 && (int64(len(p.recent)) > min(p.memory/8, 8<<20) || now-p.first > period/8) {
		p.seal()
		changed = true
	} else if changed {
		p.state.Set(p.key(int64(p.stored), recentKeys), p.recent[p.stored:])
		p.stored = len(p.recent)
	}
	for ; len(p.runs) > 0 && now-p.runs[0].last > period; changed = true {
		p.forget()
	}
	if changed {
		value := p.append(nil)
		for _, time := range slices.Concat(p.Newest[:], p.Forgotten[:]) {
			value = wire.AppendInt(value, time)
		}
		p.state.Set([]byte{p.prefix, spanKey}, value)
	}
}

func (p *Prints) seal() {
	var ends [pages + 1]int
	eachPrint(p.recent, func(id, _ uint64) { ends[pageOf(id)+1] += printBytes })
	for page := range pages {
		ends[page+1] += ends[page]
	}
	sorted := make([]byte, len(p.recent))
	eachPrint(p.recent, func(id, print uint64) {
		at := &ends[pageOf(id)]
		binary.LittleEndian.PutUint64(sorted[*at:], id)
		binary.LittleEndian.PutUint64(sorted[*at+8:], print)
		*at += printBytes
		p.sieve.add(id)
	})
	has, from := make([]byte, pages/8), 0
	for page, to := range ends[:pages] {
		if to > from {
			p.state.Set(p.key(p.number, pageKeys, byte(page>>8), byte(page)), sorted[from:to])
			has[page/8] |= 1 << (page % 8)
		}
		from = to
	}
	p.count = int64(len(p.recent) / printBytes)
	p.state.Set(p.key(p.number, runKeys), append(p.append(nil), has...))
	if p.stored > 0 {
		p.state.DeleteRange([]byte{p.prefix, recentKeys}, []byte{p.prefix, recentKeys + 1})
	}
	p.runs, p.older = append(p.runs, p.span), p.older+p.count
	p.span = span{number: p.number + 1, newest: [2]int64{Never, Never}}
	p.recent, p.stored, p.index, p.indexed = p.recent[:0], 0, nil, 0
}

func (p *Prints) forget() {
	run, key := p.runs[0], p.key(p.runs[0].number, runKeys)
	if value := p.state.Get(key); value != nil {
		has := value[len(value)-pages/8:]
		for page := range pages {
			if has[page/8]>>(page%8)&1 != 0 {
				p.state.Delete(p.key(run.number, pageKeys, byte(page>>8), byte(page)))
			}
		}
	}
	p.state.Delete(key)
	for side, time := range run.newest {
		// A row that was timed ahead must not make every row seem old.
		p.Forgotten[side] = max(p.Forgotten[side], min(time, run.last))
	}
	p.runs, p.older = p.runs[1:], p.older-run.count
}
