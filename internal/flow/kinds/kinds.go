// Package kinds lists the kinds of task.
package kinds

import (
	"slices"

	"github.com/tieout/tieout/internal/flow/kinds/booking"
	"github.com/tieout/tieout/internal/flow/kinds/files"
	"github.com/tieout/tieout/internal/flow/kinds/outside"
	"github.com/tieout/tieout/internal/flow/kinds/quality"
	"github.com/tieout/tieout/internal/flow/kinds/query"
	"github.com/tieout/tieout/internal/flow/kinds/transfer"
)

// All has every kind.
var All = slices.Concat(files.Kinds, transfer.Kinds, query.Kinds, quality.Kinds, booking.Kinds, outside.Kinds)
