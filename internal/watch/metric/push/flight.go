package push

import (
	"context"
	"slices"
	"sync"
	"time"
)

// flights bounds the memory that slow clients hold, which is only the messages that are being written to them.
// When those are too many, the clients with the oldest are dropped, and may resume.
type flights struct {
	most int // bytes

	mu      sync.Mutex
	inOrder []*flight
	of      map[*message]*flight
	bytes   int
}

type flight struct {
	*message
	ctx     context.Context
	abort   context.CancelFunc
	writers int
}

// slowestLink, in bytes a second, gives a large message more time.
const slowestLink = 64 << 10

// write runs a write of a message with a context that ends if that takes too long, or is in the way.
func (fs *flights) write(ctx context.Context, m *message, patience time.Duration, write func(context.Context) error) error {
	f := fs.join(m)
	defer fs.leave(f)
	ctx, cancel := context.WithTimeout(ctx, patience+time.Duration(len(m.body))*time.Second/slowestLink)
	defer cancel()
	defer context.AfterFunc(f.ctx, cancel)()
	return write(ctx)
}

func (fs *flights) join(m *message) *flight {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	f := fs.of[m]
	if f == nil {
		for fs.bytes+len(m.body) > fs.most && len(fs.inOrder) > 0 {
			fs.end(fs.inOrder[0])
		}
		if fs.of == nil {
			fs.of = map[*message]*flight{}
		}
		f = &flight{message: m}
		f.ctx, f.abort = context.WithCancel(context.Background())
		fs.of[m], fs.inOrder, fs.bytes = f, append(fs.inOrder, f), fs.bytes+len(m.body)
	}
	f.writers++
	return f
}

func (fs *flights) leave(f *flight) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if f.writers--; f.writers == 0 && fs.of[f.message] == f {
		fs.end(f)
	}
}

func (fs *flights) end(f *flight) {
	f.abort()
	delete(fs.of, f.message)
	fs.inOrder, fs.bytes = slices.DeleteFunc(fs.inOrder, func(other *flight) bool { return other == f }), fs.bytes-len(f.body)
}
