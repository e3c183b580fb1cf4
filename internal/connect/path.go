package connect

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/tieout/tieout/internal/fault"
)

// Path asks about a file, which need not exist, and returns the path to open:
// absolute, with links resolved. A pipe such as /dev/stdin resolves to the
// last name that it has, which on Linux is /proc/PID/fd/0.
func (r *Resolver) Path(path string, write bool) (string, error) {
	return r.path(Access{Kind: KindFile, Name: path, Write: write})
}

// ReadFileFor returns a file that a connection's settings name, such as a key.
func (r *Resolver) ReadFileFor(c *Connection, path string) ([]byte, error) {
	path, err := r.PathFor(c, path)
	if err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

// PathFor is Path for a file that a connection's settings name. It may start
// with ~/, and is otherwise relative to the connections file.
func (r *Resolver) PathFor(c *Connection, path string) (string, error) {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", err
		}
		path = filepath.Join(home, rest)
	} else if c.Dir != "" && !filepath.IsAbs(path) {
		path = filepath.Join(c.Dir, path)
	}
	if c.stored { // whoever wrote it has no more rights than a plan
		return r.Path(path, false)
	}
	return r.path(Access{Kind: KindFile, Name: path, For: c.Name})
}

func (r *Resolver) path(a Access) (string, error) {
	path, err := absolute(a.Name)
	if err != nil {
		return "", err
	}
	links := 0
	if a.Name, err = resolveLinks(path, &links); err != nil && r.Home != "" {
		a.Name = filepath.Clean(path)
		return "", cmp.Or(r.Ask(a), error(&fault.Error{Problem: r.spell(a) + " is a loop of links", Cause: syscall.ELOOP}))
	} else if err != nil {
		return "", err
	}
	if err := r.Ask(a); err != nil {
		return "", err
	}
	return a.Name, nil
}

// absolute leaves ".." in place, since after a link it does not undo the name before it.
func absolute(path string) (string, error) {
	if filepath.IsAbs(path) {
		return path, nil
	}
	if !strings.Contains(path, "..") {
		return filepath.Abs(path)
	}
	dir, err := os.Getwd()
	return dir + string(filepath.Separator) + path, err
}

// resolveLinks is filepath.EvalSymlinks for a path whose end may be missing.
func resolveLinks(path string, links *int) (string, error) {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved, nil
	}
	dir, name := filepath.Split(strings.TrimRight(filepath.FromSlash(path), string(filepath.Separator)))
	if dir == "" || name == "" {
		return filepath.Clean(path), nil
	}
	dir, err := resolveLinks(dir, links)
	if err != nil {
		return "", err
	}
	path = filepath.Join(dir, name)
	target, err := os.Readlink(path)
	if err != nil {
		return path, nil // not a link
	}
	if !filepath.IsAbs(target) {
		target = dir + string(filepath.Separator) + target
	}
	_, opens := os.Stat(path)
	if _, named := os.Lstat(target); opens == nil && named != nil {
		return path, nil // the system's link to something without a name
	}
	const mostLinks = 255
	if *links++; *links > mostLinks {
		return "", &fs.PathError{Op: "open", Path: path, Err: syscall.ELOOP}
	}
	return resolveLinks(target, links)
}
