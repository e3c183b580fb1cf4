package bank

import (
	"regexp"
	"strings"

	"github.com/tieout/tieout/internal/format/statement"
	"github.com/tieout/tieout/internal/format/stored"
)

// baiRecord is a record with those that continue it.
type baiRecord struct {
	line   int64
	code   string
	pieces []string // what follows each code, without a closing slash
	size   int
	// physical is how many records the trailers count it as.
	physical int64

	piece, at int // where the next field starts
}

// field returns the next field, or "" if there are no more.
func (r *baiRecord) field() string {
	if r.isRead() {
		return ""
	}
	text, _, more := strings.Cut(r.pieces[r.piece][r.at:], ",")
	if r.at += len(text) + 1; !more {
		r.piece, r.at = r.piece+1, 0
	}
	return strings.TrimSpace(text)
}

func (r *baiRecord) isRead() bool { return r.piece == len(r.pieces) }

// rest returns the text that ends a detail, in which commas separate nothing.
func (r *baiRecord) rest() string {
	var words []string
	for ; !r.isRead(); r.piece, r.at = r.piece+1, 0 {
		words = append(words, strings.Fields(r.pieces[r.piece][r.at:])...)
	}
	return strings.Join(words, " ")
}

func (r *baiRecord) String() string { return r.code + "," + strings.Join(r.pieces, "/\n88,") }

var (
	recordStart = regexp.MustCompile(`^(0[123]|16|49|88|9[89]),`)
	// A slash in a detail's text ends it only if another record plainly follows.
	detailEnd = regexp.MustCompile(`/(?:\s*(16,\d{3},|49,[+-]?\d+,\d+/)|\s+(88,)|(88,))`)
)

// baiRecords lists a file's records. Several may share a line, and one may wrap without an 88.
func baiRecords(lines *stored.Lines, each func(*baiRecord) error) error {
	var open *baiRecord
	for lines.Scan() {
		text := strings.Trim(lines.Text(), " \t\x1a\ufeff")
		for shared := false; text != ""; shared = true {
			code := strings.TrimSuffix(recordStart.FindString(text), ",")
			text = strings.TrimPrefix(text[len(code):], ",")
			if open == nil || code != "88" && code != "" {
				if open != nil {
					if err := each(open); err != nil {
						return err
					}
				}
				open = &baiRecord{line: lines.Number, code: code}
			}
			var piece string
			piece, text = cutPiece(text, open.code == "16", shared)
			if open.size += len(piece) + 1; open.size > stored.MaxLine {
				return statement.Fault(open.line, statement.AskAgain, "this record is longer than the limit of %d MiB", stored.MaxLine>>20)
			}
			if last := len(open.pieces) - 1; code == "" && last >= 0 && open.code != "16" {
				open.pieces[last] += piece
			} else {
				open.pieces = append(open.pieces, piece)
			}
			if code != "" {
				open.physical++
			}
			if open.code == "" {
				return each(open)
			}
		}
	}
	if lines.Err() != nil || open == nil {
		return lines.Err()
	}
	return each(open)
}

// cutPiece returns the rest of one physical record, and whatever follows it on the line.
func cutPiece(text string, isDetail, sharesLine bool) (piece, rest string) {
	if !isDetail {
		piece, rest, _ = strings.Cut(text, "/")
		return piece, strings.TrimSpace(rest)
	}
	for from := 0; ; {
		m := detailEnd.FindStringSubmatchIndex(text[from:])
		if m == nil {
			return strings.TrimSuffix(text, "/"), ""
		}
		if isTight := m[6] >= 0; !isTight || sharesLine {
			return text[:from+m[0]], strings.TrimSpace(text[from+m[0]+1:])
		}
		from += m[1]
	}
}
