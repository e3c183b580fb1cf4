package gate

import (
	"context"
	"errors"
	"sync"
	"time"
)

// shared does some work once for all who ask at about the same time. Unlike a single flight, it never
// gives a caller the result of work that began before its call: that would be of an earlier moment.
type shared[K comparable, V any] struct {
	work func(context.Context, K) (V, error)

	mu      sync.Mutex
	next    map[K]*flight[V] // has a key while that is being served, with nil if nobody waits for the next flight
	closed  bool
	serving sync.WaitGroup
}

// flight ends early if all its callers leave.
type flight[V any] struct {
	ctx     context.Context
	cancel  context.CancelFunc
	callers int
	done    chan struct{}
	value   V
	err     error
}

var errClosed = errors.New("the watch is stopping")

func (s *shared[K, V]) do(ctx context.Context, key K) (value V, err error) {
	f := s.join(key)
	if f == nil {
		return value, errClosed
	}
	defer s.leave(key, f)
	select {
	case <-f.done:
		return f.value, f.err
	case <-ctx.Done():
		return value, context.Cause(ctx)
	}
}

func (s *shared[K, V]) join(key K) *flight[V] {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil
	}
	f, served := s.next[key]
	if f == nil {
		f = &flight[V]{done: make(chan struct{})}
		if f.ctx, f.cancel = context.WithCancel(context.Background()); s.next == nil {
			s.next = map[K]*flight[V]{}
		}
		s.next[key] = f
	}
	if f.callers++; !served {
		s.serving.Go(func() { s.serve(key) })
	}
	return f
}

func (s *shared[K, V]) leave(key K, f *flight[V]) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if f.callers--; f.callers == 0 {
		if f.cancel(); s.next[key] == f {
			s.next[key] = nil
		}
	}
}

func (s *shared[K, V]) serve(key K) {
	for f := s.take(key); f != nil; f = s.take(key) {
		rested := time.After(pause)
		f.value, f.err = s.work(f.ctx, key)
		close(f.done)
		<-rested
	}
}

func (s *shared[K, V]) take(key K) *flight[V] {
	s.mu.Lock()
	defer s.mu.Unlock()
	f := s.next[key]
	if s.next[key] = nil; f == nil {
		delete(s.next, key)
	}
	return f
}

func (s *shared[K, V]) close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.serving.Wait()
}
