package kept

import (
	"encoding/binary"
	"io"

	"github.com/zeebo/xxh3"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/wire"
)

// A file of matches has the passes' names as its header. A match is its pass, and for each side a
// count of rows. Each of those is its order, or else 0 and the ID of a carried row. Numbers are varints.
const matchesFormat = "tieout matches 1\n"

// Match is one match of a run.
type Match struct {
	Pass int
	// Own has, by side, the orders of the run's own rows.
	Own     [2][]int64
	Carried [2][]string
}

// NewMatchesFile starts a file of a run's matches.
func NewMatchesFile(to io.Writer, passes []string) (*Writer, error) {
	return newWriter(to, matchesFormat, passes)
}

// MatchEncoder adds matches to a file. It serves one goroutine, and must be flushed.
type MatchEncoder struct {
	File *Writer
	// Sum is the same for the same matches, in whatever order they are written.
	Sum           uint64
	content, room []byte
}

// Write adds a match.
func (e *MatchEncoder) Write(m *Match) error {
	start := len(e.content)
	out := binary.AppendUvarint(e.content, uint64(m.Pass))
	for side := range m.Own {
		out = binary.AppendUvarint(out, uint64(len(m.Own[side])+len(m.Carried[side])))
		for _, id := range m.Carried[side] {
			out = append(append(out, 0), id...)
		}
		for _, order := range m.Own[side] {
			out = binary.AppendUvarint(out, uint64(order))
		}
	}
	e.content, e.Sum = out, e.Sum+xxh3.Hash(out[start:])
	if len(out) < wire.WindowBytes {
		return nil
	}
	return e.Flush()
}

// Flush writes the matches that are waiting.
func (e *MatchEncoder) Flush() (err error) {
	if len(e.content) > 0 {
		e.room, err = e.File.frame(e.room, e.content)
		e.content = e.content[:0]
	}
	return err
}

// ReadMatches visits a file's matches, in any order. A match lasts until the next.
func ReadMatches(from io.Reader, visit func(pass string, m *Match) error) error {
	var passes []string
	frames, err := openFrames(from, matchesFormat, &passes)
	if err != nil {
		return err
	}
	var m Match
	for {
		content, err := frames.next()
		if content == nil || err != nil {
			return err
		}
		number := func() int64 {
			n, size := binary.Uvarint(content)
			content = content[size:]
			return int64(n)
		}
		for len(content) > 0 {
			m.Pass = int(number())
			for side := range m.Own {
				m.Own[side], m.Carried[side] = m.Own[side][:0], m.Carried[side][:0]
				for range number() {
					if order := number(); order != 0 {
						m.Own[side] = append(m.Own[side], order)
					} else {
						m.Carried[side], content = append(m.Carried[side], column.String(content[:IDLength])), content[IDLength:]
					}
				}
			}
			if err := visit(passes[m.Pass], &m); err != nil {
				return err
			}
		}
	}
}
