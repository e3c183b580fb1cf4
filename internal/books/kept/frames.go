package kept

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"sync"

	"github.com/klauspost/compress/s2"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
)

// A file is a line that names its format, and then frames. A frame is its length and its
// CRC-32C, in four bytes each, and then a block of S2. The first holds a header in JSON.
const (
	frameHead = 8
	mostFrame = 1 << 30
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Writer writes the frames of a file, from any goroutine.
type Writer struct {
	mu sync.Mutex
	to io.Writer
}

func newWriter(to io.Writer, format string, header any) (*Writer, error) {
	text, err := json.Marshal(header)
	if err == nil {
		_, err = io.WriteString(to, format)
	}
	w := &Writer{to: to}
	if err == nil {
		_, err = w.frame(nil, text)
	}
	return w, err
}

// frame compresses in room, which it returns for the next time.
func (w *Writer) frame(room, content []byte) ([]byte, error) {
	if len(content) > mostFrame {
		return room, errors.New("a block of rows, or one match, is too large for the books to keep")
	}
	room = column.Sized(room, frameHead+s2.MaxEncodedLen(len(content)))
	block := s2.Encode(room[frameHead:], content)
	binary.LittleEndian.PutUint32(room, uint32(len(block)))
	binary.LittleEndian.PutUint32(room[4:], crc32.Checksum(block, castagnoli))
	w.mu.Lock()
	defer w.mu.Unlock()
	_, err := w.to.Write(room[:frameHead+len(block)])
	return room, err
}

type frames struct {
	from           *bufio.Reader
	block, content []byte
}

var errDamaged = &fault.Error{Problem: "a file that the books keep is damaged", Mend: "find it with tieout audit verify, and restore it from a backup"}

func openFrames(from io.Reader, format string, header any) (*frames, error) {
	f := &frames{from: bufio.NewReader(from)}
	line, err := f.from.ReadSlice('\n')
	if err != nil {
		return nil, errors.Join(errDamaged, err)
	}
	if string(line) != format {
		return nil, &fault.Error{Problem: fmt.Sprintf("a file that the books keep has the format %s, which this version cannot read", fault.Quote(string(line))), Mend: "use a newer Tieout"}
	}
	text, err := f.next()
	if err != nil {
		return nil, err
	}
	return f, json.Unmarshal(text, header)
}

// next returns a frame's content, valid until the next, or nil at the end.
func (f *frames) next() (_ []byte, err error) {
	var head [frameHead]byte
	if _, err := io.ReadFull(f.from, head[:]); err == io.EOF { //nolint:errorlint // only a bare EOF is the end
		return nil, nil
	} else if err != nil {
		return nil, errors.Join(errDamaged, err)
	}
	size := int(binary.LittleEndian.Uint32(head[:]))
	if size > s2.MaxEncodedLen(mostFrame) {
		return nil, errDamaged
	}
	f.block = column.Sized(f.block, size)
	if _, err := io.ReadFull(f.from, f.block); err != nil || crc32.Checksum(f.block, castagnoli) != binary.LittleEndian.Uint32(head[4:]) {
		return nil, errors.Join(errDamaged, err)
	}
	f.content, err = s2.Decode(f.content[:cap(f.content)], f.block)
	return f.content, err
}
