package hbase

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/url"
	"path"
	"slices"
	"time"

	"github.com/tieout/tieout/internal/connect/location"
)

// cellsAtOnce are asked for in one answer, which may end inside a row.
const cellsAtOnce = 5000

// Scan says which cells to read.
type Scan struct {
	// Start is the first key, and Stop the one after the last. Either may be empty.
	Start   []byte   `json:"startRow,omitempty"`
	Stop    []byte   `json:"endRow,omitempty"`
	Columns [][]byte `json:"column,omitempty"`
}

type scanner struct {
	Scan
	Filter      string `json:"filter,omitempty"`
	Batch       int    `json:"batch"`
	MaxVersions int    `json:"maxVersions"`
	CacheBlocks bool   `json:"cacheBlocks"`
}

// Scan visits, in order of key, the rows that have any of the columns. It is no snapshot of the table.
func (t *Table) Scan(ctx context.Context, s Scan, visit func(*Row) error) error {
	return t.scan(ctx, scanner{Scan: s}, visit)
}

// scan goes on with new scanners until one finds nothing: the gateway answers as at the end when a region server fails it.
func (t *Table) scan(ctx context.Context, s scanner, visit func(*Row) error) error {
	s.Batch, s.MaxVersions = cellsAtOnce, 1
	for {
		var failed error
		seen := false
		err := t.endpoint.Retry(ctx, func() (progressed bool, lost error) {
			if len(s.Stop) > 0 && bytes.Compare(s.Start, s.Stop) >= 0 {
				return false, nil
			}
			lost, failed = t.follow(ctx, s, func(r *Row) error {
				progressed, seen, s.Start = true, true, slices.Concat(r.Key, []byte{0})
				return visit(r)
			})
			return progressed, lost
		})
		if failed != nil {
			return failed
		} else if err != nil || !seen {
			return err
		}
	}
}

// follow reads one scanner. A request for its next cells cannot be made twice, so after any fault the scanner is lost.
func (t *Table) follow(ctx context.Context, s scanner, visit func(*Row) error) (lost, err error) {
	a, err := t.endpoint.Do(ctx, t.call(http.MethodPut, "/scanner", s))
	if err != nil {
		return nil, err
	} else if !a.OK() {
		return nil, t.refused(a)
	}
	// Only the last part is taken. Behind a proxy the rest may be wrong, and no secret may go to another host.
	made, err := url.Parse(a.Header.Get("Location"))
	if err != nil || path.Base(path.Dir(made.Path)) != "scanner" {
		return nil, t.fault("the gateway has named no scanner", "check the connection's url; the usual port is 8080")
	}
	at := "/scanner/" + url.PathEscape(path.Base(made.Path))
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		_, _, _ = t.endpoint.Once(ctx, t.call(http.MethodDelete, at, nil)) // one that stays costs the gateway only memory
	}()
	next := t.call(http.MethodGet, at, nil)
	var row Row
	for {
		// On a connection that it has used before, Go's client repeats a GET that gets no answer, and cells would be passed over.
		t.endpoint.Close()
		switch a, _, err = t.endpoint.Once(ctx, next); {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case err != nil:
			return errors.New(err.Error()), nil
		case a.Status == http.StatusNotFound, a.Status == http.StatusGone:
			return &location.Busy{Words: "the gateway has lost the scanner; behind a balancer, all of a client's requests must go to one gateway"}, nil
		case a.Status == http.StatusNoContent && row.Key != nil:
			return nil, visit(&row)
		case a.Status == http.StatusNoContent:
			return nil, nil
		case !a.OK():
			return nil, t.refused(a)
		}
		var page cellSet
		if err := t.decode(a, &page); err != nil {
			return nil, err
		} else if len(page.Rows) == 0 {
			return nil, t.fault("the gateway has sent a page with no rows", "check the connection's url, and any proxy")
		}
		for _, part := range page.Rows {
			if bytes.Equal(part.Key, row.Key) {
				row.Cells = append(row.Cells, part.Cells...)
				continue
			}
			if row.Key != nil {
				if err := visit(&row); err != nil {
					return nil, err
				}
			}
			row = part
		}
	}
}
