package release_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/flow/release"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/task/tasktest"
	"github.com/tieout/tieout/internal/flow/version"
	"github.com/tieout/tieout/internal/flow/workspace"
)

func TestNoStepCanBeLeftOut(t *testing.T) {
	d := newDesk(t)
	f := d.load("night", "a: {touch: {file: a.sql}}", "a.sql", "select 1")
	d.refuses("flow.yaml: no trial run of these files has succeeded")(d.submit(f))
	d.try(f)
	d.refuses("no trial run")(d.submit(d.load("night", "a: {touch: {file: a.sql}}", "a.sql", "select 2")))
	d.refuses("never been submitted")(d.release("night", 1))
	d.refuses("never been submitted")(release.Approve(d.ctx, d.bob, "night", 1, ""))
	for range 2 {
		d.must(d.submit(f))
	}
	d.refuses("waits for its review")(d.release("night", 0))
	d.refuses("waits for its review")(release.Rollback(d.ctx, d.ann, d.kinds, "night", 1, ""))
	d.refuses("tieout flow approve night 1")(release.Approve(d.ctx, d.bob, "night", 0, ""))
	d.refuses(`did you mean "night"`)(release.Approve(d.ctx, d.bob, "nigth", 1, ""))
	d.wantLive("night", 0)
	for range 2 {
		d.must(release.Approve(d.ctx, d.bob, "night", 1, "fine"))
		d.must(d.release("night", 0))
	}
	d.wantLive("night", 1)
	d.refuses("has no version 7")(d.release("night", 7))
	if log := d.logged(); !slices.Equal(log[len(log)-3:], []string{"ann:flow.submit", "bob:flow.approve", "ann:flow.release"}) || slices.Index(log, "ann:flow.submit") != len(log)-3 {
		t.Errorf("the log has %v", log)
	}
}

func TestNobodyReviewsTheirOwnWork(t *testing.T) {
	d := newDesk(t)
	f, cy := d.tried("night", "a: {touch: dw.a}"), bookstest.As(d.ann, "cy")
	d.refuses(`flow.yaml: "Cy" is submitting the flow, and cannot review`)(release.Submit(d.ctx, cy, f, release.Request{Reviewer: "Cy"}))
	d.refuses(`"ann" is the author of version 1`)(release.Submit(d.ctx, cy, f, release.Request{Reviewer: "ann"}))
	d.must(release.Submit(d.ctx, cy, f, release.Request{}))
	d.refuses("is the author")(release.Approve(d.ctx, bookstest.As(cy, "ANN"), "night", 1, ""))
	d.refuses("submitted version 1")(release.Approve(d.ctx, cy, "night", 1, ""))
	d.refuses("submitted version 1")(release.Reject(d.ctx, cy, "night", 0, "no"))
	d.holds(d.text(release.Review(d.ctx, cy, d.kinds, "night", 0, release.Scope{})), `You cannot decide it: "cy" submitted`)
	d.refuses(`only "cy"`)(release.Retract(d.ctx, d.bob, "night", 0, ""))
	d.must(release.Retract(d.ctx, cy, "night", 0, ""))
	d.must(release.Submit(d.ctx, d.ann, f, release.Request{Reviewer: "dee"}))
	d.refuses("submitted version 1")(release.Approve(d.ctx, cy, "night", 1, ""))
	d.refuses(`waits for a review by "dee"`)(release.Approve(d.ctx, d.bob, "night", 1, ""))
	d.must(release.Approve(d.ctx, bookstest.As(cy, "Dee"), "night", 1, ""))
}

