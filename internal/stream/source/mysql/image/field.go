package image

import (
	"errors"
	"fmt"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/source/mysql/charset"
)

// The types of columns, as the log numbers them.
const (
	typeTiny              = 1
	typeShort             = 2
	typeLong              = 3
	typeFloat             = 4
	typeDouble            = 5
	typeOldTimestamp      = 7
	typeLongLong          = 8
	typeMedium            = 9
	typeDate              = 10
	typeOldTime           = 11
	typeOldDatetime       = 12
	typeYear              = 13
	typeVarchar           = 15
	typeBit               = 16
	typeTimestamp         = 17
	typeDatetime          = 18
	typeTime              = 19
	typeCompressedBlob    = 140
	typeCompressedVarchar = 141
	typeJSON              = 245
	typeDecimal           = 246
	typeEnum              = 247
	typeSet               = 248
	typeBlob              = 252
	typeVarString         = 253
	typeString            = 254
	typeGeometry          = 255
)

const binaryCollation = 63

// ErrOldTime is a column whose width the log does not give.
var ErrOldTime = errors.New("it keeps times in the format of MySQL 5.5 or MariaDB 10.0")

// field is how one column's values are written.
type field struct {
	typ                  byte
	unsigned, compressed bool
	// A value has width bytes, or else its length before it in prefix bytes.
	width, prefix int
	// size is a decimal's precision, a BIT's bits, or the bytes of a CHAR or BINARY.
	size, scale int
	charset     *charset.Charset // nil for bytes
	labels      [][]byte
}

var fixedWidths = map[byte]int{
	typeTiny: 1, typeShort: 2, typeMedium: 3, typeLong: 4, typeLongLong: 8, typeYear: 1, typeDate: 3,
	typeTime: 3, typeTimestamp: 4, typeDatetime: 5,
}

// measure reads what the table map says of a type's size.
func (f *field) measure(typ byte, sizes *Cursor) error {
	f.typ, f.width = typ, fixedWidths[typ]
	sound := true
	switch typ {
	case typeTiny, typeShort, typeMedium, typeLong, typeLongLong, typeYear, typeDate:
	case typeFloat, typeDouble:
		f.width = sizes.Int(1)
		sound = f.width == 4 && typ == typeFloat || f.width == 8 && typ == typeDouble
	case typeTime, typeTimestamp, typeDatetime:
		places := sizes.Int(1)
		f.width, sound = f.width+(places+1)/2, places <= 6
		if typ == typeDatetime && places <= 3 {
			f.scale = 3
		}
	case typeDecimal:
		f.size, f.scale = sizes.Int(1), sizes.Int(1)
		f.width = decimalWidth(f.size, f.scale)
		sound = f.width > 0
	case typeBit:
		f.size = sizes.Int(1) + 8*sizes.Int(1)
		f.width, sound = (f.size+7)/8, f.size <= 64
	case typeVarchar, typeCompressedVarchar:
		f.typ, f.compressed, f.prefix = typeVarchar, typ == typeCompressedVarchar, 1+min(sizes.Int(2)>>8, 1)
	case typeBlob, typeCompressedBlob, typeJSON, typeGeometry:
		if f.compressed = typ == typeCompressedBlob; f.compressed {
			f.typ = typeBlob
		}
		f.prefix = sizes.Int(1)
		sound = f.prefix >= 1 && f.prefix <= 4
	case typeString:
		actual, length := sizes.Int(1), sizes.Int(1)
		if actual == typeEnum || actual == typeSet {
			f.typ, f.width, sound = byte(actual), length, length <= 8
			break
		}
		f.size = (actual&0x30^0x30)<<4 | length // the two high bits of the length are kept, inverted, in the type
		f.prefix = 1 + min(f.size>>8, 1)
	case typeOldTime, typeOldTimestamp, typeOldDatetime:
		return ErrOldTime
	default:
		return fmt.Errorf("its type, number %d, is not known", typ)
	}
	if !sound {
		return ErrDamaged
	}
	return nil
}

func (f *field) hasSign() bool {
	switch f.typ {
	case typeTiny, typeShort, typeMedium, typeLong, typeLongLong, typeYear, typeFloat, typeDouble, typeDecimal:
		return true
	}
	return false
}

func (f *field) column() change.Column {
	switch f.typ {
	case typeTiny, typeShort, typeMedium, typeLong, typeLongLong:
		return change.Column{Kind: change.Integer, Size: 8 * f.width, Unsigned: f.unsigned}
	case typeYear:
		return change.Column{Kind: change.Integer, Size: 16, Type: "year"}
	case typeBit:
		return change.Column{Kind: change.Integer, Size: f.size, Unsigned: true, Type: "bit"}
	case typeFloat, typeDouble:
		return change.Column{Kind: change.Float, Size: 8 * f.width}
	case typeDecimal:
		return change.Column{Kind: change.Decimal, Size: f.size, Scale: f.scale}
	case typeDate:
		return change.Column{Kind: change.Date}
	case typeTime:
		return change.Column{Kind: change.Time}
	case typeDatetime:
		return change.Column{Kind: change.Timestamp, Scale: f.scale}
	case typeTimestamp:
		return change.Column{Kind: change.Instant}
	case typeJSON:
		return change.Column{Kind: change.JSON}
	case typeEnum:
		return change.Column{Kind: change.Text, Type: "enum"}
	case typeSet:
		return change.Column{Kind: change.Text, Type: "set"}
	case typeGeometry:
		return change.Column{Kind: change.Bytes, Type: "geometry"}
	}
	if f.charset == nil {
		return change.Column{Kind: change.Bytes}
	}
	return change.Column{Kind: change.Text}
}
