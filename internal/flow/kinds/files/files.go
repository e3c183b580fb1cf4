// Package files has the tasks that wait for files, keep copies of them and check them: arrive, backup and validate.
package files

import "github.com/tieout/tieout/internal/flow/task"

// Kinds are those of this package.
var Kinds []task.Kind
