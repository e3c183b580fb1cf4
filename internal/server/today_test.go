package server_test

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/access"
	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/books/bookstest/shop"
	"github.com/tieout/tieout/internal/books/breaks"
	"github.com/tieout/tieout/internal/books/status"
	"github.com/tieout/tieout/internal/flow/notice"
	"github.com/tieout/tieout/internal/flow/workspace"
	"github.com/tieout/tieout/internal/server"
	"github.com/tieout/tieout/internal/server/api"
	"github.com/tieout/tieout/internal/server/inbox"
	"github.com/tieout/tieout/internal/server/routes/auditlog"
	"github.com/tieout/tieout/internal/server/routes/overview"
	"github.com/tieout/tieout/internal/server/servertest"
)

const todayAPI = "/api/v1/workspaces/default"

// todayShop has three days, and open breaks of 3.00 for the sales a, b and c.
func todayShop(t *testing.T) *servertest.Server {
	s := servertest.Start(t)
	shop.Run(t, s.Session, 1, "a", "b", "c")
	shop.Run(t, s.Session, 2)
	shop.Run(t, s.Session, 3)
	return s
}

func todayWriteOff(t *testing.T, s *servertest.Server, who, sale string) {
	_, err := breaks.WriteOff(t.Context(), bookstest.As(s.Session, who), breaks.Selection{Filter: breaks.Filter{Fields: map[string]string{"id": sale}}}, "lost")
	bookstest.Must(t, err)
}

func todayWrite(t *testing.T, s *servertest.Server, do func(*books.Tx) error) {
	bookstest.Must(t, s.Session.Write(t.Context(), "test", func(tx *books.Tx) error { tx.Unlogged(); return do(tx) }))
}

func TestTheOverviewFollowsTheBooks(t *testing.T) {
	s := todayShop(t)
	if day := servertest.Call(s, servertest.Viewer, overview.Day, nil, nil); day.Date != shop.Date(3) || day.Open != 5 {
		t.Errorf("the day is %+v", day)
	}
	todayWriteOff(t, s, servertest.Operator, "a")
	_, err := breaks.Approve(t.Context(), s.Session, breaks.Selection{IDs: []string{"1"}}, "")
	bookstest.Must(t, err)
	var history []string
	for _, p := range servertest.Call(s, servertest.Viewer, overview.Trends, nil, nil).Points {
		history = append(history, fmt.Sprint(p.Open, " for ", p.Amounts[""]))
	}
	if want := []string{"5 for 13.00", "5 for 13.00", "4 for 10.00"}; !slices.Equal(history, want) {
		t.Errorf("the trend is %v, not %v", history, want)
	}

	month := overview.Period{Through: shop.Date(2)}
	if c := servertest.Call(s, servertest.Viewer, overview.PreviewClose, &month, nil); !c.DryRun || c.Closed[0].Open != 3 {
		t.Errorf("the preview is %+v", c)
	}
	if c := servertest.Call(s, servertest.Approver, overview.Close, nil, month); len(c.Closed) != 1 {
		t.Errorf("the close is %+v", c)
	}
	var want strings.Builder
	report, err := status.Of(t.Context(), s.Session, status.Options{})
	bookstest.Must(t, err)
	bookstest.Must(t, report.WriteText(&want))
	for path, says := range map[string]string{
		todayAPI + "/status":                         want.String(),
		todayAPI + "/status/calendar?through=Monday": "is not a date",
		todayAPI + "/status/trends?plan=shoop":       "have no plan",
		todayAPI + "/trace?value=late1":              "Complete: every row",
		todayAPI + "/proof":                          "No balances were read by shop",
		"/w/default/today?through=0000-01-01":        "Nothing was run on these dates",
		"/w/default/today?through=9999-12-31":        "Nothing was run on these dates",
		"/w/default/today/close?through=2027-01":     "is after the latest run",
		"/w/default/audit/nine":                      "has no entry",
	} {
		if got := s.Send(servertest.Viewer, "GET", path, nil, "Accept", "text/plain").Text; !strings.Contains(got, says) {
			t.Errorf("%s gives %s", path, got)
		}
	}
	if got := s.Send(servertest.Owner, "GET", "/api/v1/metrics", nil).Text; !strings.Contains(got, `tieout_open_breaks{live="false",plan="shop",workspace="default"} 4`) {
		t.Errorf("the metrics are %s", got)
	}
}

