package kept

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"sync"

	"github.com/minio/minlz"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
)

// A file is a line that names its format, and then frames, of which the first holds a header in JSON. A frame is one or
// more pieces. A piece is its length, the CRC-32C of what follows, a byte that is 1 if more pieces follow, and a block of MinLZ.
const (
	pieceHead = 8
	mostPiece = 4 << 20 // of content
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
	room = room[:0]
	for piece := range slices.Chunk(content, mostPiece) {
		start, more := len(room), byte(0)
		if content = content[len(piece):]; len(content) > 0 {
			more = 1
		}
		room = slices.Grow(room, pieceHead+1+minlz.MaxEncodedLen(len(piece)))
		room = append(room[:start+pieceHead], more)
		block, err := minlz.Encode(room[len(room):cap(room)], piece, minlz.LevelSuperFast)
		if err != nil {
			return room, err
		}
		room = append(room, block...) // it is there already
		binary.LittleEndian.PutUint32(room[start:], uint32(1+len(block)))
		binary.LittleEndian.PutUint32(room[start+4:], crc32.Checksum(room[start+pieceHead:], castagnoli))
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	_, err := w.to.Write(room)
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
func (f *frames) next() ([]byte, error) {
	f.content = f.content[:0]
	for {
		var head [pieceHead]byte
		if _, err := io.ReadFull(f.from, head[:]); err == io.EOF && len(f.content) == 0 {
			return nil, nil
		} else if err != nil {
			return nil, errors.Join(errDamaged, err)
		}
		size := int(binary.LittleEndian.Uint32(head[:]))
		if size == 0 || size > 1+minlz.MaxEncodedLen(mostPiece) {
			return nil, errDamaged
		}
		f.block = column.Sized(f.block, size)
		_, err := io.ReadFull(f.from, f.block)
		if err != nil || crc32.Checksum(f.block, castagnoli) != binary.LittleEndian.Uint32(head[4:]) {
			return nil, errors.Join(errDamaged, err)
		}
		if f.content, err = minlz.AppendDecoded(f.content, f.block[1:]); err != nil || f.block[0] == 0 {
			return f.content, err
		}
	}
}
