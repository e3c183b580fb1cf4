package client

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/tieout/tieout/internal/books/settle/terms"
	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/connect/database"
	"github.com/tieout/tieout/internal/connect/location"
	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/inputs"
	"github.com/tieout/tieout/internal/recon/plan"
)

// Parcel is a plan or terms with the files of this machine that they name. Connections and URLs are left to the server.
type Parcel struct {
	given string
	// dir is that of the main file, absolute and with its links resolved. The paths of files start from it.
	dir string
	// files are absolute, and spelled as the main file names them.
	files map[string]bool

	mu sync.Mutex
	// touched is all that reading has looked at, with links resolved.
	touched map[string]bool
}

func newParcel(path string) (*Parcel, *connect.Resolver, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, nil, &fault.Error{Place: fault.Place{File: path}, Problem: "this is not a plain file, so it cannot be sent", Mend: "save it as one"}
	}
	dir, err := new(connect.Resolver).Path(filepath.Dir(path), false)
	p := &Parcel{given: path, dir: dir, touched: map[string]bool{}}
	p.files = map[string]bool{p.main(): true}
	return p, &connect.Resolver{Allow: func(a connect.Access) error {
		p.mu.Lock()
		defer p.mu.Unlock()
		if a.Kind == connect.KindFile && a.For == "" {
			p.touched[a.Name] = true
		}
		return nil
	}}, err
}

func (p *Parcel) main() string { return filepath.Join(p.dir, filepath.Base(p.given)) }

// PackTerms finds what some terms read.
func PackTerms(path string) (*Parcel, error) {
	p, resolver, err := newParcel(path)
	if err == nil {
		_, err = terms.Load(path, resolver)
	}
	if err != nil {
		return nil, err
	}
	return p, p.addTouched()
}

// PackPlan finds what a plan reads, and waits for it as a run would.
func PackPlan(ctx context.Context, path string, args plan.Args) (*Parcel, error) {
	p, resolver, err := newParcel(path)
	if err != nil {
		return nil, err
	}
	args.Resolver, args.Partial = resolver, true
	loaded, err := plan.Load(path, args)
	if err != nil {
		return nil, err
	}
	sources := loaded.Wants.Tables
	if args.Partial = slices.ContainsFunc(sources, func(s plan.Source) bool { return !inputs.IsLocal(&s) }); !args.Partial {
		if loaded, err = plan.Load(path, args); err != nil { // which also finds values that were not given
			return nil, err
		}
	}
	var faults fault.List
	if back := loaded.WriteBack; back != nil {
		faults = inputs.Collect(faults, refuseSQLite(back.Address))
	}
	session := location.Session{Resolver: resolver, Scratch: disk.Temporary}
	defer session.Close()
	for _, source := range slices.Concat(sources, loaded.Sides[0].Sources, loaded.Sides[1].Sources) {
		if source.Query != "" {
			faults = inputs.Collect(faults, refuseSQLite(database.Address{From: source.Path, Connection: source.Connection, Place: source.Place}))
		} else if inputs.IsLocal(&source) && (faults == nil || source.Wait == 0) {
			faults = inputs.Collect(faults, p.addSource(ctx, &session, &source.Request))
		}
	}
	if faults != nil {
		return nil, faults.Err()
	}
	return p, p.addTouched()
}

func refuseSQLite(a database.Address) error {
	if a.Connection != "" || a.From == "" || location.IsURL(a.From) {
		return nil
	}
	return &fault.Error{Place: a.Place, Problem: "a database of this machine is not sent to a server", Mend: "name a connection of the workspace, or keep the plan and the database among its files"}
}

func (p *Parcel) addSource(ctx context.Context, session *location.Session, r *location.Request) error {
	items, err := session.Find(ctx, r)
	for _, item := range items {
		if filepath.IsAbs(r.Path) || item.IsPipe {
			return &fault.Error{Place: r.Place, Problem: fault.Quote(r.Path) + " cannot be sent to a server", Mend: "name a plain file, by a path from the plan's folder"}
		}
		p.files[filepath.Join(p.dir, filepath.FromSlash(item.Name))] = true
	}
	return err
}

// addTouched adds what was read beside the sources: templates, markers, checksums and tables.
func (p *Parcel) addTouched() error {
	known, folders := map[string]bool{}, map[string]string{} // by their resolved paths
	for path := range p.files {
		resolved, err := filepath.EvalSymlinks(path)
		if err != nil {
			return err
		}
		folder, err := filepath.EvalSymlinks(filepath.Dir(path))
		if err != nil {
			return err
		}
		known[resolved], folders[folder] = true, filepath.Dir(path)
	}
	for path := range p.touched {
		switch info, err := os.Stat(path); {
		case err != nil || known[path]:
		case info.IsDir():
			if err := p.refuseLinks(path, known, folders); err != nil {
				return err
			}
		case folders[filepath.Dir(path)] != "":
			p.files[filepath.Join(folders[filepath.Dir(path)], filepath.Base(path))] = true
		default:
			p.files[path] = true
		}
	}
	return nil
}

// refuseLinks looks at a folder that a pattern has searched. A file that it found by a link would be sent under
// its other name, and the pattern would miss it on the server.
func (p *Parcel) refuseLinks(dir string, known map[string]bool, folders map[string]string) error {
	entries, err := os.ReadDir(dir)
	for _, e := range entries {
		link := filepath.Join(dir, e.Name())
		if e.Type()&fs.ModeSymlink == 0 {
			continue
		}
		if target, err := filepath.EvalSymlinks(link); err == nil && p.touched[target] && !known[target] && folders[target] == "" {
			return &fault.Error{Place: fault.Place{File: link}, Problem: "this is a link, which cannot be sent to a server here", Mend: "put what it leads to in its place"}
		}
	}
	return err
}
