package sqlcopy

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/sink"
)

// surelyExact is the length up to which MySQL reads a number in a document exactly, if that has no
// exponent. It reads any other as a float, and often not as the nearest, unless it is an integer of 64 bits.
const surelyExact = 15

// appendDocument adds the expression for a document. Numbers that MySQL would round are
// put in their places afterwards as numbers of SQL. It returns one that even SQL cannot hold, or "".
func appendDocument(dst, document []byte) (_ []byte, unfit string) {
	var tree any
	if mayBeRounded(document) {
		decoder := json.NewDecoder(bytes.NewReader(document))
		decoder.UseNumber()
		_ = decoder.Decode(&tree) // the server refuses what is no document
	}
	var r replacements
	if r.walk(tree, []byte("$")); r.arguments == nil {
		return appendQuoted(dst, '\'', document), r.unfit
	}
	dst = appendQuoted(append(dst, "json_replace("...), '\'', document)
	return append(append(dst, r.arguments...), ')'), r.unfit
}

// mayBeRounded spares most documents from being decoded.
func mayBeRounded(document []byte) bool {
	for i, run := 0, 0; i < len(document); i++ {
		switch b := document[i]; {
		case '0' <= b && b <= '9', b == '.', b == '-':
			if run++; run > surelyExact {
				return true
			}
		case run > 0 && (b == 'e' || b == 'E'):
			return true
		case b == '"':
			for i++; i < len(document) && document[i] != '"'; i++ {
				if document[i] == '\\' {
					i++
				}
			}
		default:
			run = 0
		}
	}
	return false
}

// replacements gathers the paths and values for JSON_REPLACE.
type replacements struct {
	arguments []byte
	unfit     string
}

func (r *replacements) walk(value any, path []byte) {
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			r.walk(item, append(strconv.AppendInt(append(path, '['), int64(i), 10), ']'))
		}
	case map[string]any:
		for key, item := range value {
			r.walk(item, change.AppendString(append(path, '.'), key))
		}
	case json.Number:
		if len(value) <= surelyExact && !strings.ContainsAny(string(value), "eE") {
			return
		}
		if literal := exactLiteral(string(value)); literal == "" {
			r.unfit = string(value)
		} else {
			r.arguments = append(append(appendQuoted(append(r.arguments, ','), '\'', path), ','), literal...)
		}
	}
}

// exactLiteral returns an integer, a float or a decimal of SQL that equals a number, or "".
func exactLiteral(number string) string {
	whole, fraction, _ := strings.Cut(strings.TrimPrefix(number, "-"), ".")
	isDecimal := !strings.ContainsAny(number, "eE") && len(whole)+len(fraction) <= widestMySQLDecimal && len(fraction) <= finestMySQLDecimal
	if isDecimal && fraction == "" {
		return number
	}
	x, err := strconv.ParseFloat(number, 64)
	if float := strconv.FormatFloat(x, 'e', -1, 64); err == nil && sink.ExactNumber(float) == sink.ExactNumber(number) {
		return float
	}
	if isDecimal {
		return number
	}
	return ""
}
