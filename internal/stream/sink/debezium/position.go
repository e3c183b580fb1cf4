package debezium

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tieout/tieout/internal/stream/sink"
)

const progressFormat = 1

// stored is the last message of each transaction.
type stored struct {
	Format int `json:"format"`
	sink.Progress
}

func (s *Sink) progressRecord() *kgo.Record {
	value, _ := json.Marshal(stored{progressFormat, s.progress}) // it holds only text and numbers
	return &kgo.Record{Topic: s.name(), Key: []byte("progress"), Value: value}
}

// storedProgress is for the new owner, once no transaction is open. It looks further and
// further back from the topic's end, since any number of the last ones may have been aborted.
func (s *Sink) storedProgress(ctx context.Context) (sink.Progress, error) {
	ends, err := kadm.NewClient(s.client).ListEndOffsets(ctx, s.name())
	if err = cmp.Or(err, ends.Error()); err != nil {
		return sink.Progress{}, err
	}
	end, listed := ends.Lookup(s.name(), 0)
	if !listed {
		return sink.Progress{}, fmt.Errorf("topic %s has no offsets", s.name())
	}
	for from, span := end.Offset, int64(16); from > 0; span *= 16 {
		from = max(end.Offset-span, 0)
		value, err := s.lastCommitted(ctx, from, end.Offset)
		if err != nil {
			return sink.Progress{}, err
		}
		if value != nil {
			return s.parseProgress(value)
		}
	}
	return sink.Progress{}, nil
}

func (s *Sink) parseProgress(value []byte) (sink.Progress, error) {
	var last stored
	switch err := json.Unmarshal(value, &last); {
	case last.Format > progressFormat:
		return sink.Progress{}, sink.Stopped(fmt.Sprintf("a later release stored the position in topic %s, in format %d", s.name(), last.Format), "run that release")
	case err != nil || last.Format != progressFormat:
		return sink.Progress{}, sink.Stopped("the last message of topic "+s.name()+" is no position", "give the sink a new name, and let nothing else write to its topic")
	}
	return last.Progress, nil
}

// lastCommitted reads up to an end, which is a transaction's marker.
func (s *Sink) lastCommitted(ctx context.Context, from, end int64) (value []byte, err error) {
	reader, err := kgo.NewClient(append(slices.Clone(s.dial),
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{s.name(): {0: kgo.NewOffset().At(from)}}),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(), kgo.FetchMaxWait(100*time.Millisecond),
	)...)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	for from < end {
		fetches := reader.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return nil, fmt.Errorf("reading the position from topic %s: %w", s.name(), err)
		}
		for r := range fetches.RecordsAll() {
			if from = r.Offset + 1; !r.Attrs.IsControl() {
				value = r.Value
			}
		}
	}
	return value, nil
}
