package api

import (
	"cmp"
	"slices"
)

// Paging is part of the input of every list. An answer that has more to come has the next After as "next".
type Paging struct {
	After string `query:"after" doc:"The next of the page before"`
	Limit int    `query:"limit" minimum:"0" maximum:"1000" doc:"The most items to give; 50 by default"`
}

// Size is Limit with its default and its bound.
func (p Paging) Size() int { return min(cmp.Or(max(p.Limit, 0), 50), 1000) }

// Cut returns a page of a short list that is held whole, in the order of its unique keys.
func Cut[T any](all []T, p Paging, key func(T) string) (page []T, next string) {
	page = slices.SortedFunc(slices.Values(all), func(a, b T) int { return cmp.Compare(key(a), key(b)) })
	page = slices.DeleteFunc(page, func(item T) bool { return p.After != "" && key(item) <= p.After })
	if size := p.Size(); len(page) > size {
		return page[:size], key(page[size-1])
	}
	return append([]T{}, page...), ""
}
