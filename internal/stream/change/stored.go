package change

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/tieout/tieout/internal/column"
)

// format is the first byte of a stored change.
const format = 1

// headBytes holds the format, the operation, the schema and the time.
const headBytes = 2 + 8 + 8

// storedParts are the cells that follow the head and two numbers.
const storedParts = 7

// ErrDamaged is bytes that are not a stored change.
var ErrDamaged = errors.New("it is not a change that Tieout wrote")

// AppendStored adds the change as the bus carries it.
func (c *Change) AppendStored(dst []byte) []byte {
	dst = append(dst, format, byte(c.Op))
	dst = binary.LittleEndian.AppendUint64(dst, uint64(c.Schema.id))
	dst = binary.LittleEndian.AppendUint64(dst, uint64(c.Time))
	dst = binary.AppendUvarint(dst, uint64(c.Seq))
	dst = binary.AppendVarint(dst, c.Time-c.Committed)
	r := Append(Append(Append(Append(dst, c.Origin), c.Namespace), c.Txn), c.Position)
	return Append(Append(Append(r, c.Key), c.Before), c.After)
}

// SchemaOf returns the schema that a stored change needs.
func SchemaOf(stored []byte) (SchemaID, error) {
	switch {
	case len(stored) < headBytes:
		return 0, ErrDamaged
	case stored[0] != format:
		return 0, fmt.Errorf("%w, or a later release wrote it, in format %d", ErrDamaged, stored[0])
	}
	return SchemaID(binary.LittleEndian.Uint64(stored[2:])), nil
}

// Load reads what AppendStored wrote. The change shares its bytes, which must not change afterwards.
func (c *Change) Load(stored []byte, schema *Schema) error {
	if _, err := SchemaOf(stored); err != nil {
		return err
	}
	_, n := binary.Uvarint(stored[headBytes:])
	if n <= 0 {
		return ErrDamaged
	}
	if _, m := binary.Varint(stored[headBytes+n:]); m <= 0 || Row(stored[headBytes+n+m:]).Count() != storedParts {
		return ErrDamaged
	}
	if c.Reload(stored, schema); !c.whole() {
		return ErrDamaged
	}
	return nil
}

// Reload is Load for bytes that it has passed before.
// It checks nothing.
func (c *Change) Reload(stored []byte, schema *Schema) {
	seq, n := binary.Uvarint(stored[headBytes:])
	delay, m := binary.Varint(stored[headBytes+n:])
	var parts [storedParts]Cell
	Row(stored[headBytes+n+m:]).Cells(parts[:])
	c.Op, c.Schema, c.Time, c.Seq = Op(stored[1]), schema, int64(binary.LittleEndian.Uint64(stored[10:])), int64(seq)
	c.Committed, c.Key, c.Before, c.After = c.Time-delay, Row(parts[4]), Row(parts[5]), Row(parts[6])
	c.Origin, c.Namespace, c.Txn, c.Position = column.String(parts[0]), column.String(parts[1]), column.String(parts[2]), column.String(parts[3])
}

// whole reports whether the change has the images that its operation needs, of its schema's width.
func (c *Change) whole() bool {
	width := len(c.Schema.Columns)
	key, before, after := c.Key.Count(), c.Before.Count(), c.After.Count()
	switch c.Op {
	case Read, Insert:
		return key == len(c.Schema.Key) && before == 0 && after == width
	case Update:
		return key == len(c.Schema.Key) && before == width && after == width
	case Delete:
		return key == len(c.Schema.Key) && before == width && after == 0
	}
	return c.Op == Truncate && key >= 0 && before == 0 && after == 0
}
