package proof

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/recon/engine"
)

// tight spills and sorts on disk too, in pieces that suit thousands of rows.
var tight = engine.Options{Workers: 3, Memory: roomy, Tuning: engine.Tuning{
	BlockSize: 4096, PageSize: 512, StoreBytes: 1, SortBytes: 32 << 10, Partitions: 3,
}}

// ledgers starts a job whose sides have the fields k, s and n, the amount.
func ledgers() *job {
	j := &job{matched: true, files: map[string]string{}}
	for i, name := range []string{"shop", "bank"} {
		fields := []field{{"k", valueType{}}, {"s", valueType{}}, {"n", valueType{number, 2, 9}}}
		s := &side{name: name, index: i, from: name + ".csv", declared: fields, fields: slices.Clone(fields)}
		s.amount = new(s.own("n"))
		j.sides[i] = s
	}
	return j
}

func (s *side) enter(k, store string, n int) {
	s.records = append(s.records, record{name: strconv.Itoa(len(s.records) + 2), cells: map[string]value{"k": k, "s": store, "n": whole(n)}})
}

// written puts the entered records into files.
func (j *job) written() *job {
	for _, s := range j.sides {
		j.files[s.from] = "k,s,n\n" + strings.Join(each(s.records, func(r record) string {
			return strings.Join(s.cells(&row{cells: r.cells}), ",") + "\n"
		}), "")
	}
	return j
}

func (j *job) on(name string) condition {
	return equal(j.sides[0].named(name), j.sides[1].named(name))
}

func sumBy(keys ...string) rule {
	return rule{verb: "sum", summed: []string{"n"}, by: keys, money: true}
}

func TestHugeSumsKeepEveryLine(t *testing.T) {
	t.Parallel()
	j := ledgers()
	shop, bank := j.sides[0], j.sides[1]
	// The keys take turns, so each row's lines are scattered through the file.
	sizes := map[string]int{"paid": 10_001, "short": 10_001, "just under": 2_000, "let go": 10_001}
	for i := range 10_001 {
		for _, k := range []string{"paid", "short", "just under", "let go"} {
			if i < sizes[k] {
				// Half go into one huge first sum, and the rest into many small ones.
				shop.enter(k, strconv.Itoa(i%2*(i%1000)), 1)
			}
		}
	}
	shop.rules = []rule{
		{verb: "optional", when: new(compare(shop.own("k"), "=", quoted("let go")))}, sumBy("k", "s"), sumBy("k"),
	}
	bank.enter("short", "x", 1)
	bank.enter("paid", "x", 10_001)
	bank.enter("just under", "x", 1)
	bank.enter("paid", "x", 10_001)
	j.passes = []pass{{name: "exact", where: []condition{j.on("k"), j.on("n")}}}
	o := j.written().prove(t, tight, plain)
	if got := o.summary.Sides["shop"]; got.Matched != 10_001 || got.Unmatched != 12_001 || got.Dropped != 10_001 {
		t.Errorf("the shop has %+v", got)
	}
}

func TestRecordsLargerThanAPage(t *testing.T) {
	t.Parallel()
	j := ledgers()
	for i := range 24 {
		// The keys differ only at their far ends.
		k := strings.Repeat("k", []int{254, 255, 256, 70_000}[i%4]) + strconv.Itoa(i%3)
		j.sides[0].enter(k, strings.Repeat("s", 1+i*1500), i%2)
		j.sides[1].enter(k, "s", i%5)
	}
	j.sides[0].rules = []rule{sumBy("k")}
	j.sides[1].rules = []rule{{verb: "dedupe", by: []string{"k", "n"}}}
	j.passes = []pass{{name: "exact", where: []condition{j.on("k"), j.on("n")}}, {name: "by store", where: []condition{j.on("s")}}}
	j.written().prove(t, cramped, plain)
}

