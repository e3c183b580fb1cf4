package files

import (
	"context"
	"io/fs"
	"strings"

	"github.com/tieout/tieout/internal/connect/location"
	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/recon/plan"
)

const (
	mostPatterns = 1000
	mostFiles    = 10_000
)

type keyed interface{ Get(string) *plan.Node }

// given is the files that a task names. With no patterns, they are those of the tasks that it needs.
type given struct {
	at         fault.Place
	patterns   []task.Text
	connection string
}

func readGiven(s *task.Source, m keyed) given {
	g := given{at: s.Place(s.Node), connection: s.Label(m.Get("connection"), "connection")}
	for _, n := range s.List(m.Get("files"), "files", mostPatterns) {
		if strings.Contains(n.Written(), "**") {
			s.Fail(n, "** does not search folders at every depth", "write one * for each level, as in */*.csv")
		}
		g.patterns = append(g.patterns, readPlace(s, n, "files"))
	}
	if g.connection != "" && m.Get("files") == nil {
		s.Fail(m.Get("connection"), "connection says where files: are, and the task names none", "add files:, or remove it")
	}
	return g
}

// readPlace reads a path or a URL.
func readPlace(s *task.Source, n *plan.Node, key string) task.Text {
	t := s.Text(n, key)
	if problem, mend := location.Check(t.Written); location.HoldsSecret(t.Written) || location.Masked(t.Written) != t.Written {
		s.Fail(n, "this URL holds a password or a token, and a flow may not", "put the server and its credentials in a named connection")
	} else if problem != "" {
		s.Fail(n, problem, mend)
	}
	return t
}

func (g given) reads() (uses []task.Use) {
	if g.patterns == nil {
		return []task.Use{{Thing: task.NeededFiles, At: g.at}}
	}
	for _, p := range g.patterns {
		uses = append(uses, task.Use{Thing: task.Thing{Files: p.Written}, At: p.At})
	}
	return uses
}

func (g given) request(r *task.Run, p task.Text) location.Request {
	return location.Request{Dir: r.Home, Path: p.Fill(r), Pattern: p.Pattern(r), Connection: g.connection, Place: p.At}
}

func newSession(r *task.Run) *location.Session {
	scratch := disk.Disk{Place: r.Scratch, Setting: "TMPDIR"}
	return &location.Session{Resolver: r.Resolver, Scratch: func() (*disk.File, error) { return scratch.Scratch(r.Scratch) }}
}

// input is a file to work on. Its Digest is what an earlier task saw, or "".
type input struct {
	task.File
	item *location.Item
}

// find returns each file once, without those that are the companions of others, and a fault for each that is not there.
func (g given) find(ctx context.Context, r *task.Run, session *location.Session, companions ...string) (inputs []*input, missing fault.List, err error) {
	known, companion := map[[2]string]*input{}, ""
	defer func() { // a delivery with no data must not pass as one of no files
		if inputs == nil && missing == nil && companion != "" {
			missing = fault.List{{Place: g.at, Problem: "there is " + fault.Quote(companion) + ", but no file that it is for", Mend: "wait for those with an arrive task", Cause: fs.ErrNotExist}}
		}
	}()
	add := func(request location.Request, digest string) error {
		items, err := session.Look(ctx, request)
		if err == nil && items == nil {
			missing = append(missing, &fault.Error{
				Place: request.Place, Problem: "no file matches " + fault.Quote(request.Path), Cause: fs.ErrNotExist,
				Mend: "check the path, which starts from " + placeOf(request) + "; to wait for files, put an arrive task first",
			})
		}
		for _, item := range items {
			key := [2]string{request.Connection, item.Name}
			if isCompanion(item.Name, companions) {
				companion = item.Name
				continue
			} else if item.IsPipe {
				return task.Final{Err: &fault.Error{Place: request.Place, Problem: fault.Quote(item.Name) + " is a pipe or a device", Mend: "name a file"}}
			} else if known[key] == nil {
				known[key] = &input{task.File{Name: item.Name, Connection: request.Connection, Bytes: item.Size}, item}
				inputs = append(inputs, known[key])
			}
			if digest != "" {
				known[key].Digest = digest
			}
		}
		if len(inputs) > mostFiles {
			return tooMany(request.Place)
		}
		return err
	}
	for _, p := range g.patterns {
		if err := add(g.request(r, p), ""); err != nil {
			return nil, nil, err
		}
	}
	if g.patterns != nil {
		return inputs, missing, nil
	}
	hasSource := false
	for _, needed := range r.Needed {
		hasSource = hasSource || needed.Files != nil || needed.Figures[countFigure] != ""
		for _, f := range needed.Files {
			if err := add(location.Request{Dir: r.Home, Path: f.Name, Pattern: location.EscapeGlob(f.Name), Connection: f.Connection, Place: g.at}, f.Digest); err != nil {
				return nil, nil, err
			}
		}
	}
	if !hasSource {
		err = task.Final{Err: &fault.Error{Place: g.at, Problem: "the task names no files, and none that it needs gives any", Mend: "add files:, or needs: with an arrive task"}}
	}
	return inputs, missing, err
}

func tooMany(at fault.Place) error {
	return task.Final{Err: &fault.Error{Place: at, Problem: "there are more than 10,000 files for one task", Mend: "narrow files:, or split them among partitions"}}
}

func placeOf(r location.Request) string {
	switch {
	case location.IsURL(r.Path):
		return "the top of its server"
	case r.Connection != "":
		return "the connection " + r.Connection
	}
	return r.Dir
}

func isCompanion(name string, companions []string) bool {
	for _, c := range companions {
		if location.IsCompanion(c, name) {
			return true
		}
	}
	return false
}

// see notes the digest that the file has now. It refuses one that has changed since an earlier task passed it.
func (in *input) see(digest string) *fault.Error {
	earlier := in.Digest
	if in.Digest, in.Bytes = digest, in.item.Size; earlier == "" || earlier == digest {
		return nil
	}
	return &fault.Error{Place: fault.Place{File: in.Name}, Problem: "the file has changed since an earlier task of this run read it", Mend: "rerun from the first task that deals with it"}
}

func filesOf(inputs []*input) (files []task.File) {
	for _, in := range inputs {
		files = append(files, in.File)
	}
	return files
}
