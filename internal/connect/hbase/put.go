package hbase

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
)

// anyRow stands in a path for the rows of the body.
const anyRow = "/row"

// Put stores rows, each of which has a key of its own and some value. A cell whose Value is nil is removed.
// To do it again changes nothing but the cells' times.
func (t *Table) Put(ctx context.Context, rows []Row) error {
	stored, absent := make([]Row, len(rows)), map[cellName]bool{}
	for i, r := range rows {
		stored[i] = Row{r.Key, make([]Cell, 0, len(r.Cells))}
		for _, c := range r.Cells {
			if c.Value != nil {
				stored[i].Cells = append(stored[i].Cells, c)
			} else {
				absent[cellName{string(r.Key), string(c.Column)}] = true
			}
		}
	}
	if a, err := t.endpoint.Do(ctx, t.call(http.MethodPut, anyRow, cellSet{stored})); err != nil {
		return err
	} else if !a.OK() {
		return t.refused(a)
	}
	if len(absent) == 0 {
		return nil
	}
	return t.remove(ctx, absent)
}

type cellName struct{ key, column string }

type keyRange struct {
	Start     []byte `json:"startRow"`
	WithStart bool   `json:"startRowInclusive"`
	Stop      []byte `json:"stopRow"`
	WithStop  bool   `json:"stopRowInclusive"`
}

// remove first looks for the cells. The gateway removes only one at a time, and most were never there.
func (t *Table) remove(ctx context.Context, cells map[cellName]bool) error {
	var keys, columns []string
	for name := range cells {
		keys, columns = append(keys, name.key), append(columns, name.column)
	}
	slices.Sort(keys)
	slices.Sort(columns)
	s := scanner{Scan: Scan{Start: []byte(keys[0]), Stop: []byte(keys[len(keys)-1] + "\x00")}}
	for _, name := range slices.Compact(columns) {
		s.Columns = append(s.Columns, []byte(name))
	}
	var ranges []keyRange
	for _, key := range slices.Compact(keys) {
		ranges = append(ranges, keyRange{[]byte(key), true, []byte(key), true})
	}
	filter, _ := json.Marshal(map[string]any{"type": "MultiRowRangeFilter", "ranges": ranges}) // it holds only bytes and truths
	s.Filter = string(filter)
	return t.scan(ctx, s, func(r *Row) error {
		for _, c := range r.Cells {
			if !cells[cellName{string(r.Key), string(c.Column)}] {
				continue
			}
			// Unlike DELETE, this takes the key from the body. It is Not Modified if the cell has gone, or changed since.
			call := t.call(http.MethodPut, anyRow, cellSet{[]Row{{r.Key, []Cell{{c.Column, append([]byte{}, c.Value...)}}}}})
			call.Query = url.Values{"check": {"delete"}}
			if a, err := t.endpoint.Do(ctx, call); err != nil {
				return err
			} else if !a.OK() && a.Status != http.StatusNotModified {
				return t.refused(a)
			}
		}
		return nil
	})
}
