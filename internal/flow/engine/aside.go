package engine

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/tieout/tieout/internal/connect/location"
	"github.com/tieout/tieout/internal/flow/task"
)

// TrialFolder, in development's home, takes the files that would be production's too.
const TrialFolder = "development-results"

// SetAside returns where a file goes so as not to replace production's, or "" if it may go where it is named.
func SetAside(ctx context.Context, r *task.Run, name, connection string) (string, error) {
	if r.Environment != task.Development {
		return "", nil
	} else if location.IsURL(name) { // it is the same in both
		return amongTrials(strings.ReplaceAll(name, ":", "/")), nil
	}
	production, err := ProductionOf(ctx, r)
	if err != nil {
		return "", err
	}
	if connection != "" {
		server, folder, err := Shares(r.Site, production, connection)
		if !folder && (!server || filepath.IsLocal(name)) {
			return "", err
		}
		return amongTrials(connection, name), nil
	}
	if !mayBeSame(r.Home, production.Home) { // the workspace then keeps each out of the other's
		return "", nil
	}
	if within, err := filepath.Rel(r.Home, name); err == nil && filepath.IsLocal(within) && filepath.IsAbs(name) {
		name = within
	}
	return amongTrials(name[len(filepath.VolumeName(name)):]), nil
}

// amongTrials joins some paths below the TrialFolder, which none of them can leave.
func amongTrials(names ...string) string {
	all := []string{TrialFolder}
	for _, name := range names {
		for part := range strings.SplitSeq(path.Clean(filepath.ToSlash(name)), "/") {
			if part == ".." {
				part = "__"
			}
			all = append(all, part)
		}
	}
	return path.Join(all...)
}

func mayBeSame(folder, other string) bool {
	ours, oursErr := os.Stat(folder)
	theirs, theirsErr := os.Stat(other)
	return oursErr != nil || theirsErr != nil || os.SameFile(ours, theirs)
}

// LeavesTrial reports whether the companion of a file that was set aside would be outside the TrialFolder.
func LeavesTrial(file, companion string) bool {
	return !strings.HasPrefix(path.Join(path.Dir(file), companion), TrialFolder+"/")
}
