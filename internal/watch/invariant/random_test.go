package invariant

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/job/jobtest"
)

const randomRules = `
retention: 1m
invariants:
  standing:
    of:
      pool: {rows: pools, by: id}
      prize: {rows: prizes, where: status <> 'void', by: pool}
    within: %[1]ds
    check:
      - sum(prize.amount) <= pool.size
      - count(distinct prize.status) <= 2
      - count(prize) = 0 or max(prize.amount) - min(prize.amount) < 7 and (max(prize.status) <> 'ab' or min(prize.status) = 'a')
  passing:
    changes: prizes
    where: op <> 'truncate'
    by: pool
    within: %[1]ds
    keep: 2s
    check: count(distinct status) < 3 or max(amount) > 8
  each: {rows: prizes, check: amount < 8, within: %[1]ds}
`

type prize struct {
	pool, amount   int
	status, origin string
}

// model keeps every row, and looks at all of them every second.
type model struct {
	within  int64
	pools   map[int]int
	prizes  map[int]prize
	changes map[int][]prize
	changed map[int]int64
	since   map[string]int64
	// found has the subject and key of each violation, and whether it has ended.
	found map[string]bool
}

func kinds(members []prize) (statuses []string, amounts []int) {
	for _, p := range members {
		statuses, amounts = append(statuses, p.status), append(amounts, p.amount)
	}
	slices.Sort(statuses)
	slices.Sort(amounts)
	return slices.Compact(statuses), amounts
}

func (m *model) poolFails(pool int) bool {
	var members []prize
	total := 0
	for _, p := range m.prizes {
		if p.pool == pool && p.status != "void" {
			members, total = append(members, p), total+p.amount
		}
	}
	size, exists := m.pools[pool]
	statuses, amounts := kinds(members)
	return len(members) > 0 && (!exists || total > size || len(statuses) > 2 || slices.Max(amounts)-amounts[0] >= 7 || slices.Max(statuses) == "ab" && statuses[0] != "a")
}

func (m *model) note(now int64, group string, fails bool) {
	key := func() string { return group + " since " + spellTime(m.since[group]*second) }
	if _, open := m.found[key()]; !fails {
		if open {
			m.found[key()] = true
		}
		delete(m.since, group)
	} else if m.since[group] = cmp.Or(m.since[group], now); now >= m.since[group]+m.within {
		m.found[key()] = false
	}
}

func (m *model) look(now int64) {
	for pool := range randomPools {
		m.note(now, fmt.Sprint("standing id=", pool), m.poolFails(pool))
		group := fmt.Sprint("passing pool=", pool)
		statuses, amounts := kinds(m.changes[pool])
		fails := len(statuses) >= 3 && slices.Max(amounts) <= 8
		if m.note(now, group, fails); !fails && now >= m.changed[pool]+2 || now >= m.changed[pool]+m.within+60 {
			delete(m.changes, pool)
			delete(m.since, group)
		}
	}
	for id := range randomPrizes {
		m.note(now, fmt.Sprint("each prizes id=", id), m.prizes[id].amount >= 8)
	}
}

// checked returns the time before the first failure that is not yet a violation.
func (m *model) checked(now int64) int64 {
	checked := now * second
	for _, since := range m.since {
		if now < since+m.within {
			checked = min(checked, since*second-1)
		}
	}
	return checked
}

const randomPools, randomPrizes = 4, 14

// write makes one random change, in the world and in the model.
func (m *model) write(w *world, random *rand.Rand, now int64) {
	id, pool := random.IntN(randomPrizes), random.IntN(randomPools)
	was, exists := m.prizes[id]
	spelled := func(p prize) string { return fmt.Sprintf("%d %d %d.00 %s", id, p.pool, p.amount, p.status) }
	happened := func(p prize) { m.changes[p.pool], m.changed[p.pool] = append(m.changes[p.pool], p), now }
	switch dice := random.IntN(40); {
	case dice == 0:
		origins := [][]string{nil, {"db/a"}, {"db/b", "db/c"}}[random.IntN(3)]
		w.truncate(now, prizes, origins...)
		maps.DeleteFunc(m.prizes, func(id int, p prize) bool {
			goes := origins == nil || slices.Contains(origins, p.origin)
			if goes {
				delete(w.rows, fmt.Sprint("prizes", id))
			}
			return goes
		})
	case dice < 6:
		m.pools[pool] = random.IntN(25)
		w.put(now, pools, fmt.Sprintf("%d %d.00", pool, m.pools[pool]))
	case dice < 10 && exists:
		was.origin = "db/c"
		m.prizes[id] = was
		w.snapshot(now, prizes, spelled(was)).Origin = was.origin
	case dice < 18 && exists:
		w.remove(now, prizes, fmt.Sprint(id))
		delete(m.prizes, id)
		happened(was)
	default:
		p := prize{pool, random.IntN(12) - 2, []string{"a", "ab", "b", "void"}[random.IntN(4)], []string{"db/a", "db/b"}[random.IntN(2)]}
		m.prizes[id] = p
		w.put(now, prizes, spelled(p)).Origin = p.origin
		happened(p)
	}
}