func TestOnlyWhatIsPendingIsDecided(t *testing.T) {
	d := newDesk(t)
	d.released("night", "a: {touch: dw.a}")
	d.must(d.submit(d.tried("night", "a: {touch: dw.b}")))
	d.must(d.submit(d.tried("night", "a: {touch: dw.c}")))
	d.refuses("version 2 of night is not pending: it was superseded")(release.Approve(d.ctx, d.bob, "night", 2, ""))
	d.refuses("version 3 of night is not approved: it waits")(d.release("night", 0))
	d.holds(d.text(release.List(d.ctx, d.bob, true)), "version 3 from ann")
	d.refuses("needs a reason")(release.Reject(d.ctx, d.bob, "night", 3, " "))
	d.must(release.Reject(d.ctx, d.bob, "night", 0, "wrong table"))
	d.refuses(`it was rejected by "bob"`)(release.Approve(d.ctx, d.bob, "night", 3, ""))
	d.refuses(`it was rejected by "bob"`)(d.release("night", 3))
	d.wantLive("night", 1)
	d.holds(d.text(release.Versions(d.ctx, d.bob, "night")), "superseded", "wrong table", "passed  approved    production")
}

func TestRefusalsHaveTheirPlace(t *testing.T) {
	d := newDesk(t)
	d.released("night", "a: {touch: dw.a}\n  gone: {touch: dw.gone}")
	d.released("report", "b: {touch: {reads: dw.a, writes: dw.b}}\n  c: {touch: dw.c, after: night.gone}")
	d.released("last", "d: {touch: dw.d, after: report}")
	const rest = "\n  gone: {touch: dw.gone}"
	for tasks, want := range map[string]string{
		"a: {touch: {writes: dw.a, reads: dw.b}}" + rest:    "flow.yaml:3:36: the flows wait for each other in a circle: night.a reads table dw.b of report.b, report.b reads table dw.a of night.a",
		"a: {touch: dw.a, after: last.d}" + rest:            "flow.yaml:3:27: the flows wait for each other in a circle: night.a follows last.d, last.d follows report, report includes report.b, report.b reads",
		"a: {touch: {writes: dw.a, reads: dw.goen}}" + rest: `flow.yaml:3:36: unknown table dw.goen: no flow in production writes it, and neither the catalogue nor the database has it; did you mean "dw.gone"?`,
		"a: {touch: dw.a, after: reprot}" + rest:            `flow.yaml:3:27: production has no flow "reprot"; did you mean "report"?`,
		"a: {touch: dw.a, after: report.zzz}" + rest:        `flow.yaml:3:27: the flow report has no task "zzz"`,
		"a: {touch: dw.b}" + rest:                           "flow.yaml:3:14: table dw.b has a producer already, the task b of the flow report",
		"a: {touch: dw.a}":                                  "flow.yaml: report.c comes after night.gone, which would be gone",
	} {
		d.refuses(want, "no trial run")(d.submit(d.load("night", tasks)))
	}
	// The flows wait for each other, but no task for itself.
	d.released("night", "a: {touch: dw.a}\n  z: {touch: {reads: dw.b dw.z, writes: dw.z}, after: last}"+rest)
}

func TestOfTwoReleasesThatConflictOneIsRefused(t *testing.T) {
	for want, tasks := range map[string][2]string{
		"has a producer already": {"t: {touch: dw.0 dw.x}", "t: {touch: dw.1 dw.x}"},
		"in a circle":            {"t: {touch: {writes: dw.0, reads: dw.1}}", "t: {touch: dw.1, after: f0}"},
	} {
		d := newDesk(t)
		for i := range tasks {
			d.released(fmt.Sprint("f", i), fmt.Sprintf("t: {touch: dw.%d}", i))
		}
		for i := range tasks {
			d.approved(fmt.Sprint("f", i), tasks[i])
		}
		var errs [2]error
		var group sync.WaitGroup
		for i := range tasks {
			group.Go(func() { _, errs[i] = d.release(fmt.Sprint("f", i), 2) })
		}
		group.Wait()
		winner := slices.Index(errs[:], nil)
		if winner < 0 {
			t.Fatal(errs)
		}
		loser := fmt.Sprint("f", 1-winner)
		d.refuses("flow.yaml:3:", want)(nil, errs[1-winner])
		d.wantLive(loser, 1)
		d.holds(d.text(d.review(loser)), "would now be refused", want)
	}
}

