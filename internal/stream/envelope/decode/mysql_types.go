package decode

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/source"
)

var (
	integerBits = map[string]int{"tinyint": 8, "bool": 8, "boolean": 8, "smallint": 16, "mediumint": 24, "int": 32, "integer": 32, "bigint": 64, "int64": 64}
	mysqlKinds  = map[string]change.Column{
		"float": {Kind: change.Float, Size: 32}, "double": {Kind: change.Float, Size: 64}, "real": {Kind: change.Float, Size: 64},
		"year": {Kind: change.Integer, Size: 16, Type: "year"}, "bit": {Kind: change.Integer, Size: 64, Unsigned: true, Type: "bit"},
		"date": {Kind: change.Date}, "time": {Kind: change.Time}, "datetime": {Kind: change.Timestamp}, "timestamp": {Kind: change.Instant},
		"json": {Kind: change.JSON},
	}
	binaryType = regexp.MustCompile(`^(\w*blob|(var)?binary|geom\w+|(multi)?(point|linestring|polygon))$`)
	mysqlType  = regexp.MustCompile(`^\s*(\w*)\s*(?:\(\s*(\d{1,4})\s*(?:,\s*(\d{1,4})\s*)?\))?`)
	label      = regexp.MustCompile(`'((?:[^']|'')*)'`)
)

// mysqlColumn reads a type as SHOW CREATE TABLE has it. OceanBase gives only its first word.
func mysqlColumn(written string, oceanBase bool) (c typed) {
	lower := strings.ToLower(written)
	parts := mysqlType.FindStringSubmatch(lower)
	name := parts[1]
	size, _ := strconv.Atoi(parts[2]) // 0 if there is none
	scale, _ := strconv.Atoi(parts[3])
	var known bool
	switch c.Column, known = mysqlKinds[name]; {
	case known:
		if c.Type == "bit" && size > 0 {
			c.Size = size
		}
		if c.Kind == change.Timestamp && size <= 3 && !oceanBase {
			c.Scale = 3
		}
	case integerBits[name] > 0 && oceanBase && lower == name:
		c.Kind = change.Integer // it may be unsigned
	case integerBits[name] > 0:
		c.Kind, c.Size, c.Unsigned = change.Integer, integerBits[name], strings.Contains(lower, "unsigned")
	case name == "decimal", name == "numeric":
		c.Kind, c.Size, c.Scale = change.Decimal, size, scale
	case binaryType.MatchString(name):
		c.Kind, c.encoding = change.Bytes, latin1
	case name == "enum", name == "set":
		if c.Kind, c.Type, c.encoding = change.Text, name, enumIndex; name == "set" {
			c.encoding = setMask
		}
		for _, found := range label.FindAllStringSubmatch(written, -1) {
			c.labels = append(c.labels, strings.ReplaceAll(found[1], "''", "'"))
		}
	default:
		c.Kind = change.Text
	}
	return c
}

const tableName = "(?:(`[^`]+`|[\\pL\\d_$]+)\\s*\\.\\s*)?(`[^`]+`|[\\pL\\d_$]+)"

var (
	quotedOrComment = regexp.MustCompile(`(?s)'(?:[^'\\]|\\.)*'|/\*.*?\*/`)
	partitionMoved  = regexp.MustCompile(`(?i)\b(drop|truncate|exchange)\s+(sub)?partition\b|^\s*rename\s+table`)
	renamed         = regexp.MustCompile(`(?i)` + tableName + `\s+(?:to\s|rename\s+(?:to|as)\s)`)
)

// movesRows reports whether a statement changes a table's rows without listing them.
func movesRows(sql string) bool {
	return partitionMoved.MatchString(quotedOrComment.ReplaceAllString(sql, " "))
}

// renamedFrom returns the old names in a statement that renames tables.
func renamedFrom(sql string) (names []source.Name) {
	for _, found := range renamed.FindAllStringSubmatch(quotedOrComment.ReplaceAllString(sql, " "), -1) {
		names = append(names, source.Name{Space: strings.Trim(found[1], "`"), Table: strings.Trim(found[2], "`")})
	}
	return names
}
