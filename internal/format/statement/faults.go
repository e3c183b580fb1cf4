package statement

import (
	"fmt"
	"io"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/cell"
	"github.com/tieout/tieout/internal/format/stored"
)

// AskAgain is the mend for a file that is not as its sender made it.
const AskAgain = "ask for the file again"

// Fault describes what is wrong on a line.
func Fault(line int64, mend, problem string, args ...any) *fault.Error {
	return &fault.Error{Place: fault.Place{Line: line}, Problem: fmt.Sprintf(problem, args...), Mend: mend}
}

// CutOff reports a file that ends before something that it must have.
func CutOff(line int64, lacks string) *fault.Error {
	return Fault(line, "it may be cut off, so "+AskAgain, "the file ends without %s", lacks)
}

// NoTrailer reports a file whose rows are whole, but which lacks the figures that would prove them complete.
func NoTrailer(out Output, line int64, lacks string) error { return out.Disagree(CutOff(line, lacks)) }

// Unreadable describes a record that has a value which makes no sense.
func Unreadable(line int64, name, value, what, record string) format.BadRecord {
	return format.BadRecord{
		Heading: name, Value: value, Text: record,
		Err: Fault(line, "correct it, or "+AskAgain, "%s %s %s", name, fault.Quote(value), what),
	}
}

// Head returns the start of the text.
func (in *Input) Head(size int64) (string, error) {
	text, err := in.Text()
	if err != nil {
		return "", err
	}
	head, err := io.ReadAll(io.LimitReader(text, size))
	return string(head), err
}

// IsNot reports a file of some other kind than, say, "an MT940 statement".
func (in *Input) IsNot(kind string) error {
	head, err := in.Head(4 << 10)
	if err != nil {
		return err
	}
	if what, mend := stored.Recognize(head); what != "" {
		return Fault(0, mend, "the file is %s, not %s", what, kind)
	}
	first, _, _ := strings.Cut(cell.Trim(head), "\n")
	return Fault(0, "check format: on this side, and that the download did not save an error message",
		"the file is not %s: it starts %s", kind, fault.Quote(cell.Trim(first)))
}

// CheckSum holds the rows to a figure that the file states for them.
func CheckSum(out Output, line int64, figure string, stated, actual Money) error {
	if stated == actual {
		return nil
	}
	return out.Disagree(Fault(line, "rows may be missing or altered, so "+AskAgain,
		"%s is %v, but the rows come to %v, a difference of %v", figure, stated, actual, stated.Sub(actual)))
}

// CheckCount is CheckSum for a number of things.
func CheckCount(out Output, line int64, figure string, stated, actual int64) error {
	if stated == actual {
		return nil
	}
	return out.Disagree(Fault(line, "rows may be missing or repeated, so "+AskAgain, "%s is %d, but there are %d", figure, stated, actual))
}
