package kafka

import (
	"encoding/binary"
	"encoding/json"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/bus"
)

// The headers. A change has only its time, unless it is in a sequence. Numbers are big-endian.
const (
	timeHeader = "time" // 8 bytes of microseconds
	// kindHeader is also the format's version: a kind that is not known here is refused.
	kindHeader   = "tieout"
	originHeader = "origin" // of a copy: 4 bytes of partition, and 8 of offset
	writerHeader = "writer" // of a note: the transactional id

	controlKind = "control"
	copyKind    = "copy"
	copiedKind  = "copied" // the original of a copy
	noteKind    = "note"
)

var (
	controlHeaders = []kgo.RecordHeader{{Key: kindHeader, Value: []byte(controlKind)}}
	copyHeader     = kgo.RecordHeader{Key: kindHeader, Value: []byte(copyKind)}
	copiedHeader   = kgo.RecordHeader{Key: kindHeader, Value: []byte(copiedKind)}
)

// control is the value of a record that is for readers, and not for their consumers. One that
// has After is a gate, and one that has only Partitions is a mark, for a gate to refer to.
type control struct {
	// Partitions covers all that was committed before.
	Partitions int32 `json:"partitions"`
	Safe       int64 `json:"safe,omitempty"`
	// After holds the partition until these offsets of others have been passed.
	After map[int32]int64 `json:"after,omitempty"`
}

func controlRecord(t topic, partition int32, c control) *kgo.Record {
	c.Partitions = t.partitions
	value, _ := json.Marshal(c) // it is plain data
	return &kgo.Record{Topic: t.name, Partition: partition, Headers: controlHeaders, Value: value}
}

func copyRecord(original *kgo.Record, partition int32) *kgo.Record {
	origin := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(nil, uint32(original.Partition)), uint64(original.Offset))
	return &kgo.Record{
		Topic: original.Topic, Partition: partition, Value: original.Value,
		Headers: []kgo.RecordHeader{original.Headers[0], copyHeader, {Key: originHeader, Value: origin}},
	}
}

func header(r *kgo.Record, key string) []byte {
	for i := range r.Headers {
		if r.Headers[i].Key == key {
			return r.Headers[i].Value
		}
	}
	return nil
}

// delivered returns a change or a copy as consumers get it. Somebody else's record is left for them to refuse.
func delivered(stream string, r *kgo.Record) bus.Record {
	record := bus.Record{Stream: stream, Partition: r.Partition, Offset: r.Offset, Time: r.Timestamp.UnixMicro(), Value: r.Value}
	if at := header(r, timeHeader); len(at) == 8 {
		record.Time = int64(binary.BigEndian.Uint64(at))
	}
	if origin := header(r, originHeader); len(origin) == 12 {
		record.Partition, record.Offset = int32(binary.BigEndian.Uint32(origin)), int64(binary.BigEndian.Uint64(origin[4:]))
	}
	return record
}

func unreadable(r *kgo.Record) error {
	return &fault.Error{
		Problem: fmt.Sprintf("topic %s, partition %d, offset %d: a later release or another program wrote this record", r.Topic, r.Partition, r.Offset),
		Mend:    "upgrade Tieout, and let only capture write there",
	}
}
