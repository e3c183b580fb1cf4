package verify_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/recon/carrytest"
	"github.com/tieout/tieout/internal/recon/engine"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/result"
	"github.com/tieout/tieout/summary"
)

func (j job) runWithBooks(shop, bank carrytest.Side) *summary.Summary {
	j.Helper()
	p, err := plan.Load(j.path("plan.yaml"), plan.Args{Date: "2026-11-02", Partition: "north"})
	j.must(err)
	return carrytest.Run(j.T, p, engine.Options{Out: j.path("out"), Workers: 2, Matched: true}, shop, bank)
}

// Cleaning these again would drop K3, and merge it with K4. The held rows are A, the optional O, and one of a payout.
var (
	carriedShop = carrytest.Side{Held: []int64{2, 9, 21}, Carried: []string{
		"K1|W||6.00|EUR|2026-11-02|'quoted\r\nline",
		"K2|p0|P3|0.00|EUR|2026-11-01|=sum",
		"K3|Z||-1.00||2026-11-01|test",
		"K4|Z||2.00|EUR||",
	}}
	carriedBank = carrytest.Side{Carried: []string{"K5|1|E|14.00|EUR|2026-11-02|"}}
)

func TestCarriedRowsAreHeldToTheirFile(t *testing.T) {
	t.Parallel()
	j := newJob(t)
	j.edit("plan.yaml", "from: bank.csv", "from: bank-{partition}.csv")
	j.must(os.Rename(j.path("bank.csv"), j.path("bank-north.csv")))
	if s := j.runWithBooks(carriedShop, carriedBank); s.Sides["shop"].Held != 3 || !strings.Contains(j.read("out/matches.csv"), "exact,carried:1,") {
		t.Fatalf("%d rows were held, and the matches are\n%s", s.Sides["shop"].Held, j.read("out/matches.csv"))
	}
	j.finds("")

	const file = "out/carried-shop.csv"
	undo := j.edit(file, "K1", "K9")
	j.finds(file + ": this file has been edited since the run")
	undo()
	for _, c := range [][4]string{
		{file, "6.00", "6.01", `difference is "0.00", and should be "0.01"`},
		{file, "6.00", "6.0", file + `:2: due is "6.0", which is not a decimal(2) as a run writes it`},
		{file, "6.00", "", file + ":2: this row has no amount"},
		{file, "''quoted", "'quoted", "out/matched-shop.csv:2: note is"},
		{file, "K2," + carrytest.Date, "K2,", file + ":4: this line lacks its break or its date"},
		{file, "due", "paid", file + ":1: the header should be"},
		{file, ",test\n", "\n", file + ":5: this file is not as a run wrote it"},
		{file, "K4,", "K0," + carrytest.Date + ",1,Y,,1.00,,,\nK4,", "number 5, and the summary says that 4 were carried"},
		{"out/breaks-shop.csv", "carried:4,", "carried:5,", `"carried:5" is not a record of shop`},
		{"out/breaks-shop.csv", result.HeldDetail, "", "a break of bank has the same key"},
		{"out/breaks-shop.csv", "carried:4,no_counterpart,,", "carried:4,no_counterpart,," + result.HeldDetail, "sides.shop.held is 3, and should be 4"},
		{"out/breaks-bank.csv", "2,no_counterpart,,", "2,differs,shop%201.csv:2,", "the counterpart was held out of the passes"},
		{"out/summary.json", `"carried": 4`, `"carried": -4`, "no run can have carried -4 rows"},
		{"out/summary.json", `"carried": 1,`, "", "is not a record of bank"},
	} {
		summary := j.read("out/summary.json")
		undo := j.edit(c[0], c[1], c[2])
		j.reseal(nil)
		j.finds(c[3])
		undo()
		j.write("out/summary.json", summary)
	}
}

func TestOnlyBooksHoldRows(t *testing.T) {
	t.Parallel()
	j := newJob(t)
	j.run()
	j.edit("out/breaks-shop.csv", "no_counterpart,,", "no_counterpart,,"+result.HeldDetail)
	j.reseal(func(s *summary.Summary) { s.Sides["shop"].Held = 1 })
	j.finds("there should be no counterpart and no detail")
}

func TestHonestResultsWithBooksVerify(t *testing.T) {
	t.Parallel()
	for seed := range uint64(8) {
		j, random := newJob(t), rand.New(rand.NewPCG(seed, 3))
		var sides [2]carrytest.Side
		for i, name := range []string{"shop 2.csv", "bank.csv"} {
			lines := strings.Split(strings.TrimSpace(j.read(name)), "\n")
			own := lines[0] + "\n"
			for n, line := range lines[1:] {
				if random.IntN(3) == 0 {
					sides[i].Carried = append(sides[i].Carried, fmt.Sprintf("K%d-%d|%s", i, n, strings.ReplaceAll(line, ",", "|")))
				} else {
					own += line + "\n"
				}
			}
			j.write(name, own)
			for range 6 {
				sides[i].Held = append(sides[i].Held, random.Int64N(35))
			}
		}
		j.runWithBooks(sides[plan.Left], sides[plan.Right])
		j.finds("")
	}
}
