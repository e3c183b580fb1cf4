package sqlcopy

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/sink"
)

// documentNumber is a number in a document. MySQL reads it as a float unless it is an integer of 64 bits, and says nothing if that rounds it.
type documentNumber struct {
	row   *change.Change
	field *field
	text  string
}

// appendDoubtful adds those of a document's numbers that are long enough to be rounded.
func appendDoubtful(numbers []documentNumber, row *change.Change, f *field, document []byte) []documentNumber {
	const surelyExact = 15
	for i := 0; i < len(document); i++ {
		if b := document[i]; b == '"' {
			for i++; i < len(document) && document[i] != '"'; i++ {
				if document[i] == '\\' {
					i++
				}
			}
		} else if '0' <= b && b <= '9' {
			from := i
			for i+1 < len(document) && strings.IndexByte("0123456789.eE+-", document[i+1]) >= 0 {
				i++
			}
			if from > 0 && document[from-1] == '-' {
				from--
			}
			if text := document[from : i+1]; len(text) > surelyExact || bytes.ContainsAny(text, "eE") {
				numbers = append(numbers, documentNumber{row, f, string(text)})
			}
		}
	}
	return numbers
}

// checkNumbers asks the server how it reads some numbers.
func checkNumbers(ctx context.Context, q querier, p *plan, numbers []documentNumber) error {
	if len(numbers) == 0 {
		return nil
	}
	texts := make([]string, len(numbers))
	for i, n := range numbers {
		texts[i] = n.text
	}
	var array string
	if err := q.QueryRowContext(ctx, "select cast(? as json)", "["+strings.Join(texts, ",")+"]").Scan(&array); err != nil {
		return err
	}
	read := strings.Split(strings.Trim(array, "[]"), ", ")
	if len(read) != len(numbers) {
		return fmt.Errorf("the server read %d numbers as %d", len(numbers), len(read))
	}
	for i, n := range numbers {
		if sink.ExactNumber(read[i]) != sink.ExactNumber(n.text) {
			return p.refuse(n.row, n.field, n.row.After.Cells(nil)[n.field.at], "MySQL would read "+n.text+" as "+read[i])
		}
	}
	return nil
}
