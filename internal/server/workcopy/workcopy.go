// Package workcopy is the flows that people edit on a server. Each has one working copy, which its developers
// share: the folder flows/NAME in development's home.
//
// A flow is never read where it lies, but from a snapshot, so that it can reach no other file and no save can change it halfway.
package workcopy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/digest"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/spec"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/server/homes"
)

// The limits of a working copy.
const (
	mostFiles = 1000
	mostBytes = 32 << 20
)

const folder = "flows"

var validName = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,47}$`)

// CheckName refuses what can be the name of no flow and no task.
func CheckName(name string) error {
	if validName.MatchString(name) {
		return nil
	}
	return &fault.Error{Problem: fault.Quote(name) + " cannot be the name of a flow or a task", Mend: "use up to 48 lower-case letters, digits, - and _, with a letter first"}
}

// Copy is one flow's working copy, as a session reaches it. It need not exist.
type Copy struct {
	Flow    string
	session books.Session
	home    *homes.Home
	dir     string
}

// Of returns a flow's.
func Of(ctx context.Context, s books.Session, flow string) (c *Copy, err error) {
	if err := CheckName(flow); err != nil {
		return nil, err
	}
	c = &Copy{Flow: flow, session: s}
	if c.home, err = homes.Of(ctx, s, task.Development); err != nil {
		return nil, err
	}
	c.dir, err = c.home.Path(c.Path(""), false)
	return c, err
}

// Names returns the flows that have one.
func Names(ctx context.Context, s books.Session) (names []string, err error) {
	home, err := homes.Of(ctx, s, task.Development)
	if err != nil {
		return nil, err
	}
	dir, err := home.Path(folder, false)
	if err != nil {
		return nil, err
	}
	entries, _ := os.ReadDir(dir) // with no such folder there are none
	for _, e := range entries {
		if e.IsDir() && validName.MatchString(e.Name()) && flowFile(filepath.Join(dir, e.Name()), e.Name()) != "" {
			names = append(names, e.Name())
		}
	}
	return names, nil
}

// Path returns where one of its files is among development's.
func (c *Copy) Path(name string) string { return path.Join(folder, c.Flow, name) }

// File returns the name of the flow's own, or "" if there is no working copy.
func (c *Copy) File() string { return flowFile(c.dir, c.Flow) }

// flowFile is NAME.yaml, unless that is missing or is a plan, and another file says that it is the flow. A version that was made elsewhere may be so.
func flowFile(dir, flow string) (usual string) {
	if info, err := os.Lstat(filepath.Join(dir, flow+".yaml")); err == nil && info.Mode().IsRegular() {
		usual = flow + ".yaml"
		if _, is := spec.NameIn(filepath.Join(dir, usual)); is {
			return usual
		}
	}
	entries, _ := os.ReadDir(dir) // with no such folder there is none
	for _, e := range entries {
		if e.Type().IsRegular() && isFlow(dir, e.Name(), flow) {
			return e.Name()
		}
	}
	return usual
}

func isFlow(dir, file, flow string) bool {
	if path.Dir(file) != "." || !slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(path.Ext(file))) {
		return false
	}
	name, _ := spec.NameIn(filepath.Join(dir, file))
	return name == flow
}

// Entry is a file of a working copy.
type Entry struct {
	Name   string  `json:"name" doc:"Its path from the flow's folder"`
	Bytes  int64   `json:"bytes"`
	Digest string  `json:"digest,omitempty" doc:"BLAKE3, in hex"`
	Text   *string `json:"text,omitempty" doc:"Only of YAML and SQL in UTF-8, up to 4 MiB"`
}

func (c *Copy) missing() error {
	return &fault.Error{Problem: "the flow " + c.Flow + " has no working copy", Mend: "copy one of its versions to development, or make a new flow", Cause: fault.ErrMissing}
}

// Entries lists its files, without their digests and texts. Links and hidden files are no part of it.
func (c *Copy) Entries() (entries []Entry, err error) {
	if info, err := os.Stat(c.dir); err != nil || !info.IsDir() {
		return nil, c.missing()
	}
	var total int64
	err = fs.WalkDir(os.DirFS(c.dir), ".", func(name string, e fs.DirEntry, err error) error {
		if hidden := err == nil && name != "." && e.Name()[0] == '.'; hidden && e.IsDir() {
			return fs.SkipDir
		} else if err != nil || hidden || !e.Type().IsRegular() {
			return err
		}
		info, err := e.Info()
		if errors.Is(err, fs.ErrNotExist) { // it has just been deleted
			return nil
		} else if err != nil {
			return err
		}
		entries, total = append(entries, Entry{Name: name, Bytes: info.Size()}), total+info.Size()
		return checkSize(len(entries), total)
	})
	return entries, err
}

func checkSize(files int, bytes int64) error {
	if files <= mostFiles && bytes <= mostBytes {
		return nil
	}
	return &fault.Error{
		Problem: fmt.Sprintf("a flow's folder on the server holds at most %d files and %d MiB", mostFiles, mostBytes>>20),
		Mend:    "keep its data elsewhere among the workspace's files",
	}
}

// Read is Entries with the digests, and the texts of those that hold no rows.
func (c *Copy) Read() ([]Entry, error) {
	entries, err := c.Entries()
	if err != nil {
		return nil, err
	}
	for i, e := range entries {
		content, err := c.content(e.Name)
		if err != nil {
			return nil, err
		}
		if entries[i].Digest = digest.Of(content); len(content) <= homes.MostText && utf8.Valid(content) && homes.IsDefinition(e.Name) {
			entries[i].Text = new(string(content))
		}
	}
	return entries, nil
}

func (c *Copy) content(name string) ([]byte, error) {
	file, err := os.OpenInRoot(c.dir, name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // it was only read
	return io.ReadAll(io.LimitReader(file, mostBytes))
}
