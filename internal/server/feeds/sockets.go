package feeds

import "sync"

// The most WebSockets of a server, and of one person. A page has one or two.
const (
	MostSockets     = 1000
	MostSocketsEach = 100
)

type sockets struct {
	mu   sync.Mutex
	open int
	of   map[string]int
}

// Seat counts one more socket of someone's until leave is called. It returns nil if there is no room.
func (all *Feeds) Seat(who string) (leave func()) {
	s := &all.sockets
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open >= MostSockets || s.of[who] >= MostSocketsEach {
		return nil
	}
	if s.of == nil {
		s.of = map[string]int{}
	}
	s.open++
	s.of[who]++
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.open--
		if s.of[who]--; s.of[who] == 0 {
			delete(s.of, who)
		}
	}
}
