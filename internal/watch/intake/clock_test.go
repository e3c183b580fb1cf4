package intake

import (
	"encoding/json"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"
)

// Events come out of order within their lateness. No safe point may pass a key's first event without bringing it.
func TestTimesKeepTheirPromisesAcrossRestarts(t *testing.T) {
	const lateness = 50
	for seed := range uint64(50) {
		random, c := rand.New(rand.NewPCG(seed, 0)), &clock{}
		c.resume()
		last, raised := map[string]int64{}, map[int64]int64{}
		for now := int64(1000); now < 3000; now++ {
			key, own := strconv.Itoa(random.IntN(1500)), now-random.Int64N(lateness)
			at := c.time([]byte(key), own, now)
			if at <= c.Safe || at < last[key] || at > now {
				t.Fatalf("seed %d: %d is timed %d, after %d, with %+v", seed, own, at, last[key], c)
			}
			if last[key] == 0 {
				raised[own] = max(raised[own], at)
			}
			last[key] = at
			c.raise(now - lateness)
			for own, at := range raised {
				if own <= c.Safe && at > c.Safe {
					t.Fatalf("seed %d: the safe point %d passes %d, which is timed %d", seed, c.Safe, own, at)
				} else if at <= c.Safe {
					delete(raised, own)
				}
			}
			if random.IntN(200) == 0 && now < 2800 {
				stored, _ := json.Marshal(c)
				c = &clock{}
				_ = json.Unmarshal(stored, c)
				c.resume()
			}
		}
		if c.Safe != 2999-lateness {
			t.Errorf("seed %d: the safe point is stuck at %d", seed, c.Safe)
		}
	}
}

func TestABacklogOfKeysIsNotAllRemembered(t *testing.T) {
	c := &clock{}
	c.resume()
	for i := range int64(mostRecent + 2000) {
		c.time(strconv.AppendInt(nil, i, 10), 1000+i, 1<<50)
	}
	if at := c.time([]byte("7"), 1, 1<<50); len(c.recent) > mostRecent || at < 1007 {
		t.Errorf("%d keys are kept, and a forgotten one is timed %d", len(c.recent), at)
	}
}

func TestLatenessIsWaitedOutAgainAfterAnInterruption(t *testing.T) {
	start := time.Now()
	p := &byLateness{lateness: 30 * time.Second, lastAlive: start}
	reached := p.marker(start)
	for second := range 140 {
		now := start.Add(time.Duration(second) * time.Second)
		if second > 20 && second < 100 {
			continue
		}
		p.alive(now)
		p.passed(now)
		want := now.Add(-30 * time.Second).UnixMicro()
		if second >= 100 && second < 130 {
			want = 0
		}
		if through, why := p.through(); through != want || (why != "") != (want == 0) || reached() != (second >= 130) {
			t.Errorf("at %d s: through %d, %q, marker %v", second, through, why, reached())
		}
	}
}
