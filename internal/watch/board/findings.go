package board

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/job"
)

// Findings is the stream of reports, in order. Its safe point is Progress.Checked. An input reports
// a message that it cannot read in the commit that passes it, and so ahead of that point.
const Findings = "_findings"

// A record is a reportHead and then cells: the finding's texts, its evidence and raw bytes, and two for each field.
const (
	reportFormat = 1
	reportHead   = 2 + 8 + 8 // the format, its flags, its time and its lead
)

// The flags.
const (
	ended = 1 << iota
	closesRound
)

func textsOf(f *job.Finding) [8]*string {
	return [...]*string{(*string)(&f.Kind), &f.Subject, &f.Key, &f.Reason, &f.Detail, &f.Amount, &f.Currency, &f.MatchKey}
}

// valid makes text what it will be in the books and in alerts, so that a finding has one ID everywhere.
func valid(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	return strings.ToValidUTF8(text, string(utf8.RuneError))
}

// Report adds a finding to a commit, at the time of that commit's changes.
func Report(batch *bus.Batch, at int64, f *job.Finding) {
	r := append(make(change.Row, 0, 1024), reportFormat, 0)
	if f.Ended {
		r[1] = ended
	}
	r = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(r, uint64(f.Time)), uint64(f.Lead))
	for _, text := range textsOf(f) {
		r = change.Append(r, valid(*text))
	}
	r = change.AppendCell(change.AppendCell(r, change.Cell(f.Evidence)), f.Raw)
	for _, field := range f.Fields {
		var room [64]byte
		if r = change.Append(r, append(append(room[:0], byte(field.Type.Kind), field.Type.Scale), field.Name...)); field.Value == nil {
			r = change.AppendNull(r)
		} else {
			r = change.Append(r, valid(*field.Value))
		}
	}
	batch.Records = append(batch.Records, bus.Record{Stream: Findings, Time: at, Value: append([]byte(nil), r...)})
}

// CloseRound marks the last report of a round's commit, and reports whether there is one.
func CloseRound(batch *bus.Batch) bool {
	for _, r := range slices.Backward(batch.Records) {
		if r.Stream == Findings {
			r.Value[1] |= closesRound
			return true
		}
	}
	return false
}

// RoundClosed returns the time of the round whose last report this is, or 0. It is for one that can be read.
func RoundClosed(r bus.Record) int64 {
	if r.Value[1]&closesRound == 0 {
		return 0
	}
	return r.Time
}

// ReadReport reads what Report wrote. The finding has a copy of the record's bytes.
func ReadReport(r bus.Record) (f job.Finding, err error) {
	damaged := func() (job.Finding, error) {
		return job.Finding{}, fmt.Errorf("the finding at offset %d is damaged, or a later release wrote it", r.Offset)
	}
	if len(r.Value) < reportHead || r.Value[0] != reportFormat {
		return damaged()
	}
	rest, texts := append(change.Row(nil), r.Value[reportHead:]...), textsOf(&f)
	cells := rest.Count() - len(texts) - 2
	if cells < 0 || cells%2 != 0 {
		return damaged()
	}
	next := func() (c change.Cell) {
		c, rest = rest.Next()
		return c
	}
	f.Ended, f.Time, f.Lead = r.Value[1]&ended != 0, int64(binary.LittleEndian.Uint64(r.Value[2:])), int64(binary.LittleEndian.Uint64(r.Value[10:]))
	for _, text := range texts {
		*text = column.String(next())
	}
	if f.Evidence, f.Raw = []byte(next()), next(); cells > 0 {
		f.Fields = make([]job.Field, cells/2)
	}
	values := make([]string, len(f.Fields))
	for i := range f.Fields {
		head, value := next(), next()
		if len(head) < 2 {
			return damaged()
		}
		f.Fields[i] = job.Field{Name: column.String(head[2:]), Type: column.Type{Kind: column.Kind(head[0]), Scale: head[1]}}
		if values[i] = column.String(value); value != nil {
			f.Fields[i].Value = &values[i]
		}
	}
	return f, nil
}