// These sets are too large for the reference, so each has one answer that can be stated.
func TestThousandsOfRowsOnOneKey(t *testing.T) {
	t.Parallel()
	const rows = 33_000 // more than the matcher copies out of its sorter
	within := func(j *job, bound string) condition {
		gap := minus(j.sides[0].named("n"), j.sides[1].named("n"))
		return tolerance(compare(abs(gap), "<=", numeral(bound)), gap)
	}
	for name, c := range map[string]struct {
		shop, bank func(i int) int // a row's amount
		pass       func(j *job) pass
		partner    func(i int) int // of a shop row; the last one is left over
		reason     string          // why
		other      string          // its counterpart
	}{
		"equal rows pair in file order": {
			shop: func(int) int { return 1 }, bank: func(int) int { return 1 },
			pass:    func(j *job) pass { return pass{where: []condition{j.on("k")}} },
			partner: func(i int) int { return i }, reason: "counterpart_taken", other: "2",
		},
		"alike rows pair in file order under a tolerance": {
			shop: func(int) int { return 1 }, bank: func(int) int { return 2 },
			pass:    func(j *job) pass { return pass{where: []condition{j.on("k"), within(j, "1")}} },
			partner: func(i int) int { return i }, reason: "counterpart_taken", other: "2",
		},
		"a chain is completed although each row has a closer one": {
			shop: func(i int) int { return 3 * (i + i/rows*rows) }, bank: func(i int) int { return 3*(rows-1-i) + 2 },
			pass:    func(j *job) pass { return pass{where: []condition{j.on("k"), within(j, "2")}} },
			partner: func(i int) int { return rows - 1 - i }, reason: "no_counterpart",
		},
		"sole candidates pair although they share a key": {
			shop: func(i int) int { return 10 * i }, bank: func(i int) int { return 10*(rows-1-i) + 1 },
			pass:    func(j *job) pass { return pass{where: []condition{j.on("k"), within(j, "1")}, skip: true} },
			partner: func(i int) int { return rows - 1 - i }, reason: "no_counterpart",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			j := ledgers()
			matches := [][]string{{"pass", "shop", "bank", "difference"}}
			for i := range rows {
				j.sides[0].enter("one", "x", c.shop(i))
				j.sides[1].enter("one", "x", c.bank(i))
				other := c.partner(i)
				matches = append(matches, []string{"p", strconv.Itoa(i + 2), strconv.Itoa(other + 2), fmt.Sprintf("%d.00", c.shop(i)-c.bank(other))})
			}
			j.sides[0].enter("one", "x", c.shop(rows))
			j.passes = []pass{c.pass(j)}
			j.passes[0].name = "p"
			o := runAlike(t, load(t, j.yaml(), j.written().files), tight, plain)
			o.checkTable(t, "matches.csv", matches)
			o.checkTable(t, "breaks-shop.csv", [][]string{
				j.sides[0].header("lines", "reason", "counterpart", "detail"),
				{strconv.Itoa(rows + 2), c.reason, c.other, mentions(), "one", "x", fmt.Sprintf("%d.00", c.shop(rows))},
			})
		})
	}
}

// Each batch computes megabytes of text, and the next must not be written over by it.
func TestComputedTextOutlivesNoBatch(t *testing.T) {
	t.Parallel()
	const rows = 4000
	var file, rules strings.Builder
	file.WriteString("k,memo,n\n")
	for i := range rows {
		fmt.Fprintf(&file, "K%07d,%s%d,1.00\n", i, strings.Repeat("memo text x", 18), i)
	}
	for i := range 8 {
		fmt.Fprintf(&rules, "      - set memo = replace(memo, '%c', '%c')\n", "xy"[i%2], "yx"[i%2])
	}
	for i := range 4 {
		fmt.Fprintf(&rules, "      - set kind = 'c%d' when upper(memo) = 'C%[1]d'\n", i)
	}
	p := load(t, `
match: [where: [shop.k = bank.k, shop.memo = bank.memo]]
sides:
  bank: {from: rows.csv, fields: &f {k: text, memo: text, n: decimal(2)}}
  shop:
    from: [{from: rows.csv, fields: *f}, {from: none.csv, fields: {k: text, memo: text, n: decimal(3)}}]
    clean:
      - set kind = 'none'
`+rules.String(), map[string]string{"rows.csv": file.String(), "none.csv": "k,memo,n\n"})
	if got := runAlike(t, p, plain, tight); got.err != nil || got.summary.Passes[0].Matches != rows {
		t.Errorf("got %+v, %v", got.summary, got.err)
	}
}
