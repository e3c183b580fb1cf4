//go:build integration

package console_test

import (
	"testing"

	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/books/bookstest/shop"
	"github.com/tieout/tieout/internal/books/breaks"
	"github.com/tieout/tieout/internal/server/servertest"
)

func TestAPeriodIsClosedAndTheLogShowsIt(t *testing.T) {
	s := servertest.Start(t)
	b := signedIn(t, s, servertest.Approver)
	b.Go("/w/default/today")
	b.Sees("Welcome to Tieout")
	for day := range 3 {
		shop.Run(t, s.Session, day)
	}
	b.Go("/w/default/today")
	b.Sees("2 overdue breaks")
	b.Press("Close a period")
	b.Press("Preview")
	b.Sees("Nothing has been changed yet.")
	b.Press("Close through 2026-10-31")
	b.Press("Close for good")
	b.Until(`document.querySelectorAll(".calendar a.day.closed").length === 1`)

	b.Type("input[type=search]", "late1\r")
	b.Sees("Every row that was followed is matched.")

	b.Press("Audit log")
	b.Press("Verify")
	b.Press("Verify")
	b.Sees("Verified. The log is whole")
	b.Press("Close")
	b.Press("Closed a period")
	b.Sees("The detail as it is stored")
}

func TestAWriteOffIsApprovedInTheInbox(t *testing.T) {
	s := servertest.Start(t)
	shop.Run(t, s.Session, 1, "stray", "other")
	for _, ask := range [][2]string{{servertest.Operator, "stray"}, {servertest.Approver, "other"}} {
		sale := breaks.Selection{Filter: breaks.Filter{Fields: map[string]string{"id": ask[1]}}}
		_, err := breaks.WriteOff(t.Context(), bookstest.As(s.Session, ask[0]), sale, "Never paid: "+ask[1])
		bookstest.Must(t, err)
	}
	b := signedIn(t, s, servertest.Approver)
	b.Go("/w/default/approvals")
	b.Sees("Never paid: stray")
	b.Until(`document.getElementById("to-decide").innerText === "1"`)
	b.Type("textarea[name=note]", "Agreed with treasury")
	b.Press("Approve")
	b.Sees("Recent decisions")
	b.Sees("Agreed with treasury")
	b.Until(`document.getElementById("to-decide").innerText === ""`)
	b.Press("Next in the inbox")
	b.Sees("Never paid: other")
	b.Go("/w/default/today")
	b.Sees("3 overdue breaks")
	b.Sees("1 request of yours is waiting")
}
