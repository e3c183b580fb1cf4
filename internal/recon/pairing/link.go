package pairing

// linked is a connected set in a window.
type linked struct {
	first, last int32 // left rows
	load        load
	rows        int
	open        bool // a later left row may yet join it
}

// link finds the connected sets, in the order of their first left rows.
func (w *window) link(frontier int) {
	w.slots = resize(w.slots, w.covers.len())
	for j := range w.slots {
		w.slots[j] = none
	}
	for i := range w.lefts {
		row := &w.lefts[i]
		row.parent, row.next, row.stays = int32(i), none, false
		root := int32(i)
		for _, j := range w.rights[row.from:row.to] {
			first := w.slot(j)
			if *first == none {
				*first = int32(i)
			} else if other := w.root(*first); other != root {
				w.lefts[max(root, other)].parent = min(root, other)
				root = min(root, other)
			}
		}
	}

	// From here on, a row's parent is the number of its set.
	w.sets = w.sets[:0]
	for i := range w.lefts {
		row := &w.lefts[i]
		if row.parent == int32(i) {
			row.parent = int32(len(w.sets))
			w.sets = append(w.sets, linked{first: int32(i)})
		} else {
			row.parent = w.lefts[row.parent].parent
			w.lefts[w.sets[row.parent].last].next = int32(i)
		}
		s := &w.sets[row.parent]
		s.last = int32(i)
		s.rows++
		s.load.add(w.loadOf(row))
		s.open = s.open || int(w.rights[row.to-1]) >= frontier
	}
	for j, first := range w.slots {
		if first != none {
			w.sets[w.lefts[first].parent].rows++
			w.slots[j] = none
		}
	}
}

func (w *window) slot(right int32) *int32 { return &w.slots[int(right)-w.covers.from] }

func (w *window) root(i int32) int32 {
	for w.lefts[i].parent != i {
		w.lefts[i].parent = w.lefts[w.lefts[i].parent].parent
		i = w.lefts[i].parent
	}
	return i
}

func (w *window) loadOf(row *seeker) load {
	return load{1, int(row.to - row.from), w.covers.to - int(w.rights[row.from])}
}
