package stored

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/tieout/tieout/internal/fault"
)

// MaxLine is the limit on a line's bytes, which docs/files.md states.
const MaxLine = 4 << 20

// Lines reads text line by line. A line ends in LF, CRLF or CR.
type Lines struct {
	*bufio.Scanner
	Number int64 // of the latest line, from 1
	Ended  bool  // it has a line end, so the file was not cut off in it

	text failing
}

// failing keeps a reader's error, so that the half line before it is not taken for the last.
type failing struct {
	io.Reader
	err error
}

func (f *failing) Read(p []byte) (n int, err error) {
	if n, err = f.Reader.Read(p); err != io.EOF {
		f.err = err
	}
	return n, err
}

// NewLines starts at the top of some text.
func NewLines(text io.Reader) *Lines {
	l := &Lines{text: failing{Reader: text}}
	l.Scanner = bufio.NewScanner(&l.text)
	l.Buffer(make([]byte, 16<<10), MaxLine+len("\r\r\n"))
	l.Split(l.split)
	return l
}

func (l *Lines) split(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := bytes.IndexByte(data, '\n')
	if end < 0 {
		end = len(data)
	}
	advance = end + 1
	if cr := bytes.IndexByte(data[:end], '\r'); cr >= 0 {
		// Text that was converted to CRLF twice has two CRs.
		if after := end - cr; after > 2 || data[end-1] != '\r' || end == len(data) && atEOF {
			advance = cr + 1
		}
		end = cr
	}
	if l.Ended = advance <= len(data); !l.Ended && (!atEOF || len(data) == 0 || l.text.err != nil) {
		return 0, nil, nil
	}
	l.Number++
	return min(advance, len(data)), data[:end], nil
}

// Err returns what ended the reading, if not the end of the text.
func (l *Lines) Err() error {
	err := l.Scanner.Err()
	if errors.Is(err, bufio.ErrTooLong) {
		return &fault.Error{
			Place:   fault.Place{Line: l.Number + 1},
			Problem: fmt.Sprintf("this line is longer than the limit of %d MiB", MaxLine>>20),
			Mend:    "check that the file is text, in the format that the plan names",
		}
	}
	return err
}
