//go:build unix

package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/tieout/tieout/bench/books"
	"github.com/tieout/tieout/bench/workload"
)

const accuracyPlan = "examples/bank-vs-ledger/plan.yaml"

// The plan is tuned on seeds below firstReported, and never on those that are reported.
const firstReported, reportedSeeds = 1001, 5

const joinPlan = `sides:
  ledger: {from: ledger.csv, fields: {document: text, amount: decimal(2)}}
  bank: {from: bank.csv, fields: {reference: text, amount: decimal(2)}}
match:
  - where: %s
`

// contender is a plan, and its score over all the seeds so far.
type contender struct {
	name, text     string
	total          books.Tally
	byKind, byPass map[string]books.Tally
}

// accuracy scores the shipped plan on made-up books whose truth is known, beside joins on an exact key.
func (b *bench) accuracy(ctx context.Context) error {
	shipped, err := os.ReadFile(accuracyPlan)
	if err != nil {
		return err
	}
	contenders := []*contender{
		{name: "the plan", text: string(shipped)},
		{name: "join on reference", text: fmt.Sprintf(joinPlan, "ledger.document = bank.reference")},
		{name: "join on reference and amount", text: fmt.Sprintf(joinPlan, "ledger.document = bank.reference and ledger.amount = bank.amount")},
	}
	first, seeds, use := uint64(firstReported), uint64(reportedSeeds), "seeds that the plan was not tuned on"
	if b.seed != 0 {
		first, seeds, use = b.seed, 1, "the seed given"
	}
	var bySeed []string
	precision, recall, size := 100.0, 100.0, 0
	for seed := first; seed < first+seeds; seed++ {
		data, dir := books.Generate(int(cmp.Or(b.rows, 125_000)), seed), filepath.Join(b.data, fmt.Sprint("books-", seed))
		if err := data.Write(dir); err != nil {
			return err
		}
		size = len(data.Rows[books.Ledger]) + len(data.Rows[books.Bank])
		decoys := 100 * float64(data.Decoys()) / float64(size)
		line := fmt.Sprintf("%d\t%d\t%.1f%%", seed, len(data.Matches), decoys)
		for i, c := range contenders {
			score, err := b.score(ctx, c, data, dir)
			switch {
			case err != nil:
				return err
			case decoys < 10, i > 0 && score.Recall() > 60:
				return fmt.Errorf("seed %d is too easy: %.1f%% of its rows are decoys, and %s recalls %.1f%%", seed, decoys, c.name, score.Recall())
			case i == 0:
				precision, recall = min(precision, score.Precision()), min(recall, score.Recall())
			}
			line += "\t" + percentages(score)
		}
		bySeed = append(bySeed, line)
	}
	fmt.Printf("\naccuracy: %s on %d synthetic rows a seed, with %s\nA match is right only if its rows are exactly a true match's.\n", accuracyPlan, size, use)
	if err := printScores(contenders, bySeed); err != nil {
		return err
	}
	var g goals
	plan := contenders[0].total
	g.add("precision", "at least 99.8%", fmt.Sprintf("%.3f%% (worst seed %.3f%%)", plan.Precision(), precision), precision >= 99.8)
	g.add("recall", "at least 95%", fmt.Sprintf("%.2f%% (worst seed %.2f%%; %s %.2f%%)", plan.Recall(), recall, contenders[1].name, contenders[1].total.Recall()), recall >= 95)
	return g.print()
}

func (b *bench) score(ctx context.Context, c *contender, data *books.Books, dir string) (books.Tally, error) {
	if err := os.WriteFile(filepath.Join(dir, workload.PlanFile), []byte(c.text), 0o644); err != nil {
		return books.Tally{}, err
	}
	score, run := data.NewScore(), b.ours(c.name, job{dir: dir})
	run.check = func([]byte) error { return workload.EachMatch(run.out, score.Judge) }
	if _, err := race(ctx, 1, run); err != nil {
		return books.Tally{}, err
	}
	c.total.Add(score.Tally)
	c.byKind, c.byPass = addTallies(c.byKind, score.ByKind), addTallies(c.byPass, score.ByPass)
	return score.Tally, nil
}

func addTallies(earlier, sum map[string]books.Tally) map[string]books.Tally {
	for name, t := range earlier {
		t.Add(sum[name])
		sum[name] = t
	}
	return sum
}

func percentages(t books.Tally) string {
	return fmt.Sprintf("%.3f%% / %.2f%%", t.Precision(), t.Recall())
}

func printScores(contenders []*contender, bySeed []string) error {
	plan, join := contenders[0], contenders[1]
	var byPass, byKind []string
	for _, name := range slices.Sorted(maps.Keys(plan.byPass)) {
		byPass = append(byPass, fmt.Sprintf("%s\t%d\t%d", name, plan.byPass[name].Right, plan.byPass[name].Wrong))
	}
	for _, name := range slices.Sorted(maps.Keys(addTallies(join.byKind, maps.Clone(plan.byKind)))) {
		ours, theirs := plan.byKind[name], join.byKind[name]
		byKind = append(byKind, fmt.Sprintf("%s\t%d\t%.1f%%\t%d\t%.1f%%\t%d", name, ours.True, ours.Recall(), ours.Wrong, theirs.Recall(), theirs.Wrong))
	}
	heading := "seed\ttrue matches\tdecoys"
	for _, c := range contenders {
		heading += "\t" + c.name
	}
	return cmp.Or(
		printTable("pass\tright\twrong", byPass),
		printTable("kind of case\ttrue matches\trecall\twrong\t"+join.name+": recall\twrong", byKind),
		printTable(heading+" (precision / recall)", bySeed))
}
