package statement

import (
	"bufio"
	"slices"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/digest"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/formattest"
)

// words is a format in which each word is an amount, and "!" a total that disagrees.
var words = Format{Name: "words", Parse: func(in *Input, out Output) error {
	text, err := in.Text()
	lines := bufio.NewScanner(text)
	for line := int64(1); err == nil && lines.Scan(); line++ {
		for word := range strings.FieldsSeq(lines.Text()) {
			problem := &fault.Error{Place: fault.Place{Line: line}, Problem: word}
			switch amount, bad := ParseMoney(word); {
			case word == "!":
				err = out.Disagree(problem)
			case bad != nil:
				err = out.Bad(format.BadRecord{Err: problem})
			default:
				err = out.Row(&Row{Line: line, Amount: amount})
			}
			if err != nil {
				break
			}
		}
	}
	return err
}}

func readWords(t *testing.T, text string, o format.Options, mostRows int) ([]string, format.Stats, format.Locator, error) {
	in := formattest.Input(t, "in", text, formattest.Fields("line:text net:decimal(2)"), o)
	in.MostRows = mostRows
	table, err := words.Open(in)
	if err != nil {
		t.Fatal(err)
	}
	got, stats, err := formattest.Drain(table)
	return got, stats, table.(format.Locator), err
}

func TestRecordsOnOneLineAreNumberedApart(t *testing.T) {
	const text = "\ufeff1\n2 x 0.125 5\n\n6\n7 8\n"
	want := []string{
		"1: 1 | 1.00", "2: 2 | 2.00", "bad in:2: x",
		`bad in:2: net "0.125" has more decimal places than decimal(2) holds; declare the field as decimal(3)`,
		"5: 2.4 | 5.00", "7: 4 | 6.00", "8: 5 | 7.00", "9: 5.2 | 8.00",
	}
	for _, mostRows := range []int{1, 3, 100} {
		got, stats, locator, err := readWords(t, text, format.Options{}, mostRows)
		if err != nil || !slices.Equal(got, want) || stats.Lines != 9 || stats.Digest != digest.Of([]byte(text)) {
			t.Errorf("in blocks of %d: %q, %+v, %v", mostRows, got, stats, err)
		}
		for number, want := range map[int64][2]int64{1: {1, 1}, 2: {2, 1}, 3: {2, 2}, 5: {2, 4}, 7: {4, 1}, 8: {5, 1}, 9: {5, 2}} {
			if line, nth := locator.Locate(number); [2]int64{line, nth} != want {
				t.Errorf("record %d is at %d.%d, not %v", number, line, nth, want)
			}
		}
	}
}

func TestTotalsThatDisagreeStopOrWarn(t *testing.T) {
	text := "1\n" + strings.Repeat("!\n", 25) + "2\n"
	if got, _, _, err := readWords(t, text, format.Options{}, 10); len(got) != 1 || err == nil || !strings.HasPrefix(err.Error(), "in:2: !; to read it") {
		t.Errorf("got %q, %v", got, err)
	}
	got, stats, _, err := readWords(t, text, format.Options{WarnOfControls: true}, 10)
	if len(got) != 2 || err != nil || len(stats.Warnings) != 21 || !strings.Contains(stats.Warnings[20], "5 more") {
		t.Errorf("got %q, %q, %v", got, stats.Warnings, err)
	}
}
