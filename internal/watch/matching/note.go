package matching

import (
	"encoding/binary"
	"strings"

	"github.com/tieout/tieout/internal/recon/tally"
	"github.com/tieout/tieout/internal/wire"
)

// A note starts with its rank. Of two notes the lesser is given, as in a run: by rank, by the counterpart's place in file order, and by pass.
const (
	rankFailed = 1 + iota
	rankDropped
	rankPromised // it is due, and in a match of a later pass that waits for another row
	rankDisagreed
	rankAmbiguous
	rankTaken
	rankSameKey
	rankNone
)

var reasons = [...]tally.Reason{
	rankDisagreed: tally.Differs, rankAmbiguous: tally.Ambiguous, rankTaken: tally.CounterpartTaken,
	rankSameKey: tally.Differs, rankNone: tally.NoCounterpart, rankPromised: tally.NoCounterpart,
}

func rankOf(note string) uint8 {
	if note == "" {
		return rankNone
	}
	return note[0]
}

func better(a, b string) string {
	if a == "" || b != "" && b < a {
		return b
	}
	return a
}

func failureNote(reason, problem string) string {
	return string(append(wire.AppendText([]byte{rankFailed}, reason), problem...))
}

func readFailure(note string) (reason, problem string) {
	in := wire.Reader(note[1:])
	reason = in.Text()
	return reason, string(in)
}

// appendNote takes an empty counterpart for an offset, whose candidates are not of the other side.
func appendNote(dst []byte, rank uint8, counterpart *entry, pass int, detail []byte) []byte {
	dst = binary.BigEndian.AppendUint64(append(dst, rank), uint64(counterpart.time)^1<<63)
	dst = append(append(dst, sourceOf(counterpart.origin)...), 0)
	dst = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, uint64(counterpart.arrived)), uint64(counterpart.seq))
	return append(wire.AppendText(binary.BigEndian.AppendUint16(dst, uint16(pass)), counterpart.key), detail...)
}

func readNote(note string) (counterpart, detail string) {
	_, rest, _ := strings.Cut(note[1+8:], "\x00")
	in := wire.Reader(rest[8+8+2:])
	counterpart = in.Text()
	return counterpart, string(in)
}
