//go:build integration

package serving

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// judgement holds an answer to the truth. With large, the books may or may not have the large run.
type judgement func(a *answer, large bool) error

// question is a list that people ask for.
type question struct {
	kind, path string
	judge      judgement
}

func (q question) isPage() bool { return strings.HasPrefix(q.path, "/w/") }

func says(texts ...string) judgement {
	return func(a *answer, _ bool) error { return a.is(http.StatusOK, texts...) }
}

// holds judges an answer in JSON.
func holds[T any](what string, is func(got T, large bool) bool) judgement {
	return func(a *answer, large bool) error {
		var got T
		if err := a.into(&got); err != nil || is(got, large) {
			return err
		}
		return a.wrong(what)
	}
}

func countOpen(rows []row, picks func(*row) bool) (n int) {
	for i := range rows {
		if rows[i].state == "open" && picks(&rows[i]) {
			n++
		}
	}
	return n
}

func (y *year) open() int { return countOpen(y.rows[:y.settled], func(*row) bool { return true }) }

func withCommas(n int) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%s,%03d", withCommas(n/1000), n%1000)
}

// overviews are the page Today and its parts.
func (y *year) overviews() []question {
	open, openLater := y.open(), countOpen(y.rows, func(*row) bool { return true })
	isOpen := func(n int, large bool) bool { return n == open || large && n == openLater }
	today := func(a *answer, large bool) error {
		if large && a.has(withCommas(openLater)) {
			return a.ok()
		}
		return a.is(http.StatusOK, withCommas(open), "refunds")
	}
	byDate := map[[2]string]int{}
	for _, r := range y.rows {
		if r.state == "open" {
			byDate[[2]string{r.plan, dateAt(r.age)}]++
		}
	}
	type cell struct {
		Date string
		Open int
	}
	type grid struct {
		Rows []struct {
			Plan, Partition string
			IsPartition     bool `json:"is_partition"`
			Cells           []cell
		}
	}
	calendar := holds("each date's open breaks", func(got grid, _ bool) bool {
		for _, r := range got.Rows {
			if len(r.Cells) == 0 || !r.IsPartition && slices.ContainsFunc(r.Cells, func(c cell) bool { return c.Open != byDate[[2]string{r.Plan, c.Date}] }) {
				return false
			}
		}
		return len(got.Rows) > len(dailyPlans)
	})
	trends := holds("the open breaks on the last date", func(got struct{ Points []cell }, large bool) bool {
		return len(got.Points) > 0 && isOpen(got.Points[len(got.Points)-1].Open, large)
	})
	return []question{
		{"today", "/status/day", holds(fmt.Sprint(open, " open"), func(got cell, large bool) bool { return isOpen(got.Open, large) })},
		{"today", "/w/default/today", today},
		{"calendar", "/status/calendar", calendar},
		{"calendar", "/status/calendar?days=366", calendar},
		{"calendar", "/status/calendar?expand=cards&through=" + dateAt(y.days/2), calendar},
		{"calendar", "/w/default/today?expand=cards&through=" + dateAt(y.days/2), says("region-9")},
		{"trends", "/status/trends", trends},
		{"trends", "/status/trends?days=366", trends},
		{"trends", "/w/default/today?days=365", today},
	}
}

// lists are all the others.
func (y *year) lists() []question {
	type entry struct{ Plan, Date, Action, Actor string }
	type list struct{ Runs, Entries, Items, Requests []entry }
	// has wants so many entries, or a full page, all of which fit.
	has := func(n int, fits func(i int, e entry) bool) judgement {
		return holds(fmt.Sprint(min(n, pageSize), " entries that fit"), func(got list, _ bool) bool {
			entries := slices.Concat(got.Runs, got.Entries, got.Items, got.Requests)
			for i, e := range entries {
				if fits != nil && !fits(i, e) {
					return false
				}
			}
			return len(entries) == min(n, pageSize)
		})
	}
	refunds := has(y.days, func(i int, e entry) bool { return e.Plan == "refunds" && e.Date == dateAt(i) })
	const page, audit = "/w/default", "/audit/entries?order=newest"
	result := "?plan=cards&partition=region-3&date=" + lastDate
	return []question{
		{"approvals", "/approvals", has(y.requests, nil)},
		{"approvals", "/break-requests", has(y.requests, nil)},
		{"approvals", page + "/approvals", says("not worth chasing")},
		{"plans", "/plans", says(dailyPlans...)},
		{"plans", page + "/reconciliations", says(dailyPlans...)},
		{"runs", "/runs?state=done", has(len(dailyPlans)*y.days+partitions*bulkDates, nil)},
		{"runs", "/runs?plan=refunds", refunds},
		{"runs", "/runs?state=failed", has(0, nil)},
		{"runs", "/recorded-runs?plan=refunds", refunds},
		{"runs", page + "/runs", says("/runs/")},
		{"runs", page + "/runs?tab=books&plan=refunds", says(dateAt(0), dateAt(9))},
		{"a run", "/result" + result, says("region-3")},
		{"a run", "/result/breaks" + result, says("REF")},
		{"a run", page + "/run" + result, says("region-3")},
		{"flow runs", "/flow-runs?environment=production", has(y.days, func(i int, e entry) bool { return e.Date == dateAt(i) })},
		{"flow runs", "/flow-runs?state=failed", has(0, nil)},
		{"flow runs", "/flow-runs/grid?through=" + lastDate, says("night", "succeeded")},
		{"flow runs", page + "/flow-runs", says("night")},
		{"audit log", audit, has(pageSize, nil)},
		{"audit log", audit + "&by=operator", has(pageSize, func(_ int, e entry) bool { return e.Actor == "operator" })},
		{"audit log", audit + "&by=viewer", has(0, nil)},
		{"audit log", audit + "&mentions=nowhere", has(0, nil)},
		{"audit log", page + "/audit?by=operator", says("/audit/")},
		{"audit log", page + "/audit?mentions=refunds", says("refunds")},
		{"files", "/files?path=reconciliations/refunds", says("bank-main-" + dateAt(y.days-1))},
		{"files", page + "/files?path=reconciliations/refunds", says("bank-main-" + dateAt(y.days-1))},
	}
}

// byKind groups questions, keeping the order in which kinds first come.
func byKind(questions []question) (kinds [][]question) {
	for _, q := range questions {
		i := slices.IndexFunc(kinds, func(k []question) bool { return k[0].kind == q.kind })
		if i < 0 {
			i, kinds = len(kinds), append(kinds, nil)
		}
		kinds[i] = append(kinds[i], q)
	}
	return kinds
}

func (o *office) ask(who string, q question, large bool) (*answer, error) {
	a := o.send(who, "GET "+q.path, nil)
	if err := cmp.Or(a.err, q.judge(a, large)); err != nil {
		return a, fmt.Errorf("%s: %w", q.path, err)
	}
	return a, nil
}
