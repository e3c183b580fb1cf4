package decode

import (
	"encoding/base64"
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tieout/tieout/internal/stream/change"
)

// encoding is what a message's own types say of how a column is written, beyond its kind.
type encoding uint8

const (
	natural   encoding = iota
	unscaled           // a decimal as base64
	latin1             // bytes as the characters with their numbers
	enumIndex          // counted from 1
	setMask            // a bit for each label
)

// values turns JSON values into cells.
type values struct {
	zone      *time.Location
	precise   bool // decimals are base64 even where no schema says so
	oceanBase bool
	cell      []byte
	scratch   []byte
}

// spell returns the cell of a value that is not null. It holds until the next call.
func (v *values) spell(c *typed, value *gjson.Result) (cell []byte, ok bool) {
	dst, text := v.cell[:0], textOf(*value)
	switch c.Kind {
	case change.Boolean:
		truth, err := strconv.ParseBool(text)
		dst, ok = strconv.AppendBool(dst, truth), err == nil
	case change.Integer, change.Decimal:
		dst, ok = v.appendExact(dst, c, value)
	case change.Float:
		x, err := strconv.ParseFloat(text, c.Size)
		dst, ok = change.AppendFloat(dst, x, max(c.Size, 32)), err == nil
	case change.Bytes:
		dst, ok = appendBytes(dst, text, c.encoding == latin1 && !v.oceanBase)
	case change.Date, change.Time, change.Timestamp, change.Instant:
		dst, ok = v.appendTemporal(dst, c, text, value.Type == gjson.Number)
	case change.JSON:
		dst = append(dst, text...)
		ok = value.Type != gjson.String || json.Valid(dst)
	default:
		dst, ok = appendLabels(dst, c, text)
	}
	v.cell = dst
	return dst, ok
}

func appendBytes(dst []byte, text string, asCharacters bool) ([]byte, bool) {
	if !asCharacters {
		dst, err := base64.StdEncoding.AppendDecode(dst, []byte(text))
		return dst, err == nil
	}
	for _, r := range text {
		if r > 0xff {
			return dst, false
		}
		dst = append(dst, byte(r))
	}
	return dst, true
}

// appendLabels adds text, or the labels for which Canal gives a number.
func appendLabels(dst []byte, c *typed, text string) ([]byte, bool) {
	if len(c.labels) == 0 || text == "" || strings.Trim(text, "-0123456789") != "" {
		return append(dst, text...), true
	}
	n, err := strconv.ParseUint(text, 10, 64)
	if err != nil { // Java has no unsigned numbers, so the 64th label makes a set negative
		signed, err := strconv.ParseInt(text, 10, 64)
		if n = uint64(signed); err != nil {
			return dst, false
		}
	}
	if c.encoding == enumIndex {
		if n == 0 || n > uint64(len(c.labels)) {
			return dst, n == 0
		}
		return append(dst, c.labels[n-1]...), true
	}
	for _, label := range c.labels {
		if n&1 != 0 {
			if dst = append(dst, label...); n > 1 {
				dst = append(dst, ',')
			}
		}
		n >>= 1
	}
	return dst, n == 0
}
