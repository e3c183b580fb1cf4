//go:build integration

package watching

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	wideJob  = "wide/policies"
	bankFeed = "input/bank"
)

// ledger holds what has been planted against what alerts have told.
type ledger struct {
	mu      sync.Mutex
	plants  []*plant
	due     map[name]*plant
	told    map[name][]telling
	excused map[string]bool // stories that a slow machine wrote too late, of which anything may be said
}

// telling is a finding as one alert lists it.
type telling struct {
	ID, State, Subject, Key, Reason, Detail string
}

func newLedger() *ledger {
	return &ledger{due: map[name]*plant{}, told: map[name][]telling{}, excused: map[string]bool{}}
}

var idInKey = regexp.MustCompile(`=(\d+)`)

func nameOf(subject, key string) name {
	if id := idInKey.FindStringSubmatch(key); id != nil {
		key = id[1]
	}
	return name{strings.TrimPrefix(subject, "invariant/"), key}
}

func (l *ledger) locked() (unlock func()) {
	l.mu.Lock()
	return l.mu.Unlock
}

func (l *ledger) expect(plants ...*plant) {
	defer l.locked()()
	l.plants = append(l.plants, plants...)
	for _, p := range plants {
		for _, f := range p.findings {
			l.due[f.name] = p
		}
	}
}

func (l *ledger) written(plants ...*plant) {
	defer l.locked()()
	for _, p := range plants {
		p.written = time.Now()
	}
}

// mending is for just before plants are mended at their source, or else written off.
func (l *ledger) mending(atSource bool, plants ...*plant) {
	defer l.locked()()
	for _, p := range plants {
		p.mending, p.mended = time.Now(), atSource
	}
}

func (l *ledger) excuse(story int64) {
	defer l.locked()()
	l.excused[fmt.Sprint(story)] = true
}

func (l *ledger) hear(all []telling) {
	defer l.locked()()
	for _, t := range all {
		n := nameOf(t.Subject, t.Key)
		l.told[n] = append(l.told[n], t)
	}
}

// open returns the plants that nobody has begun to end, and that pass a test. The test may read the ledger.
func (l *ledger) open(wanted func(*plant) bool) (plants []*plant) {
	defer l.locked()()
	for _, p := range l.plants {
		if p.mending.IsZero() && wanted(p) {
			plants = append(plants, p)
		}
	}
	return plants
}

// isMendable is a test for open. One that was mended before it was told might never be.
func (l *ledger) isMendable(p *plant) bool {
	return p.mend != nil && !slices.ContainsFunc(p.findings, func(f finding) bool { return len(l.told[f.name]) == 0 })
}

// script returns what alerts should have said of a plant's finding, once they have caught up.
func (p *plant) script(n name) []string {
	reason := p.findings[slices.IndexFunc(p.findings, func(f finding) bool { return f.name == n })].reason
	if p.mended {
		return []string{"open " + reason, "cleared"}
	}
	return []string{"open " + reason}
}

// wrong returns an error if an alert has told what it should not: a false alarm, a repeat, a wrong reason or an early end.
func (l *ledger) wrong() (err error) {
	defer l.locked()()
	for n, told := range l.told {
		p := l.due[n]
		switch {
		case l.excused[n.id]:
		case p == nil:
			err = errors.Join(err, fmt.Errorf("a false alarm: %+v", told))
		case !follows(told, p.script(n)):
			err = errors.Join(err, fmt.Errorf("%s should be told as %q, and was told as %+v", p.what, p.script(n), told))
		}
	}
	return err
}

func follows(told []telling, script []string) bool {
	for i, t := range told {
		if i >= len(script) || t.ID != told[0].ID || script[i] != t.State && script[i] != t.State+" "+t.Reason {
			return false
		}
	}
	return true
}

// untold returns an error if alerts have yet to tell something.
func (l *ledger) untold() error {
	defer l.locked()()
	for n, p := range l.due {
		if !l.excused[n.id] && len(l.told[n]) < len(p.script(n)) {
			return fmt.Errorf("%s, %v, should be told as %q, and was told as %+v", p.what, n, p.script(n), l.told[n])
		}
	}
	return nil
}

// booked is a break or an entry in quarantine, as the commands on the books list it.
type booked struct {
	ID, Side, Lines, Subject, Key, Reason, State string
	Version                                      int
}

func (b *booked) name() name {
	if b.Side != "" {
		return nameOf(b.Side, b.Lines)
	}
	return nameOf(b.Subject, b.Key)
}

func (b *booked) isOpen() bool { return b.State == "open" || b.State == "held" }

// differs returns nil if the books have each planted finding once, in the state that it should be in, and no other.
func (l *ledger) differs(books []booked) (err error) {
	defer l.locked()()
	seen := map[name]bool{}
	for _, b := range books {
		n := b.name()
		switch p := l.due[n]; {
		case l.excused[n.id]:
		case p == nil || seen[n]:
			err = errors.Join(err, fmt.Errorf("the books have a false alarm, or one finding twice: %+v", b))
		case p.script(n)[0] != "open "+b.Reason || b.isOpen() != p.mending.IsZero() || p.mended && b.State == "written_off":
			err = errors.Join(err, fmt.Errorf("%s, which went %q, is in the books as %+v", p.what, p.script(n), b))
		case b.isOpen() && b.Version > 1 || b.Version > 2:
			err = errors.Join(err, fmt.Errorf("%s was recorded more than once: %+v", p.what, b))
		}
		seen[n] = true
	}
	for n, p := range l.due {
		if !seen[n] && !l.excused[n.id] {
			err = errors.Join(err, fmt.Errorf("%s, %v, is not in the books", p.what, n))
		}
	}
	return err
}
