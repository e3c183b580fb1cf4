// Package transfer has the tasks that move rows: load, sync and export.
package transfer

import "github.com/tieout/tieout/internal/flow/task"

// Kinds are those of this package.
var Kinds []task.Kind
