package transfer

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/tieout/tieout/internal/books/access"
	"github.com/tieout/tieout/internal/connect/location"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/workspace"
)

// trialFolder takes development's files, in a home that is production's too.
const trialFolder = "development-results"

// setAside returns where a file goes so as not to replace production's, or "" if it may go where it is named.
func setAside(ctx context.Context, r *task.Run, name, connection string) (string, error) {
	if r.Environment != task.Development || connection != "" || location.IsURL(name) || filepath.IsAbs(name) {
		return "", nil
	}
	if shared, err := sharesHome(ctx, r); !shared {
		return "", err
	}
	parts := strings.Split(path.Clean(filepath.ToSlash(name)), "/")
	for i := 0; i < len(parts) && parts[i] == ".."; i++ {
		parts[i] = "__"
	}
	return path.Join(trialFolder, path.Join(parts...)), nil
}

// sharesHome reports whether a run in development has production's home. One that cannot be examined may be.
func sharesHome(ctx context.Context, r *task.Run) (bool, error) {
	session := r.Books
	session.Workspace = strings.TrimSuffix(session.Workspace, access.DevelopmentSuffix)
	production, err := workspace.Site(ctx, session, task.Production, r.Principal)
	if err != nil {
		return false, err
	}
	ours, oursErr := os.Stat(r.Home)
	theirs, theirsErr := os.Stat(production.Home)
	return oursErr != nil || theirsErr != nil || os.SameFile(ours, theirs), nil
}

// leavesTrial reports whether the companion of a file that was set aside would be outside the trialFolder.
func leavesTrial(file, companion string) bool {
	return !strings.HasPrefix(path.Join(path.Dir(file), companion), trialFolder+"/")
}
