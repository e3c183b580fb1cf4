package debezium

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// The loads are all the memory that messages take, but for one that is larger than a load.
const (
	mostLoads   = 16
	loadBytes   = 512 << 10
	loadRecords = 1024
)

// loads lends out room for messages, and has it back when Kafka has answered for them.
type loads struct {
	free  chan *load
	made  int
	first atomic.Pointer[error]
}

// load is some messages, and the bytes that they share.
type load struct {
	bytes    []byte
	records  []kgo.Record
	probe    kgo.Record // for the partitioner
	awaited  atomic.Int32
	answered func(*kgo.Record, error)
}

func newLoads() *loads { return &loads{free: make(chan *load, mostLoads)} }

func (ls *loads) take(ctx context.Context) (*load, error) {
	if err := ls.failure(); err != nil {
		return nil, err
	}
	if len(ls.free) == 0 && ls.made < mostLoads {
		ls.made++
		return ls.newLoad(), nil
	}
	select {
	case l := <-ls.free:
		if cap(l.bytes) > 2*loadBytes {
			return ls.newLoad(), nil
		}
		l.bytes, l.records = l.bytes[:0], l.records[:0]
		return l, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case <-time.After(patience):
		return nil, errors.New("no message was acknowledged for " + patience.String())
	}
}

func (ls *loads) newLoad() *load {
	l := &load{bytes: make([]byte, 0, loadBytes), records: make([]kgo.Record, 0, loadRecords)}
	l.answered = func(r *kgo.Record, err error) {
		if ls.note(r, err); l.awaited.Add(-1) == 0 {
			ls.free <- l
		}
	}
	return l
}

// note keeps the first error that Kafka gives.
func (ls *loads) note(_ *kgo.Record, err error) {
	if err != nil {
		ls.first.CompareAndSwap(nil, new(err))
	}
}

func (ls *loads) failure() error {
	if err := ls.first.Load(); err != nil {
		return *err
	}
	return nil
}

// full leaves room for a delete and its tombstone.
func (l *load) full() bool { return len(l.bytes) > loadBytes*7/8 || len(l.records) > loadRecords-2 }

func (l *load) produce(ctx context.Context, client *kgo.Client) {
	records := l.records
	l.awaited.Store(int32(len(records)))
	for i := range records {
		client.Produce(ctx, &records[i], l.answered)
	}
}
