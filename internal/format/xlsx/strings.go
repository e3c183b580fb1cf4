package xlsx

import (
	"math"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/internal/fault"
)

// heldStrings is how much shared text stays in memory. The rest goes to a scratch file.
var heldStrings = 32 << 20

// sharedStrings is the list of texts to which a workbook's cells point.
type sharedStrings struct {
	ends   []uint32
	held   []byte
	others *disk.File
}

func (s *sharedStrings) read(t *tokens, scratch func() (*disk.File, error)) (err error) {
	const mostStrings = 50_000_000
	var waiting []byte // for the scratch file
	size := 0
	for err == nil && t.next() {
		if t.isEnd || string(t.name) != "si" {
			continue
		}
		t.gather("si")
		if size += len(t.text); size > math.MaxUint32 || len(s.ends) == mostStrings {
			return &fault.Error{Problem: "the workbook has more than the limit of 4 GiB or 50 million different texts", Mend: "save it as CSV"}
		}
		if s.ends = append(s.ends, uint32(size)); size <= heldStrings {
			s.held = append(s.held, t.text...)
		} else if waiting = append(waiting, t.text...); len(waiting) >= tokenBuffer {
			waiting, err = waiting[:0], s.spill(waiting, scratch)
		}
	}
	if err == nil && len(waiting) > 0 {
		err = s.spill(waiting, scratch)
	}
	return err
}

func (s *sharedStrings) spill(text []byte, scratch func() (*disk.File, error)) (err error) {
	if s.others == nil {
		if s.others, err = scratch(); err != nil {
			return err
		}
	}
	_, err = s.others.Write(text)
	return err
}

func (s *sharedStrings) at(index int) (string, error) {
	start, end := 0, int(s.ends[index])
	if index > 0 {
		start = int(s.ends[index-1])
	}
	if end <= len(s.held) {
		return column.String(s.held[start:end]), nil
	}
	text := make([]byte, end-start)
	err := s.others.Get(text, int64(start-len(s.held)))
	return column.String(text), err
}

func (s *sharedStrings) close() {
	if s.others != nil {
		s.others.Discard()
	}
}
