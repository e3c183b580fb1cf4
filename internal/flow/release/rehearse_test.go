package release_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/books/access"
	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/flow/kinds/booking"
	"github.com/tieout/tieout/internal/flow/release"
	"github.com/tieout/tieout/internal/flow/spec"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/task/tasktest"
	"github.com/tieout/tieout/internal/flow/workspace"
)

const (
	matchTasks = "match: {each: partition, reconcile: plan.yaml}\npartitions: [gd, js]\nparams: {least: 0}"
	exactPlan  = `name: shop-vs-bank
lookups:
  refs: {from: refs.csv, fields: {old: text, new: text}, key: old}
sides:
  shop: {from: "shop-{partition}-{date}.csv", fields: {ref: text, due: decimal(2)}, amount: due, clean: ["drop when due < :least"]}
  bank:
    from: "bank-{partition}-{date}.csv"
    fields: {ref: text, paid: decimal(2)}
    amount: paid
    clean: ["set ref = coalesce(try_lookup('refs', 'new', ref), ref)"]
match:
  - where: [shop.ref = bank.ref, shop.due = bank.paid]
`
	refs = "old,new\nx,y\n"
)

var tolerantPlan = exactPlan + "  - where: [shop.ref = bank.ref, abs(shop.due - bank.paid) <= 0.50]\n"

// recorded returns books in which production has run two days of gd. The second carries in B-2, which the bank pays 0.10 short.
func recorded(t *testing.T) (d *desk, home string) {
	d, home = newDesk(t), t.TempDir()
	d.kinds = booking.Kinds
	t.Chdir(home)
	tasktest.Write(t, home,
		"shop-gd-2026-11-29.csv", "ref,due\nA-1,10\nB-2,20\n", "bank-gd-2026-11-29.csv", "ref,paid\nA-1,10\n",
		"shop-gd-2026-11-30.csv", "ref,due\nC-3,30\nD-4,40\n", "bank-gd-2026-11-30.csv", "ref,paid\nB-2,19.90\nC-3,30\nD4,40\n")
	d.released("night", matchTasks, "plan.yaml", exactPlan, "refs.csv", refs)
	site, err := workspace.Site(d.ctx, d.ann, task.Production, "ann")
	d.must(nil, err)
	f := d.load("night", matchTasks, "plan.yaml", exactPlan, "refs.csv", refs)
	for _, date := range []string{"2026-11-29", "2026-11-30"} {
		r := tasktest.NewRun(t, site, f, "match")
		r.Date, r.Partition = date, "gd"
		d.must(nil, f.Step("match").Task.Run(d.ctx, r))
	}
	return d, home
}

func (d *desk) propose(tasks, plan, lookup string) *spec.Flow {
	d.Helper()
	f := d.tried("night", tasks, "plan.yaml", plan, "refs.csv", lookup)
	d.must(d.submit(f))
	return f
}

func filesUnder(t *testing.T, dir string) (names []string) {
	bookstest.Must(t, filepath.WalkDir(dir, func(path string, e fs.DirEntry, err error) error {
		if err == nil && !e.IsDir() {
			names = append(names, path)
		}
		return err
	}))
	return names
}

func TestAChangedPlanIsRunOnItsLastDay(t *testing.T) {
	d, home := recorded(t)
	for _, c := range []struct{ tasks, plan, lookup, want string }{
		{matchTasks + "\nowner: ops", exactPlan, refs, "Changed plans: none"},
		{matchTasks, tolerantPlan, refs, "shop-vs-bank (gd) on 2026-11-30: matches 1 -> 2, breaks 4 -> 2\n    production -> proposed: 1 match gained, 0 lost"},
		{matchTasks, exactPlan, refs + "D4,D-4\n", "matches 1 -> 2, breaks 4 -> 2"},
		{strings.Replace(matchTasks, "least: 0", "least: 35", 1), exactPlan, refs, "0 matches gained, 1 lost"},
		{matchTasks, strings.ReplaceAll(exactPlan, "shop-{partition}", "till-{partition}"), refs, "cannot be worked out\n    plan.yaml:5:"},
		{matchTasks, strings.NewReplacer("  shop:", "  till:", "shop.", "till.").Replace(exactPlan), refs, `is of the side "shop", which the plan does not have`},
		{matchTasks, strings.Replace(exactPlan, "shop-vs-bank", "renamed", 1), refs, "renamed: the effect on its matches cannot be worked out\n    production has recorded no day of it"},
	} {
		d.propose(c.tasks, c.plan, c.lookup)
		log, files := d.logged(), filesUnder(t, home)
		text := d.text(d.review("night"))
		if d.holds(text, c.want); !slices.Equal(log, d.logged()) || !slices.Equal(files, filesUnder(t, home)) || strings.Contains(text, "tieout-flow-") {
			t.Errorf("the review has left a trace, or shows its own folder:\n%s", text)
		}
	}

	d.propose(matchTasks, tolerantPlan, refs)
	d.holds(d.text(release.Review(d.ctx, d.bob, d.kinds, "night", 0, release.Scope{SkipPlans: true})), "asked to run no plans")
	d.holds(d.text(release.Review(d.ctx, d.bob, d.kinds, "night", 0, release.Scope{Partition: "sh"})), `no partition "sh"`)
	tasktest.Write(t, home, "shop-gd-2026-11-30.csv", "ref,due\n")
	d.holds(d.text(d.review("night")), "other inputs than the recorded run")
	d.must(release.Withdraw(d.ctx, d.bob, "night", release.Withdrawal{Environment: task.Production}))
	d.holds(d.text(d.review("night")), "matches 1 -> 1, breaks 4 -> 2", "only the books' counts")
	d.must(nil, os.Remove("bank-gd-2026-11-30.csv"))
	d.holds(d.text(d.review("night")), "cannot be worked out", "bank-gd-2026-11-30.csv")
}

func TestAReviewShowsNoMaskedAmount(t *testing.T) {
	d, _ := recorded(t)
	d.propose(matchTasks, tolerantPlan, refs)
	d.holds(d.text(d.review("night")), "19.90")
	root := bookstest.As(d.ann, "root")
	for _, member := range [][2]string{{"root", "administrator"}, {"ann", "developer"}, {"bob", "approver"}} {
		d.must(workspace.AddMember(d.ctx, root, member[0], member[1]))
	}
	d.holds(d.text(d.review("night")), "19.90")
	if text := d.text(release.Review(d.ctx, d.ann, d.kinds, "night", 0, release.Scope{})); strings.Contains(text, "19.90") {
		t.Error("a developer reads production's files:", text)
	}
	d.must(workspace.Mark(d.ctx, root, workspace.Marking{Plan: "shop-vs-bank", Columns: []string{"paid"}, As: access.Masked}))
	text := d.text(d.review("night"))
	if d.holds(text, "matches 1 -> 2", "only counts are shown"); strings.Contains(text, "19.90") {
		t.Error(text)
	}
}
