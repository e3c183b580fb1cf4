package audit

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/settle/ledger"
)

// approval is what may never change about an approved request, or with the rest about a settlement.
type approval struct {
	By      string `json:"approver"`
	At      string `json:"approved_at"`
	Name    string `json:"name"`
	Through string `json:"through"`
	Digest  string `json:"digest"`
	PayOn   string `json:"pay_on"`
}

// readApproval notes what an entry approves. One that cannot be read approves nothing.
func (c *check) readApproval(e *books.Entry) error {
	a := approval{By: e.Actor, At: e.At}
	switch e.Action {
	case "breaks.approve":
		var detail struct{ Requests []int64 }
		_ = json.Unmarshal(e.Detail, &detail)
		for _, id := range detail.Requests {
			c.tally.log(e.Seq, kindRequest, strconv.FormatInt(id, 10), fields(a))
		}
	case "settle.approve":
		_ = json.Unmarshal(e.Detail, &a)
		c.tally.log(e.Seq, kindSettlement, strings.TrimPrefix(e.Subject, "settlement "), fields(a))
		return c.readSettlement(e.Seq, &a)
	}
	return nil
}

// readSettlement notes what a settlement paid for each date, by which the next avoids paying it again.
func (c *check) readSettlement(entry int64, a *approval) error {
	content, err := ledger.Get(c.tx.Ctx, c.tx.Files(), a.Digest)
	if isLost(err) {
		c.find(entry, "the file of its settlement, %s, is missing or damaged", a.Digest)
		return nil
	} else if err != nil {
		return err
	}
	needed := []string{a.Digest, content.Terms}
	for _, step := range content.Steps {
		c.tally.log(entry, kindPaid, portionKey(a.Name, &step.Portion), fields(step.Portion))
		if step.File != "" {
			needed = append(needed, step.File)
		}
	}
	return c.requireKept(func() string { return fmt.Sprint("the settlement of entry ", entry) }, needed...)
}

func portionKey(name string, p *ledger.Portion) string {
	return fmt.Sprint(p.Series, " ", p.Date, " ", name)
}

// portionName is for a person.
func (c *check) portionName(key string) string {
	number, rest, _ := strings.Cut(key, " ")
	date, name, _ := strings.Cut(rest, " ")
	series, _ := strconv.ParseInt(number, 10, 64) // portionKey wrote it
	return fmt.Sprintf("the record of what %s has settled for %s%s", name, date, c.inSeries(series))
}

func (c *check) readApprovals() (err error) {
	each := func(query string, visit func(books.Scan) error) {
		if err == nil {
			err = c.tx.Each(query, []any{c.Workspace}, visit)
		}
	}
	// A request that was undone or voided later keeps its approval. One voided while it was pending has none.
	each(`SELECT id, decided_by, decided_at FROM decisions
		WHERE workspace = $1 AND (state IN ('approved', 'undone') OR state = 'void' AND decided_by <> '')`, func(scan books.Scan) error {
		var id string
		var a approval
		err := scan(&id, &a.By, &a.At)
		c.Requests++
		c.tally.hold(kindRequest, id, fields(a))
		return err
	})
	each(`SELECT id, decided_by, decided_at, name, through, content, pay_on FROM settlements WHERE workspace = $1 AND state = 'approved'`, func(scan books.Scan) error {
		var id string
		var a approval
		err := scan(&id, &a.By, &a.At, &a.Name, &a.Through, &a.Digest, &a.PayOn)
		c.Settlements++
		c.tally.hold(kindSettlement, id, fields(a))
		return err
	})
	each(`SELECT name, series, date, file, sides, fingerprint, inputs, pricing, waiting, due FROM settled WHERE workspace = $1`, func(scan books.Scan) error {
		var name string
		var p ledger.Portion
		err := scan(&name, &p.Series, &p.Date, &p.File, &p.Sides, &p.Fingerprint, &p.Inputs, &p.Pricing, &p.Waiting, &p.Due)
		c.tally.hold(kindPaid, portionKey(name, &p), fields(p))
		return err
	})
	return err
}
