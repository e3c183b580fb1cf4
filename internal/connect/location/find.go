package location

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/fault"
)

// mostRemote is the limit on the files of one glob on a server. Each stays open as a scratch file.
const mostRemote = 10_000

// Find returns the files of a request in byte order, once they and their companions are there.
func (s *Session) Find(ctx context.Context, r *Request) ([]*Item, error) {
	t, err := s.target(r)
	if err != nil {
		return nil, (&server{connection: &connect.Connection{}}).explain(r.Place, "", err)
	}
	deadline, pauses := time.Now().Add(r.Wait), newPauses(10*time.Second)
	for {
		items, err := s.findNow(ctx, t, r)
		left := time.Until(deadline)
		if e, ok := errors.AsType[*fault.Error](err); !ok || !isMissing(err) {
			return items, err
		} else if left <= 0 {
			if r.Wait > 0 {
				e.Problem += fmt.Sprintf(", after waiting for %v", r.Wait)
			}
			return nil, e
		}
		if err := pause(ctx, min(left, pauses.NextBackOff())); err != nil {
			return nil, err
		}
	}
}

func (s *Session) findNow(ctx context.Context, t target, r *Request) ([]*Item, error) {
	for known := -1; ; {
		items, err := t.glob(ctx, r)
		if err != nil {
			return nil, t.explain(r.Place, "cannot open "+fault.Quote(Masked(r.Path)), err)
		}
		if len(items) == 0 {
			return nil, t.notFound(ctx, r)
		}
		for _, item := range items {
			item.session, item.request, item.server = s, r, t.server
		}
		// More may have come between the listing and the marker.
		if len(items) == known || r.Marker+r.Checksum == "" {
			return items, nil
		}
		if err := t.awaitCompanions(ctx, r, items); err != nil {
			return nil, err
		}
		known = len(items)
	}
}

func hasWildcards(pattern string) bool { return strings.ContainsAny(pattern, "*?[") }

func (t target) item(path string, e entry) *Item {
	return &Item{Name: t.name(path), Size: max(e.size, 0), IsPipe: e.info != nil && !e.info.Mode().IsRegular(), path: path, info: e.info, version: e.version}
}

func (t target) glob(ctx context.Context, r *Request) (items []*Item, err error) {
	_, isWeb := t.store.(*web)
	if isWeb && r.Wait == 0 && r.Marker == "" && !strings.Contains(t.pattern, "*") {
		return []*Item{t.item(t.path, entry{})}, nil // asking may be as costly as fetching
	}
	switch e, err := t.stat(ctx, t.path); {
	case err == nil && !e.isDir:
		return []*Item{t.item(t.path, e)}, nil
	case err == nil && !hasWildcards(t.pattern):
		return nil, refusal("name the files in it, as in "+path.Join(r.Path, "*.csv"), "it is a folder")
	case err != nil && !isMissing(err):
		return nil, err
	case !hasWildcards(t.pattern) || isWeb && !strings.Contains(t.pattern, "*"):
		return nil, nil
	}
	paths, err := t.expand(ctx, t.pattern)
	slices.Sort(paths)
	for _, p := range slices.Compact(paths) {
		if isCompanion(r.Marker, p) || isCompanion(r.Checksum, p) {
			continue
		}
		switch e, err := t.stat(ctx, p); {
		case err != nil:
			return nil, t.explain(r.Place, fault.Quote(t.name(p)), err)
		case e.info == nil && len(items) == mostRemote:
			return nil, refusal("narrow it, or pack the files together", "it matches more than the limit of %d files", mostRemote)
		case !e.isDir:
			items = append(items, t.item(p, e))
		}
	}
	return items, err
}

// expand lists what a pattern matches, a folder at a time.
func (t target) expand(ctx context.Context, pattern string) (paths []string, err error) {
	parent, last := path.Split(pattern)
	dirs := []string{parent}
	if hasWildcards(parent) || strings.Contains(parent, `\`) {
		if dirs, err = t.expand(ctx, strings.TrimSuffix(parent, "/")); err != nil {
			return nil, err
		}
	}
	for _, dir := range dirs {
		names, err := t.list(ctx, path.Clean(dir))
		if err != nil && !isMissing(err) {
			return nil, err
		}
		for _, name := range names {
			// As in a shell, a wildcard skips hidden files, such as the ._ twins that macOS leaves, and Excel's locks.
			hidden := strings.HasPrefix(name, ".") && !strings.HasPrefix(last, ".") || name == "." || name == ".." || strings.HasPrefix(name, "~$")
			if matches, _ := path.Match(last, name); matches && !hidden { // a bad pattern matches nothing
				paths = append(paths, path.Join(dir, name))
			}
		}
	}
	return paths, nil
}

func (t target) notFound(ctx context.Context, r *Request) error {
	e := &fault.Error{Place: r.Place, Cause: fs.ErrNotExist, Problem: "there is no file ", Mend: "check from, and that the file has arrived"}
	if strings.ContainsAny(r.Path, "*[") {
		e.Problem = "no file matches "
	}
	e.Problem += fault.Quote(Masked(r.Path))
	dir, name := path.Split(t.path)
	if l, ok := t.store.(local); ok {
		where := filepath.FromSlash(dir)
		if !filepath.IsAbs(where) {
			where = filepath.Join(l.dir, where)
		}
		where, _ = filepath.Abs(where)
		e.Problem, e.Mend = e.Problem+" (looked in "+where+")", "check from, which is relative to the plan's folder"
	} else if t.prefix == "" {
		e.Problem += fmt.Sprintf(" on %v", t.connection)
	}
	names, _ := t.list(ctx, path.Clean(dir))
	// Another day's file must not stand in for this one.
	const inADate = 6
	digits := func(name string) string {
		return strings.Join(strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsDigit(r) }), "")
	}
	if own := digits(name); len(own) >= inADate {
		names = slices.DeleteFunc(names, func(other string) bool { return digits(other) != own })
	}
	if guess := fault.DidYouMean(name, names); guess != "" {
		e.Mend += "; " + guess
	}
	return e
}
