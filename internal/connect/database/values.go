package database

import (
	"database/sql"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/format/cell"
	"github.com/tieout/tieout/internal/format/records"
)

// typeOf returns a column's type, as far as the database's name for it settles that.
func typeOf(t *sql.ColumnType) column.Type {
	switch name := strings.ToUpper(t.DatabaseTypeName()); {
	case slices.Contains([]string{"NUMERIC", "DECIMAL", "NUMBER"}, name):
		if _, scale, ok := t.DecimalSize(); ok && scale > 0 && scale <= column.MaxDigits {
			return column.DecimalType(int(scale))
		}
	case name == "DATE":
		return column.Type{Kind: column.Date}
	case name == "DATETIME" || strings.HasPrefix(name, "TIMESTAMP"):
		return column.Type{Kind: column.Timestamp}
	}
	return column.Type{}
}

// kind says how to take a column's values.
type kind struct {
	isPlain bool // text in it is the database's spelling of a number or a time
	isZoned bool
	isDay   bool // midnight in it means only the day
	isBits  bool
}

func kindOf(t *sql.ColumnType, d *dialect) kind {
	name := strings.ToUpper(t.DatabaseTypeName())
	isNumber := slices.Contains([]string{"NUMERIC", "DECIMAL", "NUMBER", "FLOAT", "DOUBLE"}, name)
	return kind{
		// A column of SQLite's may hold anything, whatever it is declared as.
		isPlain: d != sqlite && (isNumber || typeOf(t).Kind != column.None),
		isZoned: strings.Contains(name, "TZ"), isDay: name == "DATE", isBits: d == mysql && name == "BIT",
	}
}

func (k kind) cell(value any) records.Cell {
	text := ""
	switch v := value.(type) {
	case nil:
	case string:
		return records.Cell{Text: v, Plain: k.isPlain}
	case []byte:
		switch text = column.String(v); {
		case k.isBits:
			text = new(big.Int).SetBytes(v).String()
		case k.isPlain && strings.HasPrefix(text, "0000-00-00"): // MySQL's stand-in for no date
			text = ""
		default:
			return records.Cell{Text: text, Plain: k.isPlain}
		}
	case int64:
		text = strconv.FormatInt(v, 10)
	case float32:
		text = strconv.FormatFloat(float64(v), 'f', -1, 32)
	case float64:
		text = cell.Float(v)
	case time.Time:
		text = v.Format("2006-01-02 15:04:05.999999")
		if k.isZoned {
			text = v.UTC().Format("2006-01-02 15:04:05.999999Z")
		} else if k.isDay {
			text = strings.TrimSuffix(text, " 00:00:00")
		}
	default:
		text = fmt.Sprint(v)
	}
	return records.Cell{Text: text, Plain: true}
}
