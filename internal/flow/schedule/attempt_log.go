package schedule

import (
	"bytes"
	"context"
	"fmt"
	"sync"
)

// Of a long log, the start and the end are kept.
const (
	logHead = 768 << 10
	logTail = 256 << 10
)

// attemptLog is what an attempt has logged, and the books do not have yet.
type attemptLog struct {
	mu sync.Mutex
	// stored is the bytes that the books have.
	stored     int
	head, tail []byte
	dropped    int
}

func (l *attemptLog) Write(p []byte) (int, error) {
	text := storable(string(p)) // here, so that offsets count the bytes that are stored
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.tail == nil && l.stored+len(l.head)+len(text) <= logHead {
		l.head = append(l.head, text...)
	} else if l.tail = append(l.tail, text...); len(l.tail) > 2*logTail {
		l.trim()
	}
	return len(p), nil
}

func (l *attemptLog) trim() {
	if excess := len(l.tail) - logTail; excess > 0 {
		excess += bytes.IndexByte(l.tail[excess:len(l.tail)-1], '\n') + 1
		l.dropped, l.tail = l.dropped+excess, bytes.Clone(l.tail[excess:])
	}
}

// storeLog adds what is new to an attempt's log. The tail comes only with the last piece.
func (r *round) storeLog(a *attempt, i *Instance, last bool) error {
	l := a.log
	l.mu.Lock()
	defer l.mu.Unlock()
	put := func(start int, lines string) error {
		return r.Put(`flow_logs (workspace, run, seq, attempt, start, lines)`, `ON CONFLICT (workspace, run, seq, attempt, start) DO UPDATE SET lines = excluded.lines`,
			[]any{r.Workspace, i.run, i.seq, i.Attempt, start, storable(lines)})
	}
	i.logged = l.stored + len(l.head)
	if n := len(l.head); n > 0 {
		if err := put(l.stored, string(l.head)); err != nil {
			return err
		}
		r.after = append(r.after, func(context.Context) {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.stored, l.head = l.stored+n, bytes.Clone(l.head[n:])
		})
	}
	if !last || l.tail == nil {
		return nil
	}
	l.trim()
	gap := ""
	if l.dropped > 0 || l.stored >= logHead { // an attempt that waited may have had another tail, which this replaces
		gap = fmt.Sprintf("… lines are left out, since an attempt keeps the first %d KiB and the last %d KiB\n", logHead>>10, logTail>>10)
	}
	i.logged = logHead
	return put(logHead, gap+string(l.tail))
}
