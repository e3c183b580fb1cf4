//go:build integration

package serving

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tieout/tieout/bench/rig"
)

const writers = 8

// write is a comment on a break, or without one an upload. Its text is also its idempotency key.
type write struct{ text, id string }

func (o *office) write(w write) *answer {
	if w.id == "" {
		return o.send("operator", "PUT "+contentOf("sent/"+w.text), w.text, "Idempotency-Key", w.text)
	}
	return o.send("operator", "POST /breaks/comment", object{"ids": []string{w.id}, "note": w.text}, "Idempotency-Key", w.text)
}

// holds wants each write in the books once.
func (o *office) holds(writes []write) (err error) {
	stories := map[string]item{}
	for _, w := range writes {
		if _, known := stories[w.id]; w.id == "" {
			err = o.send("viewer", "GET "+contentOf("sent/"+w.text), nil).is(http.StatusOK, w.text)
		} else if !known {
			stories[w.id], err = o.story(w.id)
		}
		if n := stories[w.id].notes(w.text); err == nil && w.id != "" && n != 1 {
			err = fmt.Errorf("the comment %s is on %s %d times", w.text, w.id, n)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// killUnderLoad returns the writes that were acknowledged, and those that had no answer.
func (o *office) killUnderLoad(round int, targets []item, random *rand.Rand) (acknowledged, unanswered []write, err error) {
	var (
		mu      sync.Mutex
		all     sync.WaitGroup
		sent    atomic.Int64
		killing atomic.Bool
	)
	for range writers {
		all.Go(func() {
			for going := true; going; {
				n := int(sent.Add(1))
				w := write{text: fmt.Sprintf("write-%d-%d", round, n)}
				if n%5 != 0 {
					w.id = targets[(round*37+n)%len(targets)].ID
				}
				a := o.write(w)
				mu.Lock()
				switch going = a.ok() == nil; {
				case going:
					acknowledged = append(acknowledged, w)
				case a.err != nil && killing.Load():
					unanswered = append(unanswered, w)
				default:
					err = errors.Join(err, a.ok())
				}
				mu.Unlock()
			}
		})
	}
	enough := int64(2*writers + random.IntN(100))
	waited := rig.Await(o.ctx, "writes", time.Millisecond, func() (bool, error) {
		mu.Lock()
		defer mu.Unlock()
		return sent.Load() > enough || err != nil, nil
	})
	time.Sleep(time.Duration(random.IntN(5000)) * time.Microsecond)
	killing.Store(true)
	killed := o.kill()
	all.Wait()
	return acknowledged, unanswered, errors.Join(err, waited, killed, o.start())
}

func (o *office) kills(kills int, seed uint64) (string, error) {
	if err := o.record("killed", 200); err != nil {
		return "", err
	}
	page, err := o.breaks("plan=killed&limit=200")
	if err != nil || len(page.Breaks) == 0 {
		return "", cmp.Or(err, errors.New("there is no break"))
	}
	random := rand.New(rand.NewPCG(seed, 9))
	var all []write
	var answered, repeated, alreadyMade int
	for round := range kills {
		acknowledged, unanswered, err := o.killUnderLoad(round, page.Breaks, random)
		if err = cmp.Or(err, o.holds(acknowledged)); err != nil { // before a repeat could make up for a loss
			return "", fmt.Errorf("after kill %d: %w", round+1, err)
		}
		again := slices.Concat(unanswered, acknowledged[max(len(acknowledged)-writers, 0):])
		for _, w := range again {
			if err := o.interject(w.id); err != nil {
				return "", err
			}
			a := o.write(w)
			if a.is(http.StatusConflict, "has made its change") == nil {
				alreadyMade++
			} else if err := a.ok(); err != nil {
				return "", err
			}
		}
		all, answered, repeated = slices.Concat(all, acknowledged, unanswered), answered+len(acknowledged), repeated+len(again)
	}
	if err := cmp.Or(o.holds(all), o.commentsCanDouble(page.Breaks[0].ID)); err != nil {
		return "", err
	}
	if said, err := o.command("audit", "verify", "--actor", "administrator").CombinedOutput(); err != nil {
		return "", fmt.Errorf("tieout audit verify: %w\n%s", err, said)
	}
	return fmt.Sprintf("%d under %d writers: none of %d acknowledged writes lost, none of %d repeats doubled (%d had been made but not answered); the audit verifies",
		kills, writers, answered, repeated, alreadyMade), nil
}

// interject comes before a repeat, since the books ignore a comment that is the same as a break's last.
func (o *office) interject(id string) error {
	if id == "" {
		return nil
	}
	return o.send("approver", "POST /breaks/comment", object{"ids": []string{id}, "note": "meanwhile"}).ok()
}

// commentsCanDouble shows that it is the key which keeps a repeat from counting.
func (o *office) commentsCanDouble(id string) error {
	comment := o.step("operator", "POST /breaks/comment", object{"ids": []string{id}, "note": "twice"})
	err := inTurn(comment, func() error { return o.interject(id) }, comment)
	story, unread := o.story(id)
	if err = cmp.Or(err, unread); err == nil && story.notes("twice") != 2 {
		err = fmt.Errorf("a comment sent twice with no key is there %d times, so a double would not show", story.notes("twice"))
	}
	return err
}