func TestMaskedAmountsStayOutOfTheOverviewAndTheLog(t *testing.T) {
	s := todayShop(t)
	todayWriteOff(t, s, servertest.Operator, "a")
	servertest.Call(s, servertest.Approver, overview.Close, nil, overview.Period{Through: shop.Date(1)})
	todayWrite(t, s, func(tx *books.Tx) error {
		_, err := tx.Log("quarantine.replay", "shop (live)", map[string]string{"with": "a,3.00"})
		return err
	})
	paths := []string{"/status", "/status/day", "/status/trends", "/approvals", "/closings/preview?through=" + shop.Date(2),
		"/audit/entries?action=breaks.write_off", "/audit/entries?action=close", "/audit/entries?action=quarantine.replay", "/audit/export"}
	shows := func(path string) bool {
		return slices.ContainsFunc([]string{"application/json", "text/plain"}, func(form string) bool {
			answer := s.Send(servertest.Viewer, "GET", todayAPI+path, nil, "Accept", form)
			if answer.StatusCode != http.StatusOK {
				t.Fatalf("%s gives %s", path, answer.Text)
			}
			return strings.Contains(answer.Text, "3.00") || strings.Contains(answer.Text, "9.00")
		})
	}
	found := func() int {
		return len(servertest.Call(s, servertest.Viewer, auditlog.List, &auditlog.ListInput{Filter: auditlog.Filter{Mentions: ".00"}}, nil).Entries)
	}
	for _, masked := range []bool{false, true} {
		if masked {
			_, err := workspace.Mark(t.Context(), s.Session, workspace.Marking{Plan: "shop", Columns: []string{"amount"}, As: access.Masked})
			bookstest.Must(t, err)
		}
		for _, path := range paths {
			if shows(path) == masked {
				t.Errorf("%s is wrong when masked is %v", path, masked)
			}
		}
		if n, proof := found(), s.Send(servertest.Viewer, "GET", todayAPI+"/proof", nil); (n == 0) != masked || (proof.StatusCode == http.StatusForbidden) != masked {
			t.Errorf("when masked is %v, a search finds %d and a proof gives %s", masked, n, proof.Status)
		}
	}
}

func TestTheLogIsPagedSearchedAndExported(t *testing.T) {
	s := servertest.Start(t)
	todayWrite(t, s, func(tx *books.Tx) error {
		_, err := tx.Log("workspace.connection.save", "shop", map[string]string{"url": "postgres://inside.example"})
		return err
	})
	for who, sees := range map[string]bool{servertest.Viewer: false, servertest.Operator: true} {
		if got := s.Send(who, "GET", todayAPI+"/audit/entries?mentions=inside", nil).Text; strings.Contains(got, "shop") != sees {
			t.Errorf("%s finds %s", who, got)
		}
	}
	todayWrite(t, s, func(tx *books.Tx) error {
		for i := range 7 {
			_, err := tx.Log("note", fmt.Sprint("=SUM(", i, ")"), nil)
			bookstest.Must(t, err)
		}
		_, err := tx.Log("workspace.set", "production", map[string]string{"home": t.TempDir() + "/night"})
		return err
	})
	for filter, want := range map[auditlog.Filter]string{
		{Action: "note"}:                        "0123456",
		{Mentions: " SUM ", Order: "newest"}:    "6543210",
		{Subject: "(3", From: "2001-01-01"}:     "3",
		{Action: "note", Through: "2001-01-01"}: "",
	} {
		got, in := "", &auditlog.ListInput{Filter: filter, Paging: api.Paging{Limit: 3}}
		for more := true; more; more = in.After != "" {
			page := servertest.Call(s, servertest.Viewer, auditlog.List, in, nil)
			for _, e := range page.Entries {
				got += strings.Trim(e.Subject, "=SUM()")
			}
			in.After = page.Next
		}
		if got != want {
			t.Errorf("%+v gives %s, not %s", filter, got, want)
		}
	}
	rows, err := csv.NewReader(strings.NewReader(s.Send(servertest.Viewer, "GET", todayAPI+"/audit/export?order=newest", nil).Text)).ReadAll()
	bookstest.Must(t, err)
	if rows[1][5] != `{"home":"****/night"}` || rows[2][4] != "'=SUM(6)" {
		t.Errorf("the export is %v", rows)
	}
	if names := servertest.Call(s, servertest.Viewer, auditlog.Names, nil, nil); !slices.Contains(names.Actions, "note") || !slices.Contains(names.Actors, servertest.Administrator) {
		t.Errorf("the names are %+v", names)
	}
	verdict := servertest.Call(s, servertest.Approver, auditlog.Verify, nil, map[string]string{"head": strings.ToUpper(rows[2][6])})
	if !verdict.Verified || fmt.Sprint(verdict.HeadEntry) != rows[2][0] {
		t.Errorf("the verdict is %+v", verdict)
	}
}

