package envelope

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"

	"github.com/tieout/tieout/internal/stream/change"
)

// described is a schema of Kafka Connect, as its JSON converter writes it.
type described struct {
	Type       string            `json:"type"`
	Fields     []described       `json:"fields,omitempty"`
	Items      *described        `json:"items,omitempty"`
	Optional   bool              `json:"optional"`
	Name       string            `json:"name,omitempty"`
	Version    int               `json:"version,omitempty"`
	Parameters map[string]string `json:"parameters,omitempty"`
	Field      string            `json:"field,omitempty"`
}

func (d described) opening() string {
	text, _ := json.Marshal(d) // it holds only text and numbers
	return `{"schema":` + string(text) + `,"payload":`
}

var notInNames = regexp.MustCompile(`[^A-Za-z0-9_.]`)

// nameOf returns a name that Avro, too, would take.
func (w *Writer) nameOf(part string) string {
	return notInNames.ReplaceAllString(w.style.Topic, "_") + "." + part
}

func (w *Writer) describeKey() string {
	key := described{Type: "struct", Name: w.nameOf("Key")}
	for i := range w.key {
		key.Fields = append(key.Fields, w.key[i].describe(false))
	}
	if w.schema.Namespaced {
		key.Fields = append(key.Fields, described{Type: "string", Field: NamespaceField})
	}
	return key.opening()
}

func (w *Writer) describeValue() string {
	before := described{Type: "struct", Optional: true, Name: w.nameOf("Value"), Field: "before"}
	for i := range w.row {
		before.Fields = append(before.Fields, w.row[i].describe(!slices.Contains(w.schema.Key, i)))
	}
	after := before
	after.Field = "after"
	all := func(kind string, names ...string) (fields []described) {
		for _, name := range names {
			fields = append(fields, described{Type: kind, Field: name})
		}
		return fields
	}
	times := all("int64", "ts_ms", "ts_us", "ts_ns")
	source := described{Type: "struct", Name: "tieout.Source", Field: "source", Fields: slices.Concat(
		all("string", "version", "connector", "name", "server", "db", "schema", "table"), times, all("string", "snapshot", "sequence", "txn", "position"),
		[]described{{Type: "array", Items: &described{Type: "string"}, Optional: true, Field: "origins"}},
	)}
	transaction := described{
		Type: "struct", Optional: true, Name: "event.block", Version: 1, Field: "transaction",
		Fields: slices.Concat(all("string", "id"), all("int64", "total_order", "data_collection_order")),
	}
	fields := slices.Concat([]described{before, after, source, transaction}, all("string", "op"), times)
	return described{Type: "struct", Name: w.nameOf("Envelope"), Version: 2, Fields: fields}.opening()
}

var unitNames = map[int64]string{1e3: "", 1e6: "Micro", 1e9: "Nano"}

func (f *field) describe(optional bool) described {
	d := described{Type: "string", Optional: optional, Field: f.Name}
	unit := "io.debezium.time." + unitNames[PerSecond(f.Column)]
	switch {
	case f.form == fixedScale:
		d.Type, d.Name = "bytes", "org.apache.kafka.connect.data.Decimal"
		d.Parameters = map[string]string{"scale": strconv.Itoa(max(f.Scale, 0)), "connect.decimal.precision": strconv.Itoa(f.Size)}
	case f.form == varyingScale:
		d.Type, d.Name = "struct", "io.debezium.data.VariableScaleDecimal"
		d.Fields = []described{{Type: "int32", Field: "scale"}, {Type: "bytes", Field: "value"}}
	case f.form == days:
		d.Type, d.Name = "int32", "io.debezium.time.Date"
	case f.form == clock && f.Scale == 3:
		d.Type, d.Name = "int32", unit+"Time"
	case f.form == clock:
		d.Type, d.Name = "int64", unit+"Time"
	case f.form == epoch:
		d.Type, d.Name = "int64", unit+"Timestamp"
	case f.form == zoned:
		d.Name = "io.debezium.time.ZonedTimestamp"
	case f.form == flag:
		d.Type = "boolean"
	case f.form == bits:
		d.Type, d.Name, d.Parameters = "bytes", "io.debezium.data.Bits", map[string]string{"length": strconv.Itoa(f.Size)}
	case f.Kind == change.Integer && f.Type == "year":
		d.Type, d.Name = "int32", "io.debezium.time.Year"
	case f.Kind == change.JSON:
		d.Name = "io.debezium.data.Json"
	case f.Kind == change.Text && f.Type == "uuid":
		d.Name = "io.debezium.data.Uuid"
	case f.Kind == change.Boolean, f.Kind == change.Bytes:
		d.Type = string(f.Kind)
	case f.Kind == change.Float && f.Size == 32:
		d.Type = "float"
	case f.Kind == change.Float:
		d.Type = "double"
	case f.Kind == change.Integer:
		d.Type = integerType(f.Column)
	}
	if d.Name != "" {
		d.Version = 1
	}
	return d
}

func integerType(c *change.Column) string {
	width := c.Size
	if c.Unsigned {
		width++
	}
	switch {
	case c.Size == 0 || width > 32:
		return "int64"
	case width > 16:
		return "int32"
	case width > 8:
		return "int16"
	}
	return "int8"
}
