package engine

import (
	"bytes"
	"context"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/connect/duck"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/sqltext"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/sink/sqlcopy"
)

// Rows takes the rows of a Copy, from one goroutine at a time.
type Rows struct {
	ctx    context.Context
	db     *DB
	fields []field
	// tabbed is the text of COPY, in which each row ends with ending. The other form is that of duck.Rows.
	tabbed bool
	ending []byte
	chunk  []byte
	chunks chan<- []byte
	count  int64
}

type field struct {
	name, declared string
	kind           change.Kind
	places         int
	// limited has only so many places, and plain needs nothing but escapes.
	limited, plain bool
}

// Add copies a row. A nil value is null, and the others are spelt as [change.Kind] says. After an error, fill must return.
func (r *Rows) Add(values [][]byte) error {
	if len(values) != len(r.fields) {
		return fmt.Errorf("a row has %d values for %d columns; this is a fault in Tieout, so please report it", len(values), len(r.fields))
	}
	chunk := r.chunk
	for i, value := range values {
		f := &r.fields[i]
		switch {
		case f.plain || value == nil:
		case f.limited:
			number := value
			if f.kind == change.Instant {
				if number = bytes.TrimSuffix(value, []byte("Z")); r.db.Dialect == sqltext.MySQL {
					value = number
				}
			}
			if !fits(number, f.places) {
				return r.db.refuse(fmt.Sprintf("the column %s is %s, but the value %s of row %d would be rounded", fault.Quote(f.name), f.declared, r.db.shown(string(value), true), r.count+1),
					"round it, or give the column more places")
			}
		case f.kind == change.Bytes && r.tabbed:
			if r.db.Dialect == sqltext.Postgres {
				chunk = append(chunk, `\\x`...)
			}
			chunk = append(hex.AppendEncode(chunk, value), '\t')
			continue
		case f.kind == change.Boolean && r.db.Dialect == sqltext.MySQL:
			if digit, known := mysqlTruths[string(value)]; known {
				value = digit
			}
		}
		switch {
		case !r.tabbed:
			packed := duck.Rows{Packed: chunk}
			packed.Add(value)
			chunk = packed.Packed
		case value == nil:
			chunk = append(chunk, "\\N\t"...)
		default:
			chunk = append(sqlcopy.AppendEscaped(chunk, value), '\t')
		}
	}
	if r.tabbed {
		chunk = append(chunk, r.ending...)
		chunk[len(chunk)-1] = '\n'
	}
	if r.chunk, r.count = chunk, r.count+1; len(chunk) < chunkBytes {
		return nil
	}
	err := r.flush()
	r.chunk = make([]byte, 0, chunkBytes+chunkBytes/16)
	return err
}

var mysqlTruths = map[string][]byte{"true": {'1'}, "false": {'0'}, "t": {'1'}, "f": {'0'}}

func (r *Rows) flush() error {
	if len(r.chunk) == 0 {
		return nil
	}
	select {
	case r.chunks <- r.chunk:
		return nil
	case <-r.ctx.Done():
		return context.Cause(r.ctx)
	}
}

// fits reports whether a number or a time has no digit but zeros after some places. What is neither is left to the database.
func fits(number []byte, places int) bool {
	point := -1
	for i, b := range number {
		switch {
		case b == '.':
			point = i
		case b|0x20 == 'e':
			exponent, err := strconv.Atoi(string(number[i+1:]))
			whole, fraction, _ := strings.Cut(string(number[:i]), ".")
			significant := strings.TrimRight(whole+fraction, "0")
			return err != nil || strings.Trim(significant, "+-") == "" || len(significant)-len(whole)-exponent <= places
		}
	}
	return point < 0 || len(number)-point-1 <= places || len(bytes.TrimRight(number[point+1:], "0 BC+")) <= places
}
