package gate

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/books/upkeep"
	"github.com/tieout/tieout/internal/stream/state"
	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/record"
	rt "github.com/tieout/tieout/internal/watch/record/recordtest"
)

var at, must = rt.At, rt.Must

func spelled(seconds int64) string { return spell(record.TimeOf(at(seconds))) }

// expect looks once. Want is the verdict and then the causes.
func expect(t *testing.T, b *board.Board, seconds int64, want string) *Answer {
	t.Helper()
	a, err := Ask(t.Context(), b, spelled(seconds), 0)
	must(t, err)
	if got := summary(a); got != want {
		t.Fatalf("through second %d the answer is %q, want %q: %+v", seconds, got, want, a)
	}
	return a
}

func summary(a *Answer) string {
	words := []string{string(a.Verdict)}
	for _, r := range a.Reasons {
		words = append(words, string(r.Cause))
	}
	return strings.Join(words, " ")
}

func TestOnlyWhatIsCheckedAndResolvedIsClean(t *testing.T) {
	t.Parallel()
	r := rt.New(t, "")
	expect(t, r.Board, 5, "unknown not_running")
	r.Start(r.Board)
	late, violation := rt.Break("late", at(6)), job.Finding{Kind: job.Violation, Subject: "pool", Key: "gold", Time: at(8)}
	r.Record(at(0))
	r.Record(at(10), late, violation)
	expect(t, r.Board, -1, "unknown unseen")
	expect(t, r.Board, 5, "clean")
	expect(t, r.Board, 6, "broken")
	a := expect(t, r.Board, 11, "broken backlog")
	if a.Breaks != 1 || a.Violations != 1 || a.Findings[0].ID != late.ID("draw") || a.Findings[1].Subject != "pool" {
		t.Errorf("the findings are %+v", a.Standing)
	}
	r.Record(at(11), rt.Ended(late, at(11)))
	expect(t, r.Board, 7, "clean")
	r.WriteOff(violation.ID("draw"))
	expect(t, r.Board, 11, "clean")
	violation.Evidence = []byte(`{"paid":"more"}`)
	r.Record(at(12), violation)
	expect(t, r.Board, 11, "broken")
	r.Record(at(13), rt.Ended(violation, at(13)), rt.Unreadable("q", at(12)))
	expect(t, r.Board, 11, "clean")
	expect(t, r.Board, 12, "unknown quarantine")
	r.Record(at(14), rt.Unreadable("timeless", 0))
	expect(t, r.Board, 1, "unknown quarantine")
}

func TestItWaitsAndDoesNotAnswerBrokenEarly(t *testing.T) {
	t.Parallel()
	r := rt.New(t, "")
	r.Start(r.Board)
	r.Record(at(1), rt.Break("a", at(1)))
	answers := make(chan *Answer)
	go func() {
		a, _ := Ask(t.Context(), r.Board, spelled(9), time.Hour)
		answers <- a
	}()
	r.Record(at(8))
	r.Record(at(9), rt.Ended(rt.Break("a", 0), at(9)))
	if a := <-answers; a.Verdict != Clean {
		t.Errorf("the answer is %+v", a)
	}
}

func TestItSaysWhatHoldsIt(t *testing.T) {
	t.Parallel()
	r := rt.New(t, "invariants: {pool: {check: a < 1}}")
	stop := r.Start(r.Board)
	r.Record(at(0))
	r.Progress.Through, r.Progress.Why = at(20), "the window is open"
	r.Progress.Tables = map[string]state.Point{"orders": {Safe: at(20), HeldBy: "db2", Why: "it is down"}, "cards": {Safe: at(40)}}
	r.Record(at(10))
	expect(t, r.Board, 15, "unknown window")
	if a := expect(t, r.Board, 30, "unknown table window"); !strings.Contains(a.Reasons[0].Detail, "held by source db2: it is down") {
		t.Errorf("the reason is %+v", a.Reasons[0])
	}
	r.NoteTrouble(t.Context(), "warehouse/dw", errors.New("down"))
	expect(t, r.Board, 10, "clean")
	r.NoteTrouble(t.Context(), record.Name, errors.New("full"))
	expect(t, r.Board, 10, "unknown trouble")
	r.NoteTrouble(t.Context(), record.Name, nil)

	expect(t, r.Process(r.Watch.Books, "# reworded only\ninvariants:\n  pool:\n    check: a < 1"), 10, "clean")
	expect(t, r.Process(r.Watch.Books, ""), 10, "unknown other_jobs")
	expect(t, r.Process(filepath.Join(t.TempDir(), "none"), "invariants: {pool: {check: a < 1}}"), 10, "unknown books")
	elsewhere := r.Process(r.Watch.Books, "invariants: {pool: {check: a < 1}}")
	elsewhere.Watch.Workspace = "other"
	expect(t, elsewhere, 10, "unknown books")

	must(t, stop())
	r.Publish(at(11), rt.Break("late", at(9)))
	expect(t, r.Board, 8, "clean")
	expect(t, r.Board, 10, "unknown recording")

	stricter := r.Process(r.Watch.Books, "invariants: {pool: {check: a < 0}}")
	expect(t, stricter, 8, "unknown other_jobs")
	r.Start(stricter)
	r.Record(at(12))
	expect(t, stricter, 8, "unknown backlog")
	r.Record(at(50), rt.Ended(rt.Break("late", 0), at(50)))
	expect(t, stricter, 8, "unknown unseen")
	expect(t, stricter, 50, "clean")
}

