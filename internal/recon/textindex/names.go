package textindex

import (
	"math/bits"

	"github.com/tieout/tieout/internal/likeness"
)

// names files each form of a name under its pieces. There is one piece more than the
// edits allowed, so a form that is like it has some piece intact, near the same place.
// One that has a stretch more or less begins with the first piece, or ends with the last.
type names struct {
	least int
	// By length: the pieces, and the lengths that a like form may have.
	pieces            [likeness.Longest + 1][]piece
	shortest, longest [likeness.Longest + 1]int
	// letters has the letterSet of each entry's item, to turn most away without fetching their text.
	letters []uint64
}

type piece struct{ at, size int }

func newNames(least int) *names {
	n := &names{least: least}
	for length := 1; length <= likeness.Longest; length++ {
		count, ends := 1, length // the first and last piece may have ends characters between them
		for other := likeness.Longest; other > 0; other-- {
			edits := likeness.MostEdits(length, other, least)
			if edits < 0 && !likeness.CanBePart(length, other, least) {
				continue
			}
			n.shortest[length], n.longest[length] = other, max(n.longest[length], other)
			if count = max(count, edits+1); edits < 0 {
				count, ends = max(count, 2), min(ends, other+1)
			}
		}
		n.pieces[length] = cut(length, count, ends)
	}
	return n
}

// cut divides a length evenly. If it has too few characters, its one piece is empty, and every probe has that.
func cut(length, count, ends int) []piece {
	if count > length {
		return []piece{{}}
	}
	pieces := make([]piece, count)
	for i := range pieces {
		at := i * length / count
		pieces[i] = piece{at, (i+1)*length/count - at}
	}
	for first, last := &pieces[0], &pieces[count-1]; count > 1 && first.size+last.size > ends; {
		if first.size > last.size {
			first.size--
		} else {
			last.at, last.size = last.at+1, last.size-1
		}
	}
	return pieces
}

// letterSet has a bit for each character, and another for a Latin letter's second use.
// Each bit that one form has and another lacks is a character of its own to be edited.
func letterSet(form []rune) (set uint64) {
	for _, c := range form {
		if 'a' <= c && c <= 'z' {
			bit := uint64(1) << (c - 'a')
			set |= bit | set&bit<<32
		} else {
			set |= 1 << (uint64(c) * base >> 58)
		}
	}
	return set
}

func appendRunes(dst []rune, text []byte) []rune {
	for _, c := range string(text) {
		dst = append(dst, c)
	}
	return dst
}

func (ix *Index) fileNames(entries int) {
	var form []rune
	var h hashes
	ix.table = newTable(entries, func(yield func(signature, uint32) bool) {
		for i := range ix.items {
			it := &ix.items[i]
			form = appendRunes(form[:0], ix.text(it))
			setHashes(&h, form)
			for n, piece := range ix.names.pieces[len(form)] {
				if !yield(sign(h.of(piece.at, piece.size), salt(it.key, len(form), n)), uint32(i)) {
					return
				}
			}
		}
	})
	ix.names.letters = make([]uint64, entries)
	for i, e := range ix.table.entries {
		form = appendRunes(form[:0], ix.text(&ix.items[uint32(e)]))
		ix.names.letters[i] = letterSet(form)
	}
}

// nameSearch is a Prober's room for names.
type nameSearch struct {
	name    likeness.Name
	pattern likeness.Pattern
	lookups []lookup
	other   []rune
}

// lookup is a signature to try.
type lookup struct {
	signature signature
	items     span
	// How many characters an item may lack of the probe's, and have besides.
	lacking, besides int
}

func (p *Prober) findNames(key uint64, text string, low, high int64) (work int64) {
	ix, forms := p.ix, p.name.Forms(text)
	if len(forms) == 0 {
		return 0
	}
	length := len(forms[0])
	if p.reaches = ix.appendReaches(p.reaches[:0], key, ix.names.shortest[length], ix.names.longest[length], low, high); len(p.reaches) == 0 {
		return 0
	}
	for _, form := range forms {
		setHashes(&p.hashes, form)
		p.lookups = p.lookups[:0]
		for _, r := range p.reaches {
			p.planLookups(key, form, r)
		}
		letters := letterSet(form)
		for _, l := range p.lookups {
			if !ix.table.mayHave(l.signature) {
				continue
			}
			found := ix.table.find(l.signature, l.items)
			work += int64(found.to - found.from)
			for i, set := range ix.names.letters[found.from:found.to] {
				if bits.OnesCount64(letters&^set) <= l.lacking && bits.OnesCount64(set&^letters) <= l.besides {
					p.meet(uint32(ix.table.entries[int(found.from)+i]))
				}
			}
		}
		p.pattern.Set(form)
		for _, i := range p.met {
			it := &ix.items[i]
			if p.other = appendRunes(p.other[:0], ix.text(it)); p.pattern.Score(p.other) >= ix.names.least {
				p.ids = append(p.ids, it.id)
			}
		}
		p.forget()
	}
	return work
}

// planLookups lists the signatures under which a form's likes of one length must be.
func (p *Prober) planLookups(key uint64, form []rune, r reach) {
	pieces, extra := p.ix.names.pieces[r.length], len(form)-r.length
	edits := likeness.MostEdits(len(form), r.length, p.ix.names.least)
	most := max(edits, extra, -extra)
	try := func(n int, hash uint64) {
		p.lookups = append(p.lookups, lookup{sign(hash, salt(key, r.length, n)), r.items, most + min(extra, 0), most - max(extra, 0)})
	}
	switch last := len(pieces) - 1; {
	case pieces[0].size == 0:
		try(0, 0)
	case edits < 0:
		if size := pieces[0].size; size <= len(form) {
			try(0, p.hashes.of(0, size))
		}
		if size := pieces[last].size; size <= len(form) {
			try(last, p.hashes.of(len(form)-size, size))
		}
	default:
		// Some piece n is intact with just n edits before it, which bounds how far it has moved.
		for n, piece := range pieces[:edits+1] {
			after := edits - n
			for moved := max(-n, extra-after, -piece.at); moved <= min(n, extra+after, len(form)-piece.at-piece.size); moved++ {
				end := piece.at + moved + piece.size
				hash := p.hashes.of(piece.at+moved, piece.size)
				try(n, hash)
				// A swap across the piece's end counts as an edit of the next piece.
				if n < last && end < len(form) && form[end] != form[end-1] && max(extra-moved, moved-extra) < after {
					try(n, hash+uint64(form[end])-uint64(form[end-1]))
				}
			}
		}
	}
}
