//go:build cgo

package engine

import "context"

func (s *session) await(ctx context.Context, lock string) error {
	for {
		s.mu.Lock()
		holder := s.locks[lock]
		if holder == nil {
			s.locks[lock] = s
		}
		s.mu.Unlock()
		switch holder {
		case nil:
			go func() {
				<-s.ended
				s.forget(lock)
			}()
			return nil
		case s:
			return nil
		}
		select {
		case <-holder.ended:
			holder.forget(lock)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// forget keeps an owner from remembering a lock for every partition that was ever written.
func (s *session) forget(lock string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.locks[lock] == s {
		delete(s.locks, lock)
	}
}
