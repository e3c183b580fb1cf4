package hold

import (
	"encoding/binary"
	"slices"

	"github.com/tieout/tieout/internal/watch/job"
)

const (
	tierBits    = 3 // a run of the next tier is made of 8, and splits each of their pieces in as many
	mergedRuns  = 1 << tierBits
	highestTier = 6
	fewRuns     = 16      // that are not worth merging
	leastChore  = 1 << 14 // prints that any round may move
	pieceAt     = 4       // in a piece's key: its tier, its part of the page, and its run
)

// chore is the merging of some runs, or the erasing of one, which goes page by page over many rounds.
type chore struct {
	first, runs int // in Prints.runs; no runs if there is nothing to do
	page        int
}

func partOf(id uint64, tier int64) uint32 { return uint32(id / pages % (1 << (tierBits * tier))) }

// pieceKey leaves out the run, whose number follows.
func (p *Prints) pieceKey(page int, tier int64, part uint32) []byte {
	return binary.BigEndian.AppendUint32(append(make([]byte, 0, 17), p.prefix, pageKeys, byte(page>>8), byte(page), byte(tier)), part)
}

func withRun(key []byte, number int64) []byte {
	return binary.BigEndian.AppendUint64(key, uint64(number))
}

func runOf(key []byte) int64 { return int64(binary.BigEndian.Uint64(key[pieceAt+5:])) }

// findOlder reads one small piece of each run. Their number grows with the logarithm of the prints.
func (p *Prints) findOlder(row Row) (found Print) {
	var tiers uint
	for i := range p.runs {
		tiers |= 1 << p.runs[i].tier
	}
	if p.chore.runs > 1 {
		tiers |= 2 << p.runs[p.chore.first].tier
	}
	newest := int64(-1)
	for tier := range int64(highestTier + 1) {
		if tiers>>tier&1 == 0 {
			continue
		}
		low := p.pieceKey(pageOf(row.ID), tier, partOf(row.ID, tier))
		p.state.Scan(low, job.After(low), func(key, prints []byte) bool {
			for run := runOf(key); len(prints) > 0; prints = prints[printBytes:] {
				if idOf(prints) != row.ID || run < newest {
					continue
				}
				if other, print := readPrint(prints); other == row {
					found, newest = print, run
				}
			}
			return true
		})
	}
	return found
}

// tidy forgets old runs and merges small ones, until it has moved so many prints. It reports whether it did anything.
func (p *Prints) tidy(now, period int64, most int) (changed bool) {
	for c := &p.chore; most > 0 && (c.runs > 0 || p.choose(now, period)); changed = true {
		runs := p.runs[c.first : c.first+c.runs]
		if c.runs == 1 && runs[0].tier == 0 {
			p.eraseSealed(&runs[0])
			c.page = pages
		}
		for ; c.page < pages && most > 0; c.page++ {
			if c.runs == 1 {
				most -= p.erasePage(c.page, &runs[0])
			} else {
				most -= p.mergePage(c.page, runs)
			}
		}
		if c.page == pages {
			p.endChore(runs)
		}
	}
	return changed
}

// choose merges only runs that are close in time, since they are then forgotten together.
func (p *Prints) choose(now, period int64) bool {
	if len(p.runs) > 0 && now-p.runs[0].last > period {
		for side, time := range p.runs[0].newest {
			// A row that was timed ahead must not make every row seem old.
			p.Forgotten[side] = max(p.Forgotten[side], min(time, p.runs[0].last))
		}
		p.chore = chore{runs: 1}
		return true
	}
	for i := 0; i+mergedRuns <= len(p.runs) && len(p.runs) > fewRuns; i++ {
		runs := p.runs[i : i+mergedRuns]
		if tier := runs[0].tier; tier < highestTier && runs[mergedRuns-1].last-runs[0].first <= period/8 &&
			!slices.ContainsFunc(runs, func(r span) bool { return r.tier != tier }) {
			p.chore = chore{first: i, runs: mergedRuns}
			return true
		}
	}
	return false
}

func (p *Prints) eraseSealed(run *span) {
	if value := p.state.Get(p.key(run.number, runKeys)); value != nil {
		has := value[len(value)-pages/8:]
		for page := range pages {
			if has[page/8]>>(page%8)&1 != 0 {
				p.erasePage(page, run)
			}
		}
	}
}

func (p *Prints) erasePage(page int, run *span) (cost int) {
	parts := 1 << (tierBits * run.tier)
	for part := range uint32(parts) {
		p.state.Delete(withRun(p.pieceKey(page, run.tier, part), run.number))
	}
	return parts
}

// mergePage gives the merged pieces the number of the last run, and keeps a row's prints in their order.
func (p *Prints) mergePage(page int, runs []span) (cost int) {
	tier, last := runs[0].tier, runs[len(runs)-1].number
	parts := map[uint32][]byte{}
	low := p.pieceKey(page, tier, 0)[:pieceAt+1]
	p.state.Scan(low, job.After(low), func(key, prints []byte) bool {
		if run := runOf(key); run >= runs[0].number && run <= last {
			for p.state.Delete(key); len(prints) > 0; prints, cost = prints[printBytes:], cost+1 {
				part := partOf(idOf(prints), tier+1)
				parts[part] = append(parts[part], prints[:printBytes]...)
			}
		}
		return true
	})
	for part, prints := range parts {
		p.state.Set(withRun(p.pieceKey(page, tier+1, part), last), prints)
	}
	return cost + 1
}

func (p *Prints) endChore(runs []span) {
	all := runs[len(runs)-1]
	all.tier, all.first, all.count = all.tier+1, runs[0].first, 0
	for _, run := range runs {
		p.state.Delete(p.key(run.number, runKeys))
		all.count, all.last = all.count+run.count, max(all.last, run.last)
		all.newest = [2]int64{max(all.newest[0], run.newest[0]), max(all.newest[1], run.newest[1])}
	}
	if c := p.chore; c.runs == 1 {
		p.runs, p.older = p.runs[1:], p.older-all.count
	} else {
		p.state.Set(p.key(all.number, runKeys), all.append(nil))
		p.runs = slices.Replace(p.runs, c.first, c.first+c.runs, all)
	}
	p.chore = chore{}
}
