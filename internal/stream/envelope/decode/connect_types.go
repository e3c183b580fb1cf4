package decode

import (
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tieout/tieout/internal/stream/change"
)

// logicalTypes are those of Debezium and of Kafka Connect, by the last part of their names.
var logicalTypes = map[string]change.Column{
	"Date": {Kind: change.Date}, "IsoDate": {Kind: change.Date},

	"Time": {Kind: change.Time, Scale: 3}, "MicroTime": {Kind: change.Time, Scale: 6},
	"NanoTime": {Kind: change.Time, Scale: 9}, "IsoTime": {Kind: change.Time},

	"Timestamp": {Kind: change.Timestamp, Scale: 3}, "MicroTimestamp": {Kind: change.Timestamp, Scale: 6},
	"NanoTimestamp": {Kind: change.Timestamp, Scale: 9}, "IsoTimestamp": {Kind: change.Timestamp},

	"ZonedTimestamp": {Kind: change.Instant}, "ZonedTime": {Kind: change.Text, Type: "timetz"},
	"Year": {Kind: change.Integer, Size: 16, Type: "year"}, "Interval": {Kind: change.Text, Type: "interval"},

	"VariableScaleDecimal": {Kind: change.Decimal}, "Json": {Kind: change.JSON}, "Uuid": {Kind: change.Text, Type: "uuid"},
	"Enum": {Kind: change.Text, Type: "enum"}, "EnumSet": {Kind: change.Text, Type: "set"},
}

var physicalTypes = map[string]change.Column{
	"int8": {Kind: change.Integer, Size: 8}, "int16": {Kind: change.Integer, Size: 16},
	"int32": {Kind: change.Integer, Size: 32}, "int64": {Kind: change.Integer, Size: 64},
	"float": {Kind: change.Float, Size: 32}, "float32": {Kind: change.Float, Size: 32},
	"double": {Kind: change.Float, Size: 64}, "float64": {Kind: change.Float, Size: 64},
	"boolean": {Kind: change.Boolean}, "string": {Kind: change.Text}, "bytes": {Kind: change.Bytes},
}

// connectColumns reads the columns from the schema of an envelope.
func (d *Decoder) connectColumns(schema gjson.Result) (columns []typed) {
	for _, field := range schema.Get(`fields.#(field=="after").fields`).Array() {
		columns = append(columns, d.connectColumn(field))
	}
	return columns
}

func (d *Decoder) connectColumn(field gjson.Result) (c typed) {
	var f [4]gjson.Result
	pick(field, f[:], "field", "type", "name", "parameters")
	name, physical, logical, parameters := f[0].Str, f[1].Str, f[2].Str, f[3]
	var known bool
	if strings.HasPrefix(logical, "io.debezium.") || strings.HasPrefix(logical, "org.apache.kafka.connect.") {
		c.Column, known = logicalTypes[logical[strings.LastIndexByte(logical, '.')+1:]]
	}
	if logical == "org.apache.kafka.connect.data.Decimal" {
		c.Kind, c.encoding, known = change.Decimal, unscaled, true
		c.Scale, _ = strconv.Atoi(parameters.Get("scale").Str)
		c.Size, _ = strconv.Atoi(parameters.Get(`connect\.decimal\.precision`).Str) // an unsigned bigint has none
	}
	if known {
		c.Name = name
		return c
	}
	if c.Column, known = physicalTypes[physical]; !known {
		c.Kind = change.JSON // arrays, maps and structs
	}
	c.Name = name
	return d.orDeclared(c)
}
