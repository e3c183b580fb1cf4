package daily

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"slices"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/disk"
)

// spool holds records that are all added and then all read, in a scratch file once they are many.
type spool struct {
	dir     string
	count   int
	buffer  []byte
	file    *disk.File
	written int64
	reader  *bufio.Reader
}

func (s *spool) add(record []byte) (err error) {
	const most = 2 << 20
	s.count++
	if s.buffer = append(binary.AppendUvarint(s.buffer, uint64(len(record))), record...); len(s.buffer) < most {
		return nil
	}
	if s.file == nil {
		if s.file, err = (disk.Disk{Place: s.dir, Setting: "--scratch"}).Scratch(s.dir); err != nil {
			return err
		}
	}
	err = s.file.Put(s.buffer, s.written)
	s.written, s.buffer = s.written+int64(len(s.buffer)), s.buffer[:0]
	return err
}

// next returns a record that is the caller's to keep.
func (s *spool) next() (string, error) {
	if s.reader == nil {
		var all io.Reader = bytes.NewReader(s.buffer)
		if s.file != nil {
			all = io.MultiReader(io.NewSectionReader(s.file, 0, s.written), all)
		}
		s.reader = bufio.NewReaderSize(all, 64<<10)
	}
	size, err := binary.ReadUvarint(s.reader)
	if err != nil {
		return "", err
	}
	record := make([]byte, size)
	_, err = io.ReadFull(s.reader, record)
	return column.String(record), err
}

func (s *spool) each(visit func(record string) error) error {
	for range s.count {
		record, err := s.next()
		if err == nil {
			err = visit(record)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// eachSorted is each in long stretches of ascending records, which an index takes far faster than scattered ones.
func (s *spool) eachSorted(visit func(record string) error) error {
	const stretch = 16 << 20
	var records []string
	for left := s.count; left > 0; left -= len(records) {
		records = records[:0]
		for bytes := 0; len(records) < left && bytes < stretch; bytes += len(records[len(records)-1]) {
			record, err := s.next()
			if records = append(records, record); err != nil {
				return err
			}
		}
		slices.Sort(records)
		for _, record := range records {
			if err := visit(record); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *spool) discard() {
	if s.file != nil {
		s.file.Discard()
	}
}
