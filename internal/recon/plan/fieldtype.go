package plan

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
)

var (
	typeNames   = []string{"text", "integer", "decimal(2)", "date", "timestamp"}
	decimalType = regexp.MustCompile(`^decimal\s*\(\s*(?:\d+\s*,\s*)?(\d+)\s*\)$`)
	// What other tools call our types.
	foreignTypes = map[string][]string{
		"text":       {"string", "str", "varchar", "char", "bool", "boolean"},
		"integer":    {"int", "bigint", "long", "int64"},
		"decimal(2)": {"number", "numeric", "float", "double", "real", "money", "amount"},
		"timestamp":  {"datetime", "time", "timestamptz"},
	}
)

func (s *sideScope) fieldType(n *node, what string) column.Type {
	if absent(n) {
		return column.Type{}
	}
	if n.kind != scalarNode || n.empty() {
		s.fail(s.place(n), what+" needs a type", "write "+series(typeNames, "or"))
		return column.Type{}
	}
	name := strings.ToLower(strings.TrimSpace(n.text))
	for _, kind := range []column.Kind{column.Text, column.Integer, column.Date, column.Timestamp} {
		if t := (column.Type{Kind: kind}); t.String() == name {
			return t
		}
	}
	problem := fmt.Sprintf("%s has the unknown type %s", what, fault.Quote(n.text))
	mend := s.suggest(name, typeNames, "write "+series(typeNames, "or"))
	base, _, _ := strings.Cut(name, "(")
	if parts := decimalType.FindStringSubmatch(name); parts != nil {
		if scale, err := strconv.Atoi(parts[1]); err == nil && scale <= column.MaxDigits {
			return column.DecimalType(scale)
		}
		problem, mend = fmt.Sprintf("%s has too many decimal places in %s", what, fault.Quote(n.text)), fmt.Sprintf("a number has at most %d digits", column.MaxDigits)
	} else if base == "decimal" {
		mend = "say how many decimal places it has, as in decimal(2)"
	}
	for ours, theirs := range foreignTypes {
		if slices.Contains(theirs, base) {
			mend = fmt.Sprintf("did you mean %q?", ours)
		}
	}
	s.fail(s.place(n), problem, cmp.Or(mendFullWidth(name), mend))
	return column.Type{}
}

// rejoinTypes undoes what the comma in {paid: decimal(18,2)} does between braces.
func rejoinTypes(entries []entry) (joined []entry) {
	for i := 0; i < len(entries); i++ {
		e := entries[i]
		if t := e.value.text; strings.Contains(t, "(") && !strings.Contains(t, ")") {
			whole := *e.value
			if i+1 < len(entries) && entries[i+1].value.empty() && strings.HasSuffix(entries[i+1].key.text, ")") {
				i++
				whole.text += "," + entries[i].key.text
			}
			e.value = &whole
		}
		joined = append(joined, e)
	}
	return joined
}
