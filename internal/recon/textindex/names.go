package textindex

import (
	"math/bits"
	"slices"

	"github.com/tieout/tieout/internal/likeness"
	"github.com/tieout/tieout/internal/wire"
)

// letters is a set of characters, some of which share a bit. Each bit that one
// form has and another lacks is a character of its own that must be edited.
type letters uint32

func letterOf(c rune) letters { return 1 << (uint32(c^c>>7) % 32) }

// spelling is a form, ready to give the signatures of its stretches.
type spelling struct {
	form []rune
	each []letters
	hashes
}

func (s *spelling) set(form []rune) {
	s.form, s.each = form, s.each[:0]
	for _, c := range form {
		s.each = append(s.each, letterOf(c))
	}
	setHashes(&s.hashes, form)
}

func (s *spelling) letters(from, to int) (set letters) {
	for _, letter := range s.each[from:to] {
		set |= letter
	}
	return set
}

// A draft is a signature in the making, from the left.
type draft struct {
	hash uint64
	end  int     // of the characters that it has dealt with
	rest letters // those of them that it has passed over
}

// with adds the stretch at a place as piece n.
func (s *spelling) with(d draft, n, at, size int) draft {
	return draft{(d.hash+uint64(n)+1)*stir + s.of(at, size), at + size, d.rest | s.letters(d.end, at)}
}

// swapped has the last character of the last piece change places with the one after it.
func (s *spelling) swapped(d draft) draft {
	out, in := s.form[d.end-1], s.form[d.end]
	return draft{d.hash + uint64(in) - uint64(out), d.end + 1, d.rest | letterOf(out)}
}

func (s *spelling) rest(d draft) letters { return d.rest | s.letters(d.end, len(s.form)) }

func appendRunes(dst []rune, text string) []rune {
	for _, c := range text {
		dst = append(dst, c)
	}
	return dst
}

func (ix *Index) fileNames(entries int) {
	var s spelling
	ix.table = newTable(ix, entries, func(dst []entry, item uint32, key uint64) []entry {
		s.set(appendRunes(s.form[:0], ix.text(item)))
		c, salt := ix.names.cuts[len(s.form)], salt(key, len(s.form), 0)
		file := func(d draft) { dst = append(dst, entry{item, sign(d.hash, salt), s.rest(d)}) }
		if c.joined == 0 {
			file(draft{})
		}
		for i, first := range c.pieces {
			d := s.with(draft{}, i, first.at, first.size)
			if c.joined == 1 {
				file(d)
				continue
			}
			for j := i + 1; j < len(c.pieces); j++ {
				file(s.with(d, j, c.pieces[j].at, c.pieces[j].size))
			}
		}
		return dst
	})
}

// nameSearch is a Prober's room for names.
type nameSearch struct {
	name    likeness.Name
	probe   spelling
	pattern likeness.Pattern
	lookups []lookup
	other   []rune
}

// lookup is a signature to try.
type lookup struct {
	signature signature
	draft     draft
	items     span
	// How many characters an item may lack of the probe's, and have besides.
	lacking, besides int
}

func (p *Prober) findNames(key uint64, text string, low, high int64) (work int64) {
	n, forms := p.ix.names, p.name.Forms(text)
	if len(forms) == 0 {
		return 0
	}
	length := len(forms[0])
	if p.reaches = p.ix.appendReaches(p.reaches[:0], key, n.shortest[length], n.longest[length], low, high); len(p.reaches) == 0 {
		return 0
	}
	for _, form := range forms {
		p.probe.set(form)
		p.lookups = p.lookups[:0]
		for _, r := range p.reaches {
			p.planLookups(key, r)
		}
		work += p.lookUp()
		p.takeAlike()
	}
	return work
}

// lookUp meets the items whose other letters do not rule them out. Each step asks for what the next will read.
func (p *Prober) lookUp() (work int64) {
	t := &p.ix.table
	p.lookups = slices.DeleteFunc(p.lookups, func(l lookup) bool {
		if !t.mayHave(l.signature) {
			return true
		}
		entries := t.entriesAt(t.slot(l.signature))
		prefetch(entries[:min(len(entries), 32)])
		prefetch(entries[len(entries)-1:])
		return false
	})
	for _, l := range p.lookups {
		found := t.find(l.signature, l.items)
		if len(found) == 0 {
			continue
		}
		work += int64(len(found))
		rest := p.probe.rest(l.draft)
		for {
			if found = skipUnlike(found, rest, l.lacking, l.besides); len(found) == 0 {
				break
			}
			if item := found[0].item; p.meet(item) {
				prefetch(p.ix.starts[item:][:1])
			}
			found = found[1:]
		}
	}
	return work
}

// skipUnlike is the part that grows with pairs. It makes one test of two, since neither alone can be predicted.
//
//go:noinline
func skipUnlike(entries []entry, rest letters, lacking, besides int) []entry {
	for i := range entries {
		other := entries[i].rest
		if (lacking-bits.OnesCount32(uint32(rest&^other)))|(besides-bits.OnesCount32(uint32(other&^rest))) >= 0 {
			return entries[i:]
		}
	}
	return nil
}

func (p *Prober) takeAlike() {
	if len(p.met) == 0 {
		return
	}
	for _, item := range p.met {
		prefetch(wire.Bytes(p.ix.text(item)))
	}
	p.pattern.Set(p.probe.form)
	for _, item := range p.met {
		if p.other = appendRunes(p.other[:0], p.ix.text(item)); p.pattern.Score(p.other) >= p.ix.names.least {
			p.ids = append(p.ids, p.ix.ids[item])
		}
	}
	p.forget()
}
