package proof

import (
	"math/big"
	"slices"
)

// A link joins two rows that may pair, by their places among a pass's rows.
type link struct {
	left, right int
	distances   []*big.Rat // one for each tolerance
}

// price folds everything that makes one pairing better than another of its size
// into one number, to be summed over the pairs. From the highest digits down:
// each tolerance's distance, then the right row that each left row takes. Each
// digit is too wide for any total to carry into the next.
func (l link) price(lefts, rights int) *big.Int {
	p := new(big.Int)
	for _, d := range l.distances {
		p.Lsh(p, 256).Add(p, rat(mul(d, rat("1e38")).FloatString(0)).Num())
	}
	// Negative, so that taking even the last right row beats taking none.
	choice := big.NewInt(int64(l.right - rights))
	return p.Lsh(p, uint(32*lefts)).Add(p, choice.Lsh(choice, uint(32*(lefts-1-l.left))))
}

// bestPairing returns the cheapest of the largest pairings. It is the textbook
// method: grow the pairing along the cheapest alternating path, found by
// Bellman-Ford, until there is none.
func bestPairing(links []link, lefts, rights int) []link {
	prices := each(links, func(l link) *big.Int { return l.price(lefts, rights) })
	ofLeft, ofRight := slices.Repeat([]int{-1}, lefts), slices.Repeat([]int{-1}, rights) // the link in use
	for {
		toLeft, toRight, via := make([]*big.Int, lefts), make([]*big.Int, rights), make([]int, rights)
		for l := range lefts {
			if ofLeft[l] < 0 {
				toLeft[l] = new(big.Int)
			}
		}
		for changed, cost := true, new(big.Int); changed; {
			changed = false
			for i, l := range links {
				if toLeft[l.left] == nil || ofLeft[l.left] == i {
					continue
				}
				if cost.Add(toLeft[l.left], prices[i]); toRight[l.right] != nil && cost.Cmp(toRight[l.right]) >= 0 {
					continue
				}
				toRight[l.right], via[l.right], changed = new(big.Int).Set(cost), i, true
				if used := ofRight[l.right]; used >= 0 {
					toLeft[links[used].left] = new(big.Int).Sub(cost, prices[used])
				}
			}
		}
		end := -1
		for r, cost := range toRight {
			if ofRight[r] < 0 && cost != nil && (end < 0 || cost.Cmp(toRight[end]) < 0) {
				end = r
			}
		}
		if end < 0 {
			return each(only(ofLeft, func(i int) bool { return i >= 0 }), func(i int) link { return links[i] })
		}
		for {
			i := via[end]
			given := ofLeft[links[i].left]
			ofLeft[links[i].left], ofRight[end] = i, i
			if given < 0 {
				break
			}
			end = links[given].right
		}
	}
}

// solePairing returns the links whose rows have no other.
func solePairing(links []link) []link {
	lefts, rights := map[int]int{}, map[int]int{}
	for _, l := range links {
		lefts[l.left]++
		rights[l.right]++
	}
	return only(links, func(l link) bool { return lefts[l.left] == 1 && rights[l.right] == 1 })
}
