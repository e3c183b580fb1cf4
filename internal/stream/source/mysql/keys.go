package mysql

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/change"
)

// errNoSuchValue is a value that its column cannot hold.
var errNoSuchValue = errors.New("it is no value of its column")

var (
	numeral = regexp.MustCompile(`^-?\d+(\.\d+)?$`)
	moment  = regexp.MustCompile(`^[-\d:. ]+$`)
)

// literal spells a cell so that the server compares it as its column's own type, exactly and by an index.
// A bound string would be compared with a number as a float, and with other text by another collation.
func (t *table) literal(at int, cell change.Cell) (string, error) {
	c, s, text := &t.Columns[at], &t.stored[at], string(cell)
	switch {
	case c.Type == "enum" || c.Type == "set":
		return s.ordinal(text)
	case packedWidths[s.dataType] > 0:
		return fmt.Sprintf("CAST(X'%x' AS %s)", text, s.dataType), nil
	case c.Kind == change.Bytes:
		return fmt.Sprintf("X'%x'", text), nil
	case c.Kind == change.Text:
		return s.text(cell)
	case c.Kind == change.Integer || c.Kind == change.Decimal:
		if numeral.MatchString(text) {
			return text, nil
		}
	case c.Kind == change.Float:
		if x, err := strconv.ParseFloat(text, c.Size); err == nil {
			return strconv.FormatFloat(x, 'e', -1, 64), nil
		}
	default:
		if text = strings.TrimSuffix(strings.Replace(text, "T", " ", 1), "Z"); moment.MatchString(text) {
			return "'" + text + "'", nil
		}
	}
	return "", errNoSuchValue
}

func (s *stored) text(cell change.Cell) (string, error) {
	encoded, ok := s.charset.Encode(cell)
	if !ok {
		return "", errNoSuchValue
	}
	return fmt.Sprintf("_%s X'%x' COLLATE %s", s.charsetName, encoded, quote(s.collation)), nil
}

// ordinal returns the number by which the server orders a value of an ENUM or a SET.
func (s *stored) ordinal(text string) (string, error) {
	labels, n := s.labels(), uint64(0)
	if s.dataType == "enum" {
		if n = uint64(slices.Index(labels, text) + 1); n == 0 && text != "" {
			return "", errNoSuchValue
		}
	} else {
		for label := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
			at := slices.Index(labels, label)
			if at < 0 {
				return "", errNoSuchValue
			}
			n |= 1 << at
		}
	}
	return strconv.FormatUint(n, 10), nil
}

// comparisons returns, for each column of a key, the conditions that it equals the key's cell and that it comes after it.
func (t *table) comparisons(places []int, key change.Row) (equal, after []string, err error) {
	if key.Count() != len(places) {
		return nil, nil, fmt.Errorf("a key of %v does not have its %d columns", t.Name, len(places))
	}
	for i, cell := range key.Cells(nil) {
		column, s := "t."+quote(t.Columns[places[i]].Name), &t.stored[places[i]]
		if cell == nil {
			equal, after = append(equal, column+" IS NULL"), append(after, column+" IS NOT NULL")
			continue
		}
		value, err := t.literal(places[i], cell)
		if err != nil {
			return nil, nil, fmt.Errorf("%s in column %s of %v: %w", fault.Quote(string(cell)), t.Columns[places[i]].Name, t.Name, err)
		}
		later := column + " > " + value
		if s.dataType == "enum" { // an index serves it only for equality
			var ordinals []string
			for n := number(value) + 1; n <= int64(len(s.labels())); n++ {
				ordinals = append(ordinals, strconv.FormatInt(n, 10))
			}
			if later = "FALSE"; ordinals != nil {
				later = column + " IN (" + strings.Join(ordinals, ", ") + ")"
			}
		}
		if t.Columns[places[i]].Kind == change.Text && len(cell) > 0 {
			// Where a label is given by its number, the server sorts rows that its index has in order already.
			if label, err := s.text(cell); err == nil {
				value = label
			}
		}
		equal, after = append(equal, column+" = "+value), append(after, later)
	}
	return equal, after, nil
}

// following is the condition for the rows after a key. It is spelled out, since a comparison of tuples uses no index.
func (t *table) following(places []int, key change.Row) (string, error) {
	if len(key) == 0 {
		return "TRUE", nil
	}
	equal, after, err := t.comparisons(places, key)
	for i := range after {
		after[i] = strings.Join(append(equal[:i:i], after[i]), " AND ")
	}
	return strings.Join(after, " OR "), err
}

// matching is the condition for the rows with some keys.
func (t *table) matching(places []int, keys []change.Row) (string, error) {
	conditions := []string{"FALSE"}
	for _, key := range keys {
		equal, _, err := t.comparisons(places, key)
		if err == nil {
			conditions = append(conditions, strings.Join(equal, " AND "))
		} else if !errors.Is(err, errNoSuchValue) {
			return "", err
		}
	}
	return strings.Join(conditions, " OR "), nil
}
