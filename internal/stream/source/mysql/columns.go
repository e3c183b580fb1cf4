package mysql

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/source/mysql/charset"
)

// stored is how the server keeps a column, beyond what change.Column says.
type stored struct {
	dataType, declared     string // such as enum, and enum('a','b')
	charsetName, collation string
	charset                *charset.Charset // set by Read, for text
}

const columnFacts = "COLUMN_NAME, DATA_TYPE, COLUMN_TYPE, NUMERIC_PRECISION, NUMERIC_SCALE, CHARACTER_SET_NAME, COLLATION_NAME"

// types must agree with what the image package makes of a table map.
var types = func() map[string]change.Column {
	all := map[string]change.Column{}
	for names, c := range map[string]change.Column{
		"tinyint": {Kind: change.Integer, Size: 8}, "smallint": {Kind: change.Integer, Size: 16}, "mediumint": {Kind: change.Integer, Size: 24},
		"int": {Kind: change.Integer, Size: 32}, "bigint": {Kind: change.Integer, Size: 64},
		"year": {Kind: change.Integer, Size: 16, Type: "year"}, "bit": {Kind: change.Integer, Unsigned: true, Type: "bit"},
		"decimal": {Kind: change.Decimal}, "float": {Kind: change.Float, Size: 32}, "double": {Kind: change.Float, Size: 64},
		"date": {Kind: change.Date}, "time": {Kind: change.Time}, "datetime": {Kind: change.Timestamp}, "timestamp": {Kind: change.Instant},
		"enum": {Kind: change.Text, Type: "enum"}, "set": {Kind: change.Text, Type: "set"}, "json": {Kind: change.JSON},
		"char varchar tinytext text mediumtext longtext": {Kind: change.Text},
		// The log does not tell MariaDB's last three from BINARY.
		"binary varbinary tinyblob blob mediumblob longblob uuid inet4 inet6":                                         {Kind: change.Bytes},
		"geometry point linestring polygon multipoint multilinestring multipolygon geometrycollection geomcollection": {Kind: change.Bytes, Type: "geometry"},
	} {
		for name := range strings.FieldsSeq(names) {
			all[name] = c
		}
	}
	return all
}()

// packedWidths has the types that a query shows as text, and their bytes.
var packedWidths = map[string]int{"uuid": 16, "inet6": 16, "inet4": 4}

// addColumn takes a row of columnFacts.
func (t *table) addColumn(row []string) {
	s := stored{dataType: row[1], declared: row[2], charsetName: cmp.Or(row[5], "binary"), collation: cmp.Or(row[6], "binary")}
	c, known := types[s.dataType]
	switch c.Name = row[0]; {
	case !known:
		c.Kind, c.Type = change.Bytes, s.dataType
		t.unfit, t.mend = fmt.Sprintf("column %s has the type %s, which cannot be decoded", fault.Quote(c.Name), s.dataType), "-- leave the table out of the capture"
	case c.Kind != change.Text && strings.Contains(s.declared, "/* mariadb-5.3 */"):
		t.unfit, t.mend = fmt.Sprintf("column %s keeps times in an old format, whose width the log does not give", fault.Quote(c.Name)), "ALTER TABLE "+quoteTable(t.Name)+" FORCE;"
	case c.Kind == change.Decimal, c.Type == "bit":
		c.Size, c.Scale = int(number(row[3])), int(number(row[4]))
	case c.Kind == change.Timestamp && !strings.ContainsAny(s.declared, "456"): // as in datetime(6)
		c.Scale = 3
	case c.Kind == change.Integer && c.Type == "":
		c.Unsigned = strings.Contains(s.declared, "unsigned")
	}
	t.Columns, t.stored = append(t.Columns, c), append(t.stored, s)
}

// selected returns the expression that reads a column of the table t.
func (s *stored) selected(name string) string {
	column := "t." + quote(name)
	switch {
	case packedWidths[s.dataType] > 0:
		return fmt.Sprintf("CAST(%s AS BINARY(%d))", column, packedWidths[s.dataType])
	case s.declared == "year(2)":
		return "YEAR(" + column + ")"
	}
	return column
}

var unescapeLabel = strings.NewReplacer(`''`, `'`, `\\`, `\`, `\n`, "\n", `\r`, "\r", `\0`, "\x00")

// labels returns those of an ENUM or a SET, in order.
func (s *stored) labels() (labels []string) {
	for rest := s.declared; ; {
		_, text, found := strings.Cut(rest, "'")
		if !found {
			return labels
		}
		end := 0
		for end < len(text) && (text[end] != '\'' || strings.HasPrefix(text[end:], "''")) {
			if text[end] == '\'' {
				end++
			}
			end++
		}
		labels, rest = append(labels, unescapeLabel.Replace(text[:end])), text[min(end+1, len(text)):]
	}
}
