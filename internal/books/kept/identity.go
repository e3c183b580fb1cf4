package kept

import (
	"cmp"
	"crypto/sha256"
	"encoding/base32"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/wire"
)

// An ID is a row's business date, four characters for its series, and 80 bits for the row:
// 20261130-7c1mq8z0t4kd2xw9b3he. The IDs of one run are neighbours in an index.
const (
	IDLength   = idPrefix + 16
	idPrefix   = 13
	idAlphabet = "0123456789abcdefghjkmnpqrstvwxyz"
)

var idEncoding = base32.NewEncoding(idAlphabet).WithPadding(base32.NoPadding)

func prefixOf(series int64, date string) string {
	return strings.ReplaceAll(date, "-", "") + "-" + idEncoding.EncodeToString(binary.BigEndian.AppendUint64(nil, uint64(series)<<1))[:4]
}

// IDRange returns the first and last IDs that the rows of a series' date can have. Now and then another series shares them.
func IDRange(series int64, date string) (first, last string) {
	prefix := prefixOf(series, date)
	return prefix + strings.Repeat("0", IDLength-idPrefix), prefix + strings.Repeat("z", IDLength-idPrefix)
}

// DateOf returns the business date in an ID, and whether the text looks like an ID.
func DateOf(id string) (date string, ok bool) {
	if len(id) != IDLength || id[8] != '-' || strings.Trim(id[9:], idAlphabet) != "" {
		return "", false
	}
	date = id[:4] + "-" + id[4:6] + "-" + id[6:8]
	_, err := column.ParseDate(date)
	return date, err == nil
}

// Namer gives IDs to the rows of one side on one date. It serves one goroutine.
type Namer struct {
	prefix string
	slots  []int // the fields that identify, by name
	head   int
	text   []byte
}

// NewNamer returns a namer for rows of a shape.
func NewNamer(series int64, date string, s *Shape) *Namer {
	n := &Namer{prefix: prefixOf(series, date), text: wire.AppendText(wire.AppendText(wire.AppendInt(nil, series), date), s.Side)}
	for slot, f := range s.Fields {
		if f.Identifies {
			n.slots = append(n.slots, slot)
		}
	}
	slices.SortFunc(n.slots, func(a, b int) int { return cmp.Compare(s.Fields[a].Name, s.Fields[b].Name) })
	n.head = len(n.text)
	return n
}

// Sum is the part of an ID that differs within a date.
type Sum [10]byte

// AppendID adds the ID of row i.
func (n *Namer) AppendID(dst []byte, r *Rows, i int) []byte {
	return n.Sum(r, i).appendID(dst, n.prefix)
}

// ID returns the ID that has this sum on a series' date.
func (s Sum) ID(series int64, date string) string {
	return string(s.appendID(nil, prefixOf(series, date)))
}

func (s Sum) appendID(dst []byte, prefix string) []byte {
	return idEncoding.AppendEncode(append(dst, prefix...), s[:])
}

func sumOf(text []byte) Sum {
	sum := sha256.Sum256(text)
	return Sum(sum[:])
}

// Sum rests on the content of row i, its amount and its occurrence. The order of
// the fields, their scales, and fields that are null make no difference.
func (n *Namer) Sum(r *Rows, i int) Sum {
	text := wire.AppendInt(n.text[:n.head], r.Occurrence.Ints[i])
	text = appendValue(appendValue(text, "", &r.Amount, i), "", &r.Currency, i)
	for _, slot := range n.slots {
		text = appendValue(text, r.Shape.Fields[slot].Name, &r.Fields.Cols[slot], i)
	}
	n.text = text
	return sumOf(text)
}

// ID is AppendID for a string.
func (n *Namer) ID(r *Rows, i int) string {
	var id [IDLength]byte
	return string(n.AppendID(id[:0], r, i))
}

// FindingName returns the part of a live break's ID that does not rest on its date.
func FindingName(series int64, finding string) string {
	return string(sumOf(append(wire.AppendInt(nil, series), finding...)).appendID(nil, ""))
}

// NamedID returns the ID of a live break.
func NamedID(series int64, date, name string) string { return prefixOf(series, date) + name }

// NameIn returns the end of an ID.
func NameIn(id string) string { return id[min(len(id), idPrefix):] }

func appendValue(dst []byte, name string, v *column.Vector, i int) []byte {
	if v.IsNull(i) {
		return dst
	}
	dst = wire.AppendText(dst, name)
	if v.Type.Kind == column.Text {
		return wire.AppendText(append(dst, 't'), v.Texts[i])
	}
	dst = v.Append(append(dst, 'v'), i)
	if v.Type.Scale > 0 {
		for dst[len(dst)-1] == '0' {
			dst = dst[:len(dst)-1]
		}
		if dst[len(dst)-1] == '.' {
			dst = dst[:len(dst)-1]
		}
	}
	return append(dst, ';')
}
