// Package outside has the tasks that reach other systems: notify, http and command.
package outside

import "github.com/tieout/tieout/internal/flow/task"

// Kinds are those of this package.
var Kinds []task.Kind