func TestTheInboxTellsWhoseEachItemIs(t *testing.T) {
	s := todayShop(t)
	todayWriteOff(t, s, servertest.Operator, "a")
	todayWriteOff(t, s, "Approver", "b")
	todayWriteOff(t, s, servertest.Operator, "c")
	todayWrite(t, s, func(tx *books.Tx) error {
		return tx.Put(`settlements (workspace, id, name, state, through, previous, content, prepared_by, prepared_at)`, "",
			[]any{tx.Workspace, 1, "merchants", "draft", shop.Date(3), 0, "", servertest.Operator, "2001-01-01T00:00:00Z"})
	})
	list := func(who, whose string) (keys []string) {
		in := &overview.ApprovalsInput{Whose: whose, Paging: api.Paging{Limit: 1}}
		for more := true; more; more = in.After != "" {
			page := servertest.Call(s, who, overview.Approvals, in, nil)
			for _, item := range page.Items {
				keys = append(keys, item.Key()+" "+string(item.Whose))
			}
			in.After = page.Next
		}
		return keys
	}
	for _, c := range [][3]string{
		{servertest.Approver, "", "[settlement/1 to_decide request/1 to_decide request/2 own request/3 to_decide]"},
		{servertest.Operator, "others", "[request/2 others]"},
		{servertest.Viewer, "to_decide", "[]"},
	} {
		if got := fmt.Sprint(list(c[0], c[1])); got != c[2] {
			t.Errorf("%s has %s, not %s", c[0], got, c[2])
		}
	}
	_, err := breaks.Reject(t.Context(), s.Session, breaks.Selection{IDs: []string{"3"}}, "look again")
	bookstest.Must(t, err)
	counts := servertest.Call(s, servertest.Approver, overview.Approvals, &overview.ApprovalsInput{CountsOnly: true}, nil).Counts
	if decided := servertest.Call(s, servertest.Viewer, overview.Decisions, nil, nil).Items; counts != (inbox.Counts{ToDecide: 2, Own: 1}) || len(decided) != 1 || decided[0].Answer != "look again" {
		t.Errorf("after a rejection there are %+v and %+v", counts, decided)
	}
}

func TestAFailedRunIsATroubleUntilItsDateRunsAgain(t *testing.T) {
	s := servertest.Start(t, todayWithoutScheduler)
	missed, err := json.Marshal(notice.Message{Event: "deadline_missed"})
	bookstest.Must(t, err)
	todayWrite(t, s, func(tx *books.Tx) error {
		now := tx.Now.UnixMicro()
		for i, run := range [][3]string{
			{"production", "01", "failed"}, {"production", "01", "succeeded"}, {"production", "02", "failed"}, {"development", "03", "failed"}, {"production", "04", "running"},
		} {
			ended := map[bool]int64{true: now}[run[2] != "running"]
			bookstest.Must(t, tx.Put(`flow_runs (workspace, run, environment, flow, date, cause, actor, once, params, slot, made, at_once, alone, version, principal,
				state, paused, aside, why, attendant, deadline, began, ended)`, "",
				[]any{tx.Workspace, i + 1, run[0], "night", "2026-11-" + run[1], "call", "", "", "{}", 0, now, 1, 0, 1, "", run[2], 0, 0, "", "", 0, now, ended}))
			bookstest.Must(t, tx.Put(`flow_alerts (workspace, run, id, channel, version, message, raised, due)`, "", []any{tx.Workspace, i + 1, "a", "", 1, string(missed), now, 0}))
		}
		return nil
	})
	if got := servertest.Call(s, servertest.Viewer, overview.Troubles, nil, nil); len(got.Failed) != 1 || got.Failed[0].ID != 3 || len(got.Overdue) != 1 || got.Overdue[0].ID != 5 {
		t.Errorf("the troubles are %+v", got)
	}
	for who, needed := range map[string]bool{servertest.Operator: true, servertest.Viewer: false} {
		if page := s.Send(who, "GET", "/w/default/today", nil).Text; strings.Contains(page, "night failed") != needed || !strings.Contains(page, "night is past its deadline") {
			t.Errorf("%s sees %s", who, page)
		}
	}
}

func todayWithoutScheduler(o *server.Options) { o.NoScheduler = true }

func TestASubmittedFlowWaitsInTheInboxWithItsEvidence(t *testing.T) {
	s := servertest.Start(t)
	flowsAsk(t, s, servertest.Developer, "PUT /working-copy", flowsFiles("night.yaml", flowsText("nightly")), http.StatusOK, "")
	flowsSubmit(t, s)
	for who, want := range map[string]inbox.Counts{servertest.Approver: {ToDecide: 1}, servertest.Developer: {Own: 1}, servertest.Viewer: {Others: 1}} {
		page := s.Send(who, "GET", "/w/default/approvals", nil).Text
		if got := servertest.Call(s, who, overview.Approvals, nil, nil).Counts; got != want || !strings.Contains(page, "&lt;b&gt;why") {
			t.Errorf("%s has %+v, and sees %s", who, got, page)
		}
	}
}
