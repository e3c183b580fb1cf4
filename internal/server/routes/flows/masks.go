package flows

import (
	"errors"
	"slices"

	"github.com/tieout/tieout/internal/flow/release"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/workspace"
	"github.com/tieout/tieout/internal/server/api"
	"github.com/tieout/tieout/internal/server/homes"
)

// mayRead holds a flow's files to the rule for all files: any but YAML and SQL may have rows, and is kept from someone with a mask.
func mayRead(c *api.Call, names ...string) error {
	if !slices.ContainsFunc(names, func(name string) bool { return !homes.IsDefinition(name) }) {
		return nil
	}
	home, err := homes.Of(c, c.Session, task.Development)
	if err != nil {
		return err
	}
	return home.MayRead(c)
}

// screen takes from a comparison the lines that the caller may not read.
func screen(c *api.Call, comparison *release.Comparison, err error) (*release.Comparison, error) {
	if err != nil {
		return nil, err
	}
	var names []string
	for _, f := range comparison.Files {
		names = append(names, f.Name)
	}
	if err := mayRead(c, names...); !errors.Is(err, workspace.ErrForbidden) {
		return comparison, err
	}
	for i, f := range comparison.Files {
		if !homes.IsDefinition(f.Name) {
			comparison.Files[i].Diff, comparison.Files[i].Unshown = "", "it may hold columns that are masked for you"
		}
	}
	return comparison, nil
}
