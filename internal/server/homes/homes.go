// Package homes is all that a workspace's plans and flows can reach on a server: its files, its connections, and the allowed hosts.
package homes

import (
	"context"
	"os"
	"path/filepath"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/task"
)

// Home is a workspace's folder in one environment.
type Home struct {
	// Dir is absolute, and exists. No answer may show it: people know a file by its path from here.
	Dir string
	// Resolver is the only one to give to a plan, terms or a flow that someone sent.
	Resolver *connect.Resolver
}

// Of returns the home of the session's workspace.
func Of(_ context.Context, s books.Session, e task.Environment) (*Home, error) {
	folder, err := s.Folder()
	if err != nil {
		return nil, err
	}
	h := &Home{Dir: filepath.Join(folder, "homes", s.Workspace, string(e)), Resolver: new(connect.Resolver)}
	return h, os.MkdirAll(h.Dir, 0o700)
}

// Path returns where a file or a folder is that someone named from the home, with slashes. It need not exist.
func (h *Home) Path(name string, write bool) (string, error) {
	if !filepath.IsLocal(name) {
		return "", &fault.Error{Problem: fault.Quote(name) + " is not in the workspace's files", Mend: "give a path such as in/bank.csv"}
	}
	return h.Resolver.Path(filepath.Join(h.Dir, name), write)
}