func TestAReleaseSeesOneThatCameAfterItsSurvey(t *testing.T) {
	var meanwhile func()
	asked := 0
	s := bookstest.Open(t, bookstest.Where(t), books.Options{Create: true, Allow: func(_ books.Session, operation string) error {
		if operation == "flow.release" {
			if asked++; asked == 2 { // the first only reads
				meanwhile()
			}
		}
		return nil
	}})
	d := &desk{t, t.Context(), touching, bookstest.As(s, "ann"), bookstest.As(s, "bob")}
	d.approved("slow", "t: {touch: dw.x}")
	d.approved("quick", "t: {touch: dw.x}")
	meanwhile = func() { d.must(d.release("quick", 1)) }
	d.refuses("has a producer already, the task t of the flow quick")(d.release("slow", 1))
	d.wantLive("slow", 0)
}

func TestRollbacksGoFurtherBack(t *testing.T) {
	d := newDesk(t)
	for i := range 3 {
		d.released("night", fmt.Sprintf("t%d: {touch: dw.a}", i))
	}
	rollback := func() (*release.Outcome, error) { return release.Rollback(d.ctx, d.bob, d.kinds, "night", 0, "") }
	for _, want := range []int64{2, 1} {
		d.must(rollback())
		d.wantLive("night", want)
	}
	d.refuses("no earlier version")(rollback())
	d.must(d.release("night", 3))
	d.must(release.Withdraw(d.ctx, d.bob, "night", release.Withdrawal{Environment: task.Production}))
	d.wantLive("night", 0)
	for _, want := range []int64{3, 1} {
		d.must(rollback())
		d.wantLive("night", want)
	}
}

func TestWithdrawingMindsOtherFlows(t *testing.T) {
	d := newDesk(t)
	withdraw := func(flow string, force bool) (*release.Outcome, error) {
		return release.Withdraw(d.ctx, d.bob, flow, release.Withdrawal{Environment: task.Production, Force: force})
	}
	d.released("night", "a: {touch: dw.a}")
	d.released("reader", "b: {touch: {reads: dw.a}}")
	d.released("follower", "c: {touch: dw.c, after: night}")
	d.refuses("follower.c comes after night")(withdraw("night", true))
	d.must(withdraw("follower", false))
	d.refuses("table dw.a, which is read by reader.b", "--force")(withdraw("night", false))
	d.holds(d.text(withdraw("night", true)), "Withdrew version 1", "stranded_reader")
	d.holds(d.text(withdraw("night", false)), "night is not in production")
	d.refuses(`production has no flow "night"`)(d.release("follower", 1))
}

func TestRolesAndGrants(t *testing.T) {
	d := newDesk(t)
	f, root := d.tried("night", "a: {touch: dw.a}"), bookstest.As(d.ann, "root")
	for _, member := range [][2]string{{"root", "administrator"}, {"ann", "developer"}, {"bob", "approver"}, {"vi", "viewer"}} {
		d.must(workspace.AddMember(d.ctx, root, member[0], member[1]))
	}
	vi, grant := bookstest.As(root, "vi"), workspace.Granting{To: []string{"ann"}, Privileges: []string{"write"}, Tables: []string{"dw.*"}}
	d.refuses("is not a member")(release.List(d.ctx, bookstest.As(root, "stranger"), false))
	d.refuses("needs the role developer")(release.Submit(d.ctx, d.bob, f, release.Request{}))
	d.refuses(`flow.yaml:3:14: "ann" has no grant to write dw.a`)(d.submit(f))
	d.must(workspace.GrantTo(d.ctx, root, grant))
	d.refuses(`"vi" needs the role approver`)(release.Submit(d.ctx, d.ann, f, release.Request{Reviewer: "vi"}))
	d.must(d.submit(f))
	d.refuses("needs the role approver")(release.Approve(d.ctx, vi, "night", 1, ""))
	d.must(release.Approve(d.ctx, d.bob, "night", 1, ""))
	d.refuses("needs the role")(release.Release(d.ctx, vi, d.kinds, "night", 1, ""))
	d.must(workspace.Revoke(d.ctx, root, grant))
	d.refuses(`"ann" has no grant`)(release.Release(d.ctx, root, d.kinds, "night", 1, ""))
	d.must(workspace.GrantTo(d.ctx, root, grant))
	d.must(release.Release(d.ctx, root, d.kinds, "night", 1, ""))
	d.wantLive("night", 1)
	d.refuses("needs the role operator")(release.Withdraw(d.ctx, d.ann, "night", release.Withdrawal{Environment: task.Production}))
}

