package delimited

import (
	"io"
	"slices"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/stored"
)

// Peek returns a sample of a file, split at the separator that suits them best.
func Peek(file *stored.File, o format.Options) (sample format.Sample, err error) {
	head, whole, err := file.Head(o.Encoding, HeadSize)
	if err != nil {
		return sample, err
	}
	if problem, mend := notATable(head); problem != "" {
		return sample, &fault.Error{Problem: problem, Mend: mend}
	}
	all, skip := fits(head, whole, o)
	sample.Separator = slices.MaxFunc(bestFits(head, all), func(a, b fit) int { return a.width - b.width }).separator
	err = file.ReadText(o.Encoding, func(text io.Reader) error {
		r := NewRows(text, sample.Separator, skip)
		for r.Next() && sample.Add(r.Line, r.Cells) {
		}
		return r.Err()
	})
	return sample, err
}
