package change

import (
	"encoding/base64"
	"strconv"
	"time"
)

// TimeLayout spells the time of a change or a safe point.
const TimeLayout = "2006-01-02T15:04:05.000000Z"

// AppendTime adds a time in TimeLayout.
func AppendTime(dst []byte, micros int64) []byte {
	return time.UnixMicro(micros).UTC().AppendFormat(dst, TimeLayout)
}

// AppendJSON adds the change as tail prints it, and as webhooks send it.
func (c *Change) AppendJSON(dst []byte) []byte {
	dst = append(c.AppendID(append(dst, `{"id":"`...)), `","table":`...)
	dst = append(AppendString(dst, c.Schema.Table), `,"op":"`...)
	dst = AppendTime(append(append(dst, c.Op.String()...), `","time":"`...), c.Time)
	dst = AppendTime(append(dst, `","committed":"`...), c.Committed)
	dst = AppendString(append(dst, `","origin":`...), c.Origin)
	dst = AppendString(append(dst, `,"transaction":`...), c.Txn)
	dst = AppendString(append(dst, `,"position":`...), c.Position)
	dst = strconv.AppendInt(append(dst, `,"seq":`...), c.Seq, 10)
	if c.Op == Truncate {
		if origins := c.Origins(); origins != nil {
			dst = append(dst, `,"origins":[`...)
			for _, origin := range origins {
				dst = append(AppendString(dst, origin), ',')
			}
			dst[len(dst)-1] = ']'
		}
		return append(dst, '}')
	}
	if c.Schema.Namespaced {
		dst = AppendString(append(dst, `,"namespace":`...), c.Namespace)
	}
	dst = append(dst, `,"key":{`...)
	key := c.Key
	for i, at := range c.Schema.Key {
		var cell Cell
		cell, key = key.Next()
		dst = appendField(dst, i, &c.Schema.Columns[at], cell)
	}
	dst = AppendObject(append(dst, `},"before":`...), c.Schema.Columns, c.Before)
	dst = AppendObject(append(dst, `,"after":`...), c.Schema.Columns, c.After)
	return append(dst, '}')
}

// AppendObject adds a row as a JSON object, or null if there is no row.
func AppendObject(dst []byte, columns []Column, r Row) []byte {
	if len(r) == 0 {
		return append(dst, "null"...)
	}
	dst = append(dst, '{')
	for i := range columns {
		var cell Cell
		cell, r = r.Next()
		dst = appendField(dst, i, &columns[i], cell)
	}
	return append(dst, '}')
}

func appendField(dst []byte, i int, c *Column, cell Cell) []byte {
	if i > 0 {
		dst = append(dst, ',')
	}
	return AppendValue(append(AppendString(dst, c.Name), ':'), c.Kind, cell)
}

// AppendValue adds a cell as JSON. A decimal is a string, since most readers would round a
// number. So is a document, since its own null would else be taken for the column's. Bytes are base64.
func AppendValue(dst []byte, kind Kind, cell Cell) []byte {
	switch {
	case cell == nil:
		return append(dst, "null"...)
	case kind == Bytes:
		return append(base64.StdEncoding.AppendEncode(append(dst, '"'), cell), '"')
	case kind == Boolean, kind == Integer, kind == Float && len(cell) > 0 && cell[len(cell)-1] <= '9':
		return append(dst, cell...)
	}
	return AppendString(dst, cell)
}

// AppendString adds UTF-8 text as a JSON string. It is on the path of every
// value, where the library's encoder would allocate.
func AppendString[T ~string | ~[]byte](dst []byte, text T) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	from := 0
	for i := range len(text) {
		b := text[i]
		if b >= ' ' && b != '"' && b != '\\' {
			continue
		}
		dst, from = append(dst, text[from:i]...), i+1
		if b >= ' ' {
			dst = append(dst, '\\', b)
		} else {
			dst = append(dst, '\\', 'u', '0', '0', hex[b>>4], hex[b&15])
		}
	}
	return append(append(dst, text[from:]...), '"')
}
