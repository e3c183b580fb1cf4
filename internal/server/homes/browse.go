package homes

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
	"unicode/utf8"

	"github.com/tieout/tieout/internal/digest"
	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/internal/fault"
)

// MostText bounds a file that is read or saved as a text.
const MostText = 4 << 20

// Entry is a file or a folder.
type Entry struct {
	Path     string    `json:"path" doc:"From the home, with slashes"`
	Name     string    `json:"name"`
	Folder   bool      `json:"folder,omitempty"`
	Bytes    int64     `json:"bytes"`
	Modified time.Time `json:"modified"`
	Sealed   bool      `json:"sealed,omitempty" doc:"Part of a run's result or of a settlement's papers, which cannot be changed"`
}

// Listing is a page of a folder: its folders, and then its files, by name.
type Listing struct {
	Path    string  `json:"path"`
	Sealed  bool    `json:"sealed,omitempty" doc:"The folder is part of a run's result or of a settlement's papers"`
	Entries []Entry `json:"entries"`
	Next    string  `json:"next,omitempty"`
}

// Text is a file's whole content.
type Text struct {
	Path   string `json:"path"`
	Text   string `json:"text"`
	Digest string `json:"digest" doc:"BLAKE3. Give it back to save a change"`
}

// IsDefinition reports whether a file is a plan, terms, a flow or SQL, which hold no rows.
func IsDefinition(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".sql"}, strings.ToLower(path.Ext(name)))
}

// spot is a name as someone gave it, tidied, and where it leads.
type spot struct{ name, path string }

// find is Path for these operations, which keep away from hidden names: those are drafts, and results being written.
func (h *Home) find(name string, write bool) (s spot, err error) {
	s.name = path.Clean(strings.TrimLeft(name, "/"))
	if s.path, err = h.Path(s.name, write); err != nil {
		return s, err
	}
	if s.name != "." && strings.Contains("/"+s.name, "/.") {
		return s, &fault.Error{Problem: fault.Quote(s.name) + " has a name that starts with a dot, and those are kept for work in progress", Mend: "leave the dot out"}
	}
	return s, nil
}

// trouble words an error of the file system, without its path.
func (s spot) trouble(doing string, err error) error {
	switch {
	case err == nil || fault.In(err) != nil:
		return err
	case errors.Is(err, fs.ErrNotExist):
		return &fault.Error{Problem: "there is no " + fault.Quote(s.name), Mend: "check its path and its environment", Cause: fault.ErrMissing}
	case errors.Is(err, syscall.ENOTDIR):
		return &fault.Error{Problem: "cannot " + doing + " " + fault.Quote(s.name) + ": its path has a file where a folder should be", Mend: "check the path"}
	}
	if link, ok := errors.AsType[*os.LinkError](err); ok {
		err = link.Err
	}
	return &fault.Error{Problem: "cannot " + doing + " " + fault.Quote(s.name) + ": " + disk.Cause(err).Error(), Mend: "tell the server's administrator"}
}

func (s spot) entry(info fs.FileInfo) Entry {
	e := Entry{Path: s.name, Name: path.Base(s.name), Folder: info.IsDir(), Modified: info.ModTime().UTC().Truncate(time.Second)}
	if !e.Folder {
		e.Bytes = info.Size()
	}
	return e
}

// Describe returns one file or folder.
func (h *Home) Describe(name string) (*Entry, error) {
	s, err := h.find(name, false)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(s.path)
	if err != nil {
		return nil, s.trouble("read", err)
	}
	e := s.entry(info)
	e.Sealed = h.isSealed(s.path)
	return &e, nil
}

// List returns the entries whose names hold some text, after the Next of an earlier page. It leaves out what the workspace may not reach.
func (h *Home) List(folder, holding, after string, most int) (*Listing, error) {
	s, err := h.find(folder, false)
	if err != nil {
		return nil, err
	}
	all, err := os.ReadDir(s.path)
	if err != nil {
		return nil, s.trouble("list", err)
	}
	var keys []string
	for _, e := range all {
		key := "f/" + e.Name()
		if e.IsDir() {
			key = "d/" + e.Name()
		}
		if key > after && strings.Contains(strings.ToLower(e.Name()), strings.ToLower(strings.TrimSpace(holding))) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	l := &Listing{Path: strings.TrimPrefix(s.name, "."), Sealed: h.isSealed(s.path), Entries: []Entry{}}
	for i, key := range keys {
		if len(l.Entries) == most {
			l.Next = keys[i-1]
			break
		}
		if inner, err := h.find(path.Join(s.name, key[2:]), false); err != nil {
			continue
		} else if info, err := os.Stat(inner.path); err == nil && (info.IsDir() || info.Mode().IsRegular()) {
			e := inner.entry(info)
			e.Sealed = l.Sealed || e.Folder && hasSeal(inner.path)
			l.Entries = append(l.Entries, e)
		}
	}
	return l, nil
}

// Open returns a file for the caller to close, unless it may show what is masked for them.
func (h *Home) Open(ctx context.Context, name string) (*os.File, fs.FileInfo, error) {
	s, err := h.find(name, false)
	if err == nil && !IsDefinition(filepath.Base(s.path)) {
		err = h.MayRead(ctx)
	}
	if err != nil {
		return nil, nil, err
	}
	if info, err := os.Stat(s.path); err == nil && !info.Mode().IsRegular() { // opening a pipe would wait for ever
		return nil, nil, &fault.Error{Problem: fault.Quote(s.name) + " is not a file", Mend: "if it is a folder, name a file in it"}
	}
	file, err := os.Open(s.path)
	if err != nil {
		return nil, nil, s.trouble("read", err)
	}
	info, err := file.Stat()
	if err != nil {
		return nil, nil, s.trouble("read", errors.Join(err, file.Close()))
	}
	return file, info, nil
}

// ReadText returns a small file in UTF-8.
func (h *Home) ReadText(ctx context.Context, name string) (*Text, error) {
	file, _, err := h.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // it was only read
	name = path.Clean(strings.TrimLeft(name, "/"))
	text, err := io.ReadAll(io.LimitReader(file, MostText+1))
	switch {
	case err != nil:
		return nil, spot{name: name}.trouble("read", err)
	case len(text) > MostText:
		return nil, &fault.Error{Problem: fault.Quote(name) + " is larger than 4 MiB", Mend: "download it"}
	case !utf8.Valid(text) || slices.Contains(text, 0):
		return nil, &fault.Error{Problem: fault.Quote(name) + " is not text in UTF-8", Mend: "download it"}
	}
	return &Text{name, string(text), digest.Of(text)}, nil
}
