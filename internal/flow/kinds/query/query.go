// Package query has the task that builds a table with SQL.
package query

import "github.com/tieout/tieout/internal/flow/task"

// Kinds are those of this package.
var Kinds []task.Kind
