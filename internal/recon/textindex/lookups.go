package textindex

// A planner lists the signatures under which a form's likes of one length must be.
type planner struct {
	*Prober
	cut
	salt  uint64
	extra int // how much longer the probe is
	model lookup
}

func (p *Prober) planLookups(key uint64, r reach) {
	length, n := len(p.probe.form), p.ix.names
	extra, edits := length-r.length, n.editsBetween(length, r.length)
	most := max(edits, extra, -extra)
	pl := planner{p, n.cuts[r.length], salt(key, r.length, 0), extra, lookup{items: r.items, lacking: most + min(extra, 0), besides: most - max(extra, 0)}}
	switch {
	case pl.joined == 0:
		pl.try(draft{})
	case edits < 0:
		pl.tryEnds()
	default:
		pl.tryIntact(draft{}, pl.joined, 0, 0, edits, 0)
	}
}

func (pl *planner) try(d draft) {
	pl.model.signature, pl.model.draft = sign(d.hash, pl.salt), d
	pl.lookups = append(pl.lookups, pl.model)
	prefetch(pl.ix.table.slots[pl.ix.table.slot(pl.model.signature):][:1])
}

// tryEnds serves where one form can only be the other with a stretch left out:
// some of the first pieces have stayed, and the rest are last ones that have moved with the end.
func (pl *planner) tryEnds() {
next:
	for stayed := 0; stayed <= pl.joined; stayed++ {
		var d draft
		for i := range pl.joined {
			n, moved := i, 0
			if i >= stayed {
				n, moved = len(pl.pieces)-pl.joined+i, pl.extra
			}
			piece := pl.pieces[n]
			if piece.at+moved < d.end || piece.end()+moved > len(pl.probe.form) {
				continue next
			}
			d = pl.probe.with(d, n, piece.at+moved, piece.size)
		}
		pl.try(d)
	}
}

// tryIntact adds the pieces that a draft still needs, from piece first on. The last that it
// has was found shifted by so much, and there are edits to spare after it, swaps of which are spent.
//
// There are more pieces than edits, so some piece n is intact with just n - first
// edits between the draft and it. That bounds how far it has moved.
func (pl *planner) tryIntact(d draft, needs, first, shifted, edits, swaps int) {
	if needs == 0 {
		if max(pl.extra-shifted, shifted-pl.extra) <= edits-swaps {
			pl.try(d)
		}
		return
	}
	form := pl.probe.form
	for before := swaps; before <= edits; before++ {
		piece, free, after := pl.pieces[first+before], before-swaps, edits-before
		for moved := max(shifted-free, pl.extra-after, d.end-piece.at); moved <= min(shifted+free, pl.extra+after, len(form)-piece.end()); moved++ {
			longer := pl.probe.with(d, first+before, piece.at+moved, piece.size)
			pl.tryIntact(longer, needs-1, first+before+1, moved, after, 0)
			// A swap across the piece's end counts as an edit of the next piece.
			if after > 0 && longer.end < len(form) && form[longer.end] != form[longer.end-1] {
				pl.tryIntact(pl.probe.swapped(longer), needs-1, first+before+1, moved, after, 1)
			}
		}
	}
}
