package mysql

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/source"
	"github.com/tieout/tieout/internal/stream/source/mysql/charset"
	"github.com/tieout/tieout/internal/stream/source/mysql/image"
)

// scan reads rows of one table, and spells their values as the log's are spelled.
type scan struct {
	*table
	tx     *sql.Tx
	places []int // of the key
	chunk  *source.Chunk

	row   []byte
	exact bool
	block []byte // that finished rows are cut from
}

const blockBytes = 64 << 10

// query visits rows, which the visitor may keep, until it returns false. Exact says that the key leads back to the stored one.
func (sc *scan) query(ctx context.Context, condition, rest string, visit func(row change.Row, exact bool) bool) error {
	columns, cells := make([]string, len(sc.Columns)), make([]any, len(sc.Columns))
	for i := range sc.Columns {
		columns[i] = sc.stored[i].selected(sc.Columns[i].Name)
		cells[i] = &cell{sc, &sc.Columns[i], cmp.Or(sc.stored[i].charset, charset.UTF8), slices.Contains(sc.places, i)}
	}
	// It is prepared because only then do floats come with all their digits.
	prepared, err := sc.tx.PrepareContext(ctx, "SELECT "+strings.Join(columns, ", ")+" FROM "+quoteTable(sc.Name)+" t WHERE "+condition+rest)
	if err != nil {
		return err
	}
	defer func() { _ = prepared.Close() }()
	rows, err := prepared.QueryContext(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	for more := true; more && rows.Next(); {
		sc.row, sc.exact = sc.row[:0], true
		if err := rows.Scan(cells...); err != nil {
			return err
		}
		if len(sc.row) > cap(sc.block)-len(sc.block) {
			sc.block = make([]byte, 0, max(blockBytes, len(sc.row)))
		}
		start := len(sc.block)
		sc.block = append(sc.block, sc.row...)
		more = visit(slices.Clip(sc.block[start:]), sc.exact)
	}
	return rows.Err()
}

// cell adds one column's value to the row being scanned.
type cell struct {
	scan *scan
	*change.Column
	charset *charset.Charset
	inKey   bool
}

func (c *cell) Scan(value any) error {
	start, row := len(c.scan.row), append(c.scan.row, 0)
	switch v := value.(type) {
	case nil:
		c.scan.row = row
		return nil
	case int64:
		row = strconv.AppendInt(row, v, 10)
	case uint64:
		row = strconv.AppendUint(row, v, 10)
	case float32:
		row = change.AppendFloat(row, float64(v), 32)
	case float64:
		row = change.AppendFloat(row, v, c.Size)
	case []byte:
		if row = c.spell(row, v); c.inKey && c.Kind == change.Text && c.Type == "" {
			back, _ := c.charset.Encode(row[start+1:])
			c.scan.exact = c.scan.exact && bytes.Equal(back, v)
		}
	default:
		return fmt.Errorf("the driver gave a %T", value)
	}
	c.scan.row = image.Seal(row, start)
	return nil
}

func (c *cell) spell(dst, v []byte) []byte {
	switch c.Kind {
	case change.Text:
		return c.charset.Decode(dst, v)
	case change.JSON:
		// Binary strings in a document are printed with raw line breaks, which JSON does not allow.
		for line := range bytes.Lines(v) {
			if dst = c.charset.Decode(dst, line); line[len(line)-1] == '\n' {
				dst = append(dst[:len(dst)-1], `\n`...)
			}
		}
		return dst
	case change.Integer:
		if c.Type == "bit" {
			return strconv.AppendUint(dst, image.BigEndian(v), 10)
		}
	case change.Decimal:
		for len(v) > 1 && v[0] == '0' && v[1] != '.' { // ZEROFILL
			v = v[1:]
		}
	case change.Time, change.Timestamp, change.Instant:
		if bytes.IndexByte(v, '.') >= 0 {
			v = bytes.TrimSuffix(bytes.TrimRight(v, "0"), []byte("."))
		}
		if day, clock, _ := bytes.Cut(v, []byte(" ")); c.Kind == change.Instant && string(v) != image.ZeroInstant {
			return append(append(append(append(dst, day...), 'T'), clock...), 'Z')
		}
	}
	return append(dst, v...)
}
