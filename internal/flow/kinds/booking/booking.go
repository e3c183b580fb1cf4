// Package booking has the tasks that work in the books: reconcile and settle.
package booking

import "github.com/tieout/tieout/internal/flow/task"

// Kinds are those of this package.
var Kinds []task.Kind
