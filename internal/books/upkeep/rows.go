package upkeep

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// A piece of a table is its values, row after row, compressed with zstd. Each is a tag, and then
// a varint, or a length and that many bytes. Text keeps every byte, as the log's hashes need.
const (
	tagNull   = 'n'
	tagNumber = 'i'
	tagText   = 't'

	pieceBytes = 4 << 20
	// A piece ends with a whole row, and neither database holds a row of more than this.
	mostPieceBytes = pieceBytes + 1<<30
)

func appendRow(dst []byte, row []any) ([]byte, error) {
	for _, value := range row {
		switch v := value.(type) {
		case nil:
			dst = append(dst, tagNull)
		case int64:
			dst = binary.AppendVarint(append(dst, tagNumber), v)
		case string:
			dst = append(binary.AppendVarint(append(dst, tagText), int64(len(v))), v...)
		default:
			return nil, fmt.Errorf("it holds a value of the type %T, which is neither text nor a whole number", v)
		}
	}
	return dst, nil
}

var errPiece = errors.New("the rows of a table cannot be read")

// readRow fills row from the start of a piece, and returns the rest.
func readRow(piece []byte, row []any) ([]byte, error) {
	for i := range row {
		if len(piece) == 0 {
			return nil, errPiece
		}
		tag := piece[0]
		if piece = piece[1:]; tag == tagNull {
			row[i] = nil
			continue
		}
		n, width := binary.Varint(piece)
		if width <= 0 {
			return nil, errPiece
		}
		switch piece = piece[width:]; {
		case tag == tagNumber:
			row[i] = n
		case tag == tagText && n >= 0 && n <= int64(len(piece)):
			row[i], piece = string(piece[:n]), piece[n:]
		default:
			return nil, errPiece
		}
	}
	return piece, nil
}
