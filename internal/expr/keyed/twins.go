package keyed

import (
	"fmt"
	"hash/maphash"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/width"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
)

// loosely returns a text without what typing it again might change.
func loosely(text string) string {
	return strings.ToUpper(strings.TrimFunc(width.Fold.String(text), func(r rune) bool { return r == '.' || !unicode.IsGraphic(r) }))
}

func (t *Table) looseKey(row int) []column.Value {
	key := make([]column.Value, len(t.Key))
	for i, f := range t.Key {
		key[i] = t.Value(f, row)
		key[i].Text = loosely(key[i].Text)
	}
	return key
}

// Twins warns of the first key of an indexed table that looks like an earlier one mistyped.
// It matters among ranges, where the key's other rows would answer for the lost one with no error.
func (t *Table) Twins() *fault.Error {
	if t.Ranged() == None {
		return nil
	}
	seen := map[uint64]int32{}
	for _, row := range t.firsts {
		key := t.looseKey(int(row))
		var hash maphash.Hash
		hash.SetSeed(t.seed)
		for _, v := range key {
			maphash.WriteComparable(&hash, v)
		}
		if twin, ok := seen[hash.Sum64()]; ok && slices.Equal(key, t.looseKey(int(twin))) {
			return &fault.Error{
				Place: t.Place(int(row)),
				Problem: fmt.Sprintf("the lookup %s keeps the ranges of %s apart from those of %s, at %s",
					fault.Quote(t.Name), t.spell(int(row), t.Key...), t.spell(int(twin), t.Key...), t.Place(int(twin))),
				Mend: "spell them alike if they are one key, since text is compared exactly",
			}
		}
		seen[hash.Sum64()] = row
	}
	return nil
}