func TestItNamesASilentSourceWhenNoMarkerComesBack(t *testing.T) {
	t.Parallel()
	r := rt.New(t, "")
	r.Start(r.Board)
	r.Progress.Tables = map[string]state.Point{
		"orders": {Safe: time.Now().Add(-time.Hour).UnixMicro(), HeldBy: "db2"}, "cards": {Safe: time.Now().Add(time.Hour).UnixMicro(), HeldBy: "db1"},
	}
	r.Record(at(10))
	g := New(r.Board)
	defer g.Close()
	a := g.unmarked(t.Context(), context.DeadlineExceeded)
	if summary(a) != "unknown marker table" || !strings.Contains(a.Reasons[1].Detail, "held by source db2") {
		t.Errorf("the reasons are %+v", a.Reasons)
	}
}

func TestRestoredBooksAreNotClean(t *testing.T) {
	t.Parallel()
	r, backup := rt.New(t, ""), filepath.Join(t.TempDir(), "backup")
	stop := r.Start(r.Board)
	r.Record(at(1), rt.Break("a", at(1)), rt.Unreadable("q", at(9)))
	r.WriteOff(new(rt.Break("a", 0)).ID("draw"))
	_, err := upkeep.Backup(t.Context(), r.Books(), backup)
	must(t, err)
	r.Record(at(2), rt.Break("b", at(2)))
	must(t, stop())
	archive, err := upkeep.OpenArchive(t.Context(), backup)
	must(t, err)
	defer archive.Close()
	_, err = upkeep.Restore(t.Context(), r.Books(), archive, true)
	must(t, err)
	expect(t, r.Board, 2, "unknown books")
	r.Start(r.Board)
	r.Record(at(3))
	if a := expect(t, r.Board, 2, "broken"); a.Breaks != 1 || r.States(r.Board)["q"] != record.Held {
		t.Errorf("the answer is %+v", a)
	}
	r.Audit()
}

func TestMomentsAsUsersTypeThem(t *testing.T) {
	t.Parallel()
	r := rt.New(t, "")
	for _, c := range [][3]string{
		{"", "2026-11-30", "2026-11-30T23:59:59.999999Z"},
		{"timezone: Asia/Shanghai", " 2026-11-30 ", "2026-11-30T15:59:59.999999Z"},
		{"timezone: Asia/Shanghai\ncutoff: '23:00'", "2026-11-30", "2026-11-30T14:59:59.999999Z"},
		{"timezone: America/New_York\ncutoff: '04:00'", "2026-10-31", "2026-11-01T08:59:59.999999Z"},
		{"", "2026-11-30T18:00:00 08:00", "2026-11-30T10:00:00Z"},
		{"", "2026-11-30 18:00:00.5+08", "2026-11-30T10:00:00.5Z"},
		{"", "2026-11-30t10:00z", "2026-11-30T10:00:00Z"},
		{"", "NOW", "0001-01-01T00:00:00Z"},
		{"", "2026-11-30 10:00", "refused"},
		{"", "2026-11-31", "refused"},
		{"", "1970-01-01", "refused"},
		{"", "", "refused"},
	} {
		moment, err := New(r.Process(r.Watch.Books, c[0])).parse(c[1])
		got := spell(record.TimeOf(moment))
		if err != nil {
			got = "refused"
		}
		if got != c[2] {
			t.Errorf("%q with %q is %s, want %s", c[1], c[0], got, c[2])
		}
	}
}

func TestOverHTTP(t *testing.T) {
	t.Parallel()
	r := rt.New(t, "")
	r.Start(r.Board)
	r.Record(at(0))
	r.Record(at(10), rt.Break("a", at(9)), rt.Unreadable("q", at(7)))
	mux := http.NewServeMux()
	stop, err := Read(r.Watch).Serve(t.Context(), r.Board, mux)
	must(t, err)
	defer stop()
	for query, want := range map[string]int{
		"through=" + spelled(5): 200, "through=" + spelled(9): 409, "through=" + spelled(8): 503, "through=now&wait=0.05": 503,
		"": 400, "through=soon": 400, "through=now&wait=-1s": 400, "through=now&through=2026-11-30": 400, "through=now&wiat=1s": 400,
	} {
		w := httptest.NewRecorder()
		if mux.ServeHTTP(w, httptest.NewRequest("GET", "/gate?"+query, nil)); w.Code != want || w.Header().Get("Cache-Control") != "no-store" {
			t.Errorf("%q gives %d, want %d: %s", query, w.Code, want, w.Body)
		}
	}

	mux.HandleFunc("/proxy/gate", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("{}")) })
	server := httptest.NewServer(mux)
	defer server.Close()
	remote := Remote{URL: server.URL + "/", Resolver: r.Resolver, File: r.Watch}
	ask := func(through string) string {
		a, err := remote.Ask(t.Context(), through, 0)
		if err != nil {
			return "failure"
		}
		return summary(a)
	}
	got := []string{ask(spelled(5)), ask(spelled(9)), ask("soon")}
	remote.File = r.Process(r.Watch.Books, "name: another").Watch
	got = append(got, ask(spelled(5)))
	remote.URL += "proxy"
	if got, want := append(got, ask(spelled(5))), []string{"clean", "broken quarantine", "failure", "unknown other_jobs", "failure"}; !slices.Equal(got, want) {
		t.Errorf("the answers are %q, want %q", got, want)
	}
}

