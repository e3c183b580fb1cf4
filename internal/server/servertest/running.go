package servertest

import (
	"os"
	"path/filepath"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/flow/kinds"
	"github.com/tieout/tieout/internal/flow/schedule"
	"github.com/tieout/tieout/internal/flow/spec"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/version"
	"github.com/tieout/tieout/internal/server/homes"
)

// Deliver writes a file in production's home.
func (s *Server) Deliver(name, content string) {
	s.t.Helper()
	home, err := homes.Of(s.t.Context(), s.Session, task.Production)
	bookstest.Must(s.t, err)
	path := filepath.Join(home.Dir, name)
	bookstest.Must(s.t, os.MkdirAll(filepath.Dir(path), 0o700))
	bookstest.Must(s.t, os.WriteFile(path+"~", []byte(content), 0o600))
	bookstest.Must(s.t, os.Rename(path+"~", path))
}

// PutInEffect makes a flow's file that of an environment, with no review and with Administrator's grants.
func (s *Server) PutInEffect(e task.Environment, file string) {
	s.t.Helper()
	flow, err := spec.Load(file, kinds.All)
	bookstest.Must(s.t, err)
	v, err := version.Store(s.t.Context(), s.Session, flow)
	bookstest.Must(s.t, err)
	bookstest.Must(s.t, s.Session.Write(s.t.Context(), "test", func(tx *books.Tx) error {
		tx.Unlogged()
		return version.SetHead(tx, e, flow.Name, v, tx.Actor)
	}))
}

// PutTextInEffect is PutInEffect for a flow of one file.
func (s *Server) PutTextInEffect(e task.Environment, text string) {
	s.t.Helper()
	file := filepath.Join(s.t.TempDir(), "flow.yaml")
	bookstest.Must(s.t, os.WriteFile(file, []byte(text), 0o600))
	s.PutInEffect(e, file)
}

// AwaitFlowRun returns one once it is over.
func (s *Server) AwaitFlowRun(id int64) *schedule.Run {
	s.t.Helper()
	ended, err := schedule.Await(s.t.Context(), s.Session, []int64{id}, nil)
	bookstest.Must(s.t, err)
	return ended.Runs[0]
}
