// Package outside has the tasks that reach other systems: notify, http and command.
//
// Nothing here can undo what another system has done, so each gives it a token that is the same for every attempt.
package outside

import (
	"maps"

	"github.com/tieout/tieout/internal/flow/task"
)

// Kinds are those of this package.
var Kinds = []task.Kind{{Name: "notify", Read: readNotify}, {Name: "http", Read: readHTTP}, {Name: "command", Read: readCommand}}

// knowing returns a source whose texts may use some more values. They hide parameters of the same names.
func knowing(s *task.Source, names ...string) *task.Source {
	wider := *s
	wider.Params = maps.Collect(maps.All(s.Params))
	for _, name := range names {
		wider.Params[name] = ""
	}
	return &wider
}