func TestCallersShareWorkThatBeganAfterTheirCall(t *testing.T) {
	t.Parallel()
	const callers = 1000
	var begun atomic.Int64
	first, release := make(chan struct{}), make(chan struct{})
	s := shared[struct{}, int64]{work: func(context.Context, struct{}) (int64, error) {
		n := begun.Add(1)
		if n == 1 {
			close(first)
			<-release
		}
		return n, nil
	}}
	defer s.close()
	var asking sync.WaitGroup
	asking.Go(func() { _, _ = s.do(t.Context(), struct{}{}) })
	<-first
	flights := make([]*flight[int64], callers)
	for i := range flights {
		flights[i] = s.join(struct{}{})
	}
	close(release)
	for _, f := range flights {
		if <-f.done; f.value != 2 {
			t.Fatalf("a caller has the result of flight %d", f.value)
		}
	}
	asking.Wait()
}

func TestAMomentThatIsTakenUpAgainIsNotClean(t *testing.T) {
	t.Parallel()
	r := rt.New(t, "")
	r.Start(r.Board)
	r.Record(at(0))
	r.Progress.Undecided = at(5)
	r.Record(at(10))
	expect(t, r.Board, 4, "clean")
	expect(t, r.Board, 5, "unknown window")
	r.Progress.Undecided = 0
	r.Record(at(11))
	expect(t, r.Board, 5, "clean")
}

func TestAnOpenFindingKeepsTheEarliestMomentThatItSpoiled(t *testing.T) {
	t.Parallel()
	r := rt.New(t, "")
	stop := r.Start(r.Board)
	r.Record(at(0))
	for i, f := range []job.Finding{rt.Unreadable("q", 0), rt.Break("b", 0)} {
		from, want := int64(i*10), []string{"unknown quarantine", "broken"}[i]
		f.Time, f.Lead = at(from+5), 2_000_000
		r.Record(at(from+5), f)
		expect(t, r.Board, from+2, "clean")
		expect(t, r.Board, from+3, want)
		f.Time, f.Lead = at(from+7), 0
		r.Record(at(from+7), f)
		expect(t, r.Board, from+3, want)
		r.Record(at(from+8), rt.Ended(f, at(from+8)))
	}
	must(t, stop())
	late := rt.Break("late", at(19))
	late.Lead = 2_000_000
	r.Publish(at(20), late)
	expect(t, r.Board, 17, "unknown recording")
}

func TestAChannelInTroubleIsNoReason(t *testing.T) {
	t.Parallel()
	r := rt.New(t, "")
	r.Start(r.Board)
	r.Record(at(0))
	r.NoteTrouble(t.Context(), "alerts/ops", errors.New("down"))
	expect(t, r.Board, 5, "unknown backlog")
}

func TestWhatAJobRestsOnIsPartOfItsWording(t *testing.T) {
	t.Parallel()
	const jobs = "invariants: {pool: {check: rates(a) < 1}}\nlookups: {rates: {from: a.csv}, other: {from: b.csv}}\n"
	r := rt.New(t, jobs)
	r.Start(r.Board)
	r.Record(at(0))
	for text, want := range map[string]string{
		strings.Replace(jobs, "b.csv", "c.csv", 1): "clean", strings.Replace(jobs, "a.csv", "c.csv", 1): "unknown other_jobs",
		jobs + "timezone: Asia/Shanghai": "unknown other_jobs", jobs + "cutoff: '04:00'": "unknown other_jobs",
	} {
		expect(t, r.Process(r.Watch.Books, text), 0, want)
	}
}

func TestALateFindingCountsWhileCheckedStandsStill(t *testing.T) {
	t.Parallel()
	r := rt.New(t, "")
	stop := r.Start(r.Board)
	r.Record(at(0))
	r.Record(at(10))
	must(t, stop())
	r.Publish(at(10), job.Finding{Kind: job.Break, Subject: "shop", Key: "id=1", Time: at(5)})
	expect(t, r.Board, 4, "clean")
	expect(t, r.Board, 5, "unknown recording")
}
