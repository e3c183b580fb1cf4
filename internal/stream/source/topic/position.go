package topic

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/source"
)

const positionFormat = 1

// position is asked for after each message, so its text is kept, and patched as an offset rises.
type position struct {
	Format int                  `json:"format"`
	Topics map[string]*progress `json:"topics"`
	// Widths is the decoder's. Without it, a restart would take a partial row for a whole one.
	Widths map[string]int `json:"widths"`

	written []byte // empty once it is stale
}

// progress is the next offset to read in each partition of a topic.
type progress struct {
	ID   string  `json:"id"`
	Next []int64 `json:"next"`

	places []int // of each offset in the position's text
}

func parsePosition(text source.Position) (*position, error) {
	p := &position{}
	err := json.Unmarshal([]byte(text), p)
	switch {
	case p.Format > positionFormat:
		return nil, source.Stopped(fmt.Sprintf("a later release stored this source's position, in format %d", p.Format), "run that release")
	case err != nil || p.Format != positionFormat || p.Topics == nil || slices.Contains(slices.Collect(maps.Values(p.Topics)), nil):
		return nil, source.Stopped("the stored position is not that of a source of topics", "give the source a name that no other kind of source has had")
	}
	return p, nil
}

func (p *position) stale() { p.written = p.written[:0] }

func (p *position) advance(topic *progress, partition int32, next int64) {
	var was, is [20]byte
	digits := strconv.AppendInt(is[:0], next, 10)
	if len(p.written) > 0 && len(digits) == len(strconv.AppendInt(was[:0], topic.Next[partition], 10)) {
		copy(p.written[topic.places[partition]:], digits)
	} else {
		p.stale()
	}
	topic.Next[partition] = next
}

func (p *position) text() source.Position {
	if len(p.written) > 0 {
		return source.Position(p.written)
	}
	b := fmt.Appendf(p.written, `{"format":%d,"topics":{`, positionFormat)
	for i, name := range slices.Sorted(maps.Keys(p.Topics)) {
		topic := p.Topics[name]
		b = change.AppendString(append(change.AppendString(comma(b, i), name), `:{"id":`...), topic.ID)
		b, topic.places = append(b, `,"next":[`...), topic.places[:0]
		for partition, next := range topic.Next {
			b = comma(b, partition)
			topic.places = append(topic.places, len(b))
			b = strconv.AppendInt(b, next, 10)
		}
		b = append(b, "]}"...)
	}
	b = append(b, `},"widths":{`...)
	for i, name := range slices.Sorted(maps.Keys(p.Widths)) {
		b = strconv.AppendInt(append(change.AppendString(comma(b, i), name), ':'), int64(p.Widths[name]), 10)
	}
	p.written = append(b, "}}"...)
	return source.Position(p.written)
}

func comma(b []byte, nth int) []byte {
	if nth == 0 {
		return b
	}
	return append(b, ',')
}
