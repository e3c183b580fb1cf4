// Package quality checks a table against rules, as a task of its own or before another publishes it.
package quality

import "github.com/tieout/tieout/internal/flow/task"

// Kinds are those of this package.
var Kinds []task.Kind
