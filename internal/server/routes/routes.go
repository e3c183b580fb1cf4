// Package routes lists the operations of the API. Each package below it defines those of one subject, and holds no logic of the books.
package routes

import (
	"slices"

	"github.com/tieout/tieout/internal/server/api"
	"github.com/tieout/tieout/internal/server/routes/account"
	"github.com/tieout/tieout/internal/server/routes/admin"
	"github.com/tieout/tieout/internal/server/routes/auditlog"
	"github.com/tieout/tieout/internal/server/routes/files"
	"github.com/tieout/tieout/internal/server/routes/flowruns"
	"github.com/tieout/tieout/internal/server/routes/flows"
	"github.com/tieout/tieout/internal/server/routes/health"
	"github.com/tieout/tieout/internal/server/routes/live"
	"github.com/tieout/tieout/internal/server/routes/overview"
	"github.com/tieout/tieout/internal/server/routes/plans"
	"github.com/tieout/tieout/internal/server/routes/runs"
	"github.com/tieout/tieout/internal/server/routes/settlements"
	"github.com/tieout/tieout/internal/server/routes/tables"
	"github.com/tieout/tieout/internal/server/routes/workbench"
)

// All returns every endpoint.
func All() []api.Endpoint {
	return slices.Concat(account.All, overview.All, plans.All, runs.All, workbench.All, settlements.All,
		flows.All, flowruns.All, tables.All, live.All, files.All, auditlog.All, admin.All, health.All)
}