// play returns all that is reported of one history, each finding's reports in order.
func play(t *testing.T, history uint64, o jobtest.Options) []job.Finding {
	random, cuts := rand.New(rand.NewPCG(history, 1)), rand.New(rand.NewPCG(o.Seed, 2))
	m := &model{int64(history % 3), map[int]int{}, map[int]prize{}, map[int][]prize{}, map[int]int64{}, map[string]int64{}, map[string]bool{}}
	w := newWorld(t, o, fmt.Sprintf(randomRules, m.within))
	const writing, end = 120, 200
	for now := int64(1); now <= end; now++ {
		for n := random.IntN(4); n > 0 && now < writing; n-- {
			m.write(w, random, now)
		}
		if now == writing {
			w.truncate(now, prizes)
			w.truncate(now, pools)
			clear(m.prizes)
			clear(m.pools)
		}
		if m.look(now); cuts.IntN(8) > 0 && now < end {
			continue
		}
		w.through(now)
		got := map[string]bool{}
		for _, f := range w.Reports {
			got[f.Subject+" "+f.Key] = f.Ended
		}
		revising := w.Checked < m.checked(now) && w.Checked >= now*second-revisionPause && len(w.Open()) > 0
		if !maps.Equal(got, m.found) || w.Checked != m.checked(now) && !revising {
			t.Fatalf("history %d, seed %d, through %d s: checked %d and not %d, or\n got %v\nwant %v", history, o.Seed, now, w.Checked, m.checked(now), got, m.found)
		}
	}
	if w.keepsNothing(); len(m.found) < 10 {
		t.Fatalf("history %d has only %d violations", history, len(m.found))
	}
	slices.SortStableFunc(w.Reports, func(a, b job.Finding) int { return strings.Compare(a.Subject+a.Key, b.Subject+b.Key) })
	return w.Reports
}

func TestFindingsAreThoseOfLookingAtEveryRowAfterEveryTransaction(t *testing.T) {
	for history := range uint64(12) {
		plain := play(t, history, jobtest.Options{})
		awkward := play(t, history, jobtest.Options{Seed: history + 1, Partitions: 1 + int(history%4), Memory: 1 + int64(history%2)<<20})
		for i := range max(len(plain), len(awkward)) {
			if !reflect.DeepEqual(plain[i], awkward[i]) {
				t.Fatalf("history %d depends on its rounds:\n%+v\n%s\n%+v\n%s", history, plain[i].Key, plain[i].Evidence, awkward[i].Key, awkward[i].Evidence)
			}
		}
	}
}

// A snapshot runs beside writes. Whatever is reported must have been so, and what is so at its end must be reported.
func TestARandomSnapshotReportsOnlyWhatWasSo(t *testing.T) {
	for seed := uint64(1); seed <= 60; seed++ {
		random := rand.New(rand.NewPCG(seed, 3))
		m := &model{0, map[int]int{}, map[int]prize{}, map[int][]prize{}, map[int]int64{}, map[string]int64{}, map[string]bool{}}
		w := newWorld(t, jobtest.Options{Seed: seed, Partitions: 2}, strings.Split(fmt.Sprintf(randomRules, 0), "  passing:")[0])
		for range 30 {
			m.write(w, random, 0)
		}
		w.waiting = nil
		failed := map[string]bool{}
		unread := random.Perm(randomPools + randomPrizes)
		for now := int64(1); len(unread) > 0; now, unread = now+1, unread[1:] {
			m.write(w, random, now)
			table, id := prizes, unread[0]-randomPools
			if id < 0 {
				table, id = pools, unread[0]
			}
			if row := w.rows[fmt.Sprint(table.Table, id)]; row != nil {
				c := w.add(now, table, nil, row)
				c.Op, c.Origin = change.Read, cmp.Or(m.prizes[id].origin, c.Origin)
			}
			for pool := range randomPools {
				failed[fmt.Sprintf("id=%d since %s", pool, spellTime(now*second))] = m.poolFails(pool)
			}
		}
		var truncated int64 // rows that went before they were read can never be known
		for _, c := range w.waiting {
			if c.Op == change.Truncate {
				truncated = c.Time
			}
		}
		w.through(50)
		for _, f := range w.Reports {
			if !failed[f.Key] && f.Time >= truncated {
				t.Fatalf("seed %d: a false alarm for %s: %s", seed, f.Key, f.Detail)
			}
		}
		for pool := range randomPools {
			if open := slices.ContainsFunc(w.Open(), func(f job.Finding) bool { return *f.Fields[0].Value == fmt.Sprint(pool) }); open != m.poolFails(pool) {
				t.Fatalf("seed %d: pool %d is reported: %t", seed, pool, open)
			}
		}
	}
}
