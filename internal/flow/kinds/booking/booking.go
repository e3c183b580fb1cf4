// Package booking has the tasks that work in the books: reconcile and settle.
//
// Both lean on the books to be safe to repeat: the same inputs change nothing, and a settlement pays only what no earlier one has.
package booking

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/connect/location"
	"github.com/tieout/tieout/internal/digest"
	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/workspace"
	"github.com/tieout/tieout/internal/recon/plan"
)

// Kinds are those of this package.
var Kinds = []task.Kind{{Name: "reconcile", Read: readReconcile}, {Name: "settle", Read: readSettle}}

// ownFile makes a file part of the version, and returns its name from the flow's folder, or "".
func ownFile(s *task.Source, n *plan.Node, what string) string {
	name := s.Label(n, what)
	if name == "" {
		return ""
	}
	if !filepath.IsLocal(name) {
		s.Fail(n, fault.Quote(name)+" is not in the flow's folder, and so could not be part of its version", "move it there, and give its path from there")
		return ""
	}
	path, err := s.Resolver.Path(filepath.Join(s.Dir, name), false)
	if err == nil {
		_, err = os.Stat(path)
	}
	if known := fault.In(err); known != nil {
		s.Fail(n, known[0].Problem, known[0].Mend)
	} else if err != nil {
		s.Fail(n, "cannot read "+fault.Quote(name)+": "+disk.Cause(err).Error(), "give its path from the flow's folder, with no placeholder")
	} else {
		return filepath.ToSlash(filepath.Clean(name))
	}
	return ""
}

func readOut(s *task.Source, n *plan.Node, usual string) task.Text {
	out := s.Text(n, "out")
	if location.IsURL(out.Written) {
		s.Fail(n, "out is a folder on this machine", "to send the files elsewhere, follow this task with a backup")
	}
	if out.Written == "" {
		return task.Text{Written: usual, At: s.Place(s.Node)}
	}
	return out
}

// resolverOf also reaches the files of the run's version.
func resolverOf(r *task.Run) *connect.Resolver {
	return workspace.Admit(r.Site, r.Dir, r.Scratch).Resolver
}

// folderAt returns where to write, if the site allows that.
func folderAt(r *task.Run, name string) (string, error) {
	if !filepath.IsAbs(name) {
		name = filepath.Join(r.Home, name)
	}
	return r.Resolver.Path(name, true)
}

// filesIn describes some files of a folder that a task has written.
func filesIn(shown, folder string, names []string) (files []task.File) {
	for _, name := range names {
		if info, err := os.Stat(filepath.Join(folder, name)); err == nil {
			files = append(files, task.File{Name: filepath.ToSlash(filepath.Join(shown, name)), Bytes: info.Size()})
		}
	}
	return files
}

// folderName makes any name one part of a path, with no placeholder in it.
func folderName(name string) string {
	safe := strings.Map(func(r rune) rune {
		if strings.ContainsRune(`/\{}:*?"<>|`, r) {
			return '-'
		}
		return r
	}, name)
	if safe != name || strings.HasPrefix(name, ".") {
		safe = strings.TrimLeft(safe, ".") + "~" + digest.Of([]byte(name))[:8]
	}
	return safe
}