func TestACopyIsTheSameVersionAndLosesNoWork(t *testing.T) {
	d, dir := newDesk(t), t.TempDir()
	d.released("night", "a: {touch: {file: sql/a.sql}}", "sql/a.sql", "select 1")
	d.tried("night", "a: {touch: {file: sql/a.sql}}", "sql/a.sql", "select 2")
	tasktest.Write(t, dir, "sql/a.sql", "my work")
	d.refuses("a.sql: the copy would replace this file")(release.Copy(d.ctx, d.ann, "night", 0, dir, false))
	if _, err := os.Stat(filepath.Join(dir, "flow.yaml")); err == nil {
		t.Error("a refused copy wrote a file")
	}
	for number, want := range []string{"select 1", "select 1", "select 2"} {
		d.must(release.Copy(d.ctx, d.ann, "night", int64(number), dir, number != 1))
		if got, _ := os.ReadFile(filepath.Join(dir, "sql/a.sql")); strings.TrimSpace(string(got)) != want {
			t.Errorf("version %d has %s", number, got)
		}
	}
}

func TestNobodyApprovesWhatIsLeftOfTheirDraft(t *testing.T) {
	const live = "a: {touch: dw.a}\n  b: {touch: dw.b}\n  c: {touch: dw.c}\n  d: {touch: dw.d}"
	for _, c := range []struct {
		bobs, anns []string // each edits what is live
		isBarred   bool
	}{
		{[]string{"dw.b}", "dw.bob}"}, []string{"dw.b}", "dw.bob, retries: 1}"}, true},
		{[]string{"  b: {touch: dw.b}\n", ""}, []string{"  b: {touch: dw.b}\n", "", "dw.d", "dw.ann"}, true},
		{[]string{"dw.b", "dw.bob"}, []string{"dw.b", "dw.ann"}, false},
		{[]string{"dw.b}", "dw.b, retries: 1}"}, []string{"dw.c}", "dw.c, retries: 2}"}, false},
	} {
		d := newDesk(t)
		d.released("night", live)
		d.must(version.Store(d.ctx, d.bob, d.load("night", strings.NewReplacer(c.bobs...).Replace(live))))
		f := d.tried("night", strings.NewReplacer(c.anns...).Replace(live))
		d.must(d.submit(f))
		if !c.isBarred {
			d.must(release.Approve(d.ctx, d.bob, "night", 3, ""))
			continue
		}
		const want = `"bob" wrote version 2 of night, whose change at flow.yaml:4 is still in version 3`
		d.refuses(want)(release.Approve(d.ctx, d.bob, "night", 3, ""))
		d.refuses(want)(release.Submit(d.ctx, d.ann, f, release.Request{Reviewer: "bob"}))
		d.holds(d.text(d.review("night")), "You cannot decide it: "+want)
		d.must(release.Approve(d.ctx, bookstest.As(d.ann, "cy"), "night", 3, ""))
		d.approved("night", strings.NewReplacer(c.anns...).Replace(live)+"\n  e: {touch: dw.e}") // Cy has reviewed Bob's part
	}
}

func TestNoEncodingHidesAChange(t *testing.T) {
	d := newDesk(t)
	const tasks = "a: {touch: {writes: dw.a, file: a.sql}}"
	d.released("night", tasks, "a.sql", "one\n")
	for content, want := range map[string]string{
		"\xff\xfet\x00w\x00o\x00\n\x00": "+two",
		"\xff\xfeo\x00n\x00e\x00\n\x00": "only its encoding differs",
		"two -- \x00\n":                 "+two",
	} {
		d.holds(d.text(release.DiffFiles(d.ctx, d.bob, d.load("night", tasks, "a.sql", content), 0)), want)
	}
}
