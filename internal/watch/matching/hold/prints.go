package hold

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/wire"
)

// The keys of Prints, after its prefix.
const (
	recentKeys = 'l' // where a piece of the recent prints starts
	pageKeys   = 'p' // a page, a tier, a part of the page and a run
	runKeys    = 'r' // a run: its span, and in the first tier a bit for each page that it has
	spanKey    = 's' // that of the recent prints
)

const (
	pages      = 1 << 12
	printBytes = 24
)

// Never is the time of no row.
const Never = math.MinInt64

// Row is 96 bits of the hash of a row's identity.
type Row struct {
	ID    uint64
	Check uint32
}

// Print is what is remembered of a row. The zero value is nothing.
type Print struct {
	Word uint64
	Tag  uint32
}

// span is what is known of a run of prints.
type span struct {
	number, count int64
	tier          int64    // how often it has been merged
	first, last   int64    // when they were added
	newest        [2]int64 // by side: the latest time of a row
}

func (s *span) append(dst []byte) []byte {
	for _, n := range []int64{s.number, s.count, s.tier, s.first, s.last, s.newest[0], s.newest[1]} {
		dst = wire.AppendInt(dst, n)
	}
	return dst
}

func readSpan(in *wire.Reader) span {
	return span{in.Int(), in.Int(), in.Int(), in.Int(), in.Int(), [2]int64{in.Int(), in.Int()}}
}

// Prints remembers, for a time, a word for each row that is done with. They are gathered in memory, and written in
// runs. The runs' pages for one range of ids lie together, so a lookup is one scan for each tier.
type Prints struct {
	// Newest is the latest time of a row that was ever added, and Forgotten that of one which is gone. Both go by side.
	Newest, Forgotten [2]int64

	state  job.State
	prefix byte
	memory int64

	recent  []byte
	stored  int      // of those bytes
	index   []uint32 // by a row's hash: where its last print ends, or 0
	indexed int
	span
	runs  []span // the oldest first
	older int64  // prints in those
	sieve sieve
	chore chore
}

// OpenPrints returns those whose keys start with a byte.
func OpenPrints(state job.State, prefix byte, memory int64) *Prints {
	never := [2]int64{Never, Never}
	p := &Prints{state: state, prefix: prefix, memory: memory, Newest: never, Forgotten: never, span: span{newest: never}}
	if in := wire.Reader(state.Get([]byte{prefix, spanKey})); in != "" {
		p.span, p.Newest, p.Forgotten = readSpan(&in), [2]int64{in.Int(), in.Int()}, [2]int64{in.Int(), in.Int()}
		p.chore = chore{int(in.Int()), int(in.Int()), int(in.Int())}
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

func idOf(print []byte) uint64 { return binary.LittleEndian.Uint64(print) }

func readPrint(b []byte) (Row, Print) {
	le := binary.LittleEndian
	return Row{idOf(b), le.Uint32(b[8:])}, Print{le.Uint64(b[16:]), le.Uint32(b[12:])}
}

// Add takes the place of any earlier print of the row.
func (p *Prints) Add(side int, row Row, print Print, time int64) {
	le := binary.LittleEndian
	p.recent = le.AppendUint64(le.AppendUint64(le.AppendUint64(p.recent, row.ID), uint64(print.Tag)<<32|uint64(row.Check)), print.Word)
	p.newest[side], p.Newest[side] = max(p.newest[side], time), max(p.Newest[side], time)
}

// Find returns a row's last print.
func (p *Prints) Find(row Row) Print {
	if least := 2 * len(p.recent) / printBytes; least >= len(p.index) {
		p.index, p.indexed = make([]uint32, 1<<bits.Len(uint(least))), 0
	}
	for ; p.indexed < len(p.recent); p.indexed += printBytes {
		added, _ := readPrint(p.recent[p.indexed:])
		*p.slotOf(added) = uint32(p.indexed + printBytes)
	}
	if end := *p.slotOf(row); end != 0 {
		_, print := readPrint(p.recent[end-printBytes:])
		return print
	}
	if p.older == 0 || !p.sieve.mayHave(row.ID, p.older, p.memory/2, p.eachOlder) {
		return Print{}
	}
	return p.findOlder(row)
}

// slotOf returns a row's place in the index, which is empty if it is not there.
func (p *Prints) slotOf(row Row) *uint32 {
	for at := row.ID; ; at++ {
		slot := &p.index[at&uint64(len(p.index)-1)]
		if *slot == 0 {
			return slot
		}
		if other, _ := readPrint(p.recent[*slot-printBytes:]); other == row {
			return slot
		}
	}
}

func (p *Prints) eachOlder(visit func(id uint64)) {
	p.scan(func(prints []byte) {
		for ; len(prints) > 0; prints = prints[printBytes:] {
			visit(idOf(prints))
		}
	}, pageKeys)
}

// Flush writes the round's prints, and forgets those that were added longer ago than a period.
func (p *Prints) Flush(now, period int64) {
	added := (len(p.recent) - p.stored) / printBytes
	changed := added > 0
	if changed {
		if p.last = now; p.stored == 0 {
			p.first = now
		}
	}
	if len(p.recent) > 0 && (int64(len(p.recent)) > min(p.memory/3, 8<<20) || now-p.first > period/8) {
		p.seal()
		changed = true
	} else if changed {
		p.state.Set(p.key(int64(p.stored), recentKeys), p.recent[p.stored:])
		p.stored = len(p.recent)
	}
	if p.tidy(now, period, leastChore+highestTier*added) || changed {
		value := p.append(nil)
		for _, n := range slices.Concat(p.Newest[:], p.Forgotten[:], []int64{int64(p.chore.first), int64(p.chore.runs), int64(p.chore.page)}) {
			value = wire.AppendInt(value, n)
		}
		p.state.Set([]byte{p.prefix, spanKey}, value)
	}
}

func (p *Prints) seal() {
	var ends [pages + 1]int
	for rest := p.recent; len(rest) > 0; rest = rest[printBytes:] {
		ends[pageOf(idOf(rest))+1] += printBytes
	}
	for page := range pages {
		ends[page+1] += ends[page]
	}
	sorted := make([]byte, len(p.recent))
	for rest := p.recent; len(rest) > 0; rest = rest[printBytes:] {
		at := &ends[pageOf(idOf(rest))]
		*(*[printBytes]byte)(sorted[*at:]) = [printBytes]byte(rest)
		*at += printBytes
		p.sieve.add(idOf(rest))
	}
	has, from := make([]byte, pages/8), 0
	for page, to := range ends[:pages] {
		if to > from {
			p.state.Set(withRun(p.pieceKey(page, 0, 0), p.number), sorted[from:to])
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
	p.recent, p.stored, p.indexed = p.recent[:0], 0, 0
	clear(p.index)
}
