package bus

import (
	"context"
	"strings"
	"sync"
)

// Notes is the last committed value of each key. The notes of one commit appear
// together. The zero value is empty, and it is safe for concurrent use.
type Notes struct {
	mu      sync.RWMutex
	values  map[string][]byte
	changed chan struct{}
}

// Put is for the bus, which gives up the values' bytes. They are of whole commits. A nil value removes the note.
func (n *Notes) Put(notes map[string][]byte) {
	if len(notes) == 0 {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.values == nil {
		n.values = map[string][]byte{}
	}
	for key, value := range notes {
		if n.values[key] = value; value == nil {
			delete(n.values, key)
		}
	}
	if n.changed != nil {
		close(n.changed)
		n.changed = nil
	}
}

// Get returns a value, which must not be changed, or nil.
func (n *Notes) Get(key string) []byte {
	n.mu.RLock()
	defer n.mu.RUnlock()
	return n.values[key]
}

// Under returns the notes whose keys have a prefix, by the rest of their keys.
func (n *Notes) Under(prefix string) map[string][]byte {
	n.mu.RLock()
	defer n.mu.RUnlock()
	found := map[string][]byte{}
	for key, value := range n.values {
		if rest, ok := strings.CutPrefix(key, prefix); ok {
			found[rest] = value
		}
	}
	return found
}

// Await calls done now and after each change, until it returns true or an error.
func (n *Notes) Await(ctx context.Context, done func() (bool, error)) error {
	for {
		n.mu.Lock()
		if n.changed == nil {
			n.changed = make(chan struct{})
		}
		changed := n.changed
		n.mu.Unlock()
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
