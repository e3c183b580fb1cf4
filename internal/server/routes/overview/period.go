package overview

import (
	"net/http"
	"strings"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/access"
	"github.com/tieout/tieout/internal/books/period"
	"github.com/tieout/tieout/internal/server/api"
)

// Period says what to close.
type Period struct {
	Through   string `json:"through" query:"through" doc:"The last date to close, or a month such as 2026-11"`
	Plan      string `json:"plan,omitempty" query:"plan" doc:"Only this plan"`
	Partition string `json:"partition,omitempty" query:"partition" doc:"Only this partition"`
}

// CloseInput has a Period as its body.
type CloseInput struct{ Body Period }

// Close is tieout close.
var Close = api.Define(api.Route{
	ID: "close-period", Method: http.MethodPost, Path: "/closings", Area: api.Plans, Needs: api.Approver, Summary: "Lock the books through a date, for good",
	About: "After that, a corrected file for a closed date enters the open period as an adjustment. Open breaks stay open.",
}, func(c *api.Call, in *CloseInput) (*period.Closing, error) { return in.Body.close(c, false) })

// PreviewClose is tieout close --dry-run.
var PreviewClose = api.Define(api.Route{
	ID: "preview-closing", Path: "/closings/preview", Area: api.Plans, Needs: api.Viewer, Summary: "Show what a close would do, and its warnings",
}, func(c *api.Call, in *Period) (*period.Closing, error) { return in.close(c, true) })

func (p *Period) close(c *api.Call, dryRun bool) (*period.Closing, error) {
	closing, err := period.Close(c, c.Session, period.Options{
		Through: strings.TrimSpace(p.Through), Plan: p.Plan, Partition: p.Partition, DryRun: dryRun, Board: c.Board,
	})
	if err != nil {
		return nil, err
	}
	return closing, c.Session.Read(c, "close", func(tx *books.Tx) error { return closing.Cover(access.NewVeils(tx)) })
}
