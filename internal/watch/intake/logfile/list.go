package logfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/disk"
)

// entry is a path that may hold lines.
type entry struct {
	path string
	// current says that it fits the glob. A stranger is read only if it goes on with what is known.
	current, stranger bool
}

// What rotation adds to a name: app.log.1, app.log-20261130.gz, app-2026-11-30T09-00-00.000.log.
var (
	addedAfter  = regexp.MustCompile(`[._-]\d[\dT:._-]*$`)
	addedWithin = regexp.MustCompile(`(?:\.\d+|[._-]\d{4}-?\d\d-?\d\d[\dT:._-]*)(\.[^.]+)$`)
)

func isRotated(pattern, name string) bool {
	name = strings.TrimSuffix(name, ".gz")
	return slices.ContainsFunc([]string{name, addedAfter.ReplaceAllString(name, ""), addedWithin.ReplaceAllString(name, "$1")}, func(was string) bool {
		return fits(pattern, was)
	})
}

func unrotated(name string) string {
	return addedWithin.ReplaceAllString(addedAfter.ReplaceAllString(strings.TrimSuffix(name, ".gz"), ""), "$1")
}

func fits(pattern, name string) bool {
	matches, _ := filepath.Match(pattern, name) // the pattern has been checked
	return matches || pattern == name
}

// paths lists the files that fit the glob, and their rotated forms.
func (f *Follower) paths() (entries []entry, _ error) {
	folder, pattern := filepath.Dir(f.Glob), filepath.Base(f.Glob)
	folders := []string{folder}
	if _, err := os.Stat(folder); err != nil {
		folders, _ = filepath.Glob(folder)
	}
	for _, folder := range folders {
		names, err := f.names(folder)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if current := fits(pattern, name); current || isRotated(pattern, name) {
				entries = append(entries, entry{path: filepath.Join(folder, name), current: current})
			}
		}
	}
	return entries, nil
}

func (f *Follower) names(folder string) (names []string, _ error) {
	path, err := f.Resolver.Path(folder, false)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || err == nil && !info.IsDir() {
		return nil, nil
	}
	all, err := os.ReadDir(path)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be listed: %w", folder, disk.Cause(err))
	}
	for _, e := range all {
		names = append(names, e.Name())
	}
	return names, nil
}

// list opens what may have new lines, and puts the files in the order in which they were written.
func (f *Follower) list(now time.Time) (listed []entry, err error) {
	if listed, err = f.paths(); err != nil {
		return nil, err
	}
	held := map[string]*file{}
	for _, file := range f.files {
		file.listed, file.current, held[file.path] = false, false, file
		file.restat()
	}
	for _, e := range listed {
		if err := f.admit(e, held[e.path], f.at.Horizon, now); err != nil {
			return nil, err
		}
	}
	// A file may have been given any name in its folder.
	oldest := map[string]int64{}
	for _, k := range f.known {
		if folder := filepath.Dir(k.Path); k.owner == nil && k.Current && (oldest[folder] == 0 || k.Modified < oldest[folder]) {
			oldest[folder] = k.Modified
		}
	}
	for folder, since := range oldest {
		names, _ := f.names(folder) // if it is needed, paths has said why it cannot be listed
		for _, name := range names {
			path := filepath.Join(folder, name)
			_ = f.admit(entry{path: path, stranger: true}, held[path], since, now) // other people's files need not be readable
		}
	}
	slices.SortStableFunc(f.files, func(a, b *file) int {
		if order := a.info.ModTime().Compare(b.info.ModTime()); a.current == b.current {
			return order
		} else if a.current {
			return 1
		}
		return -1
	})
	return listed, nil
}

func (f *Follower) admit(e entry, was *file, since int64, now time.Time) error {
	info, err := os.Stat(e.path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && (!info.Mode().IsRegular() || !e.current && info.ModTime().Add(slack).UnixMicro() < since) {
		return nil
	} else if err != nil {
		return fmt.Errorf("%s cannot be read: %w", e.path, disk.Cause(err))
	}
	if was == nil || !os.SameFile(was.info, info) {
		at := slices.IndexFunc(f.files, func(file *file) bool { return os.SameFile(file.info, info) })
		if at < 0 {
			if len(f.files) >= mostFiles {
				return fmt.Errorf("more than %d files fit %s; move the old ones away", mostFiles, f.Glob)
			}
			opened, err := f.open(e.path, now)
			if err != nil {
				return err
			}
			at, f.files = len(f.files), append(f.files, opened)
			// One that was rotated before the first pass is history.
			opened.stranger = e.stranger || !e.current && !f.at.Begun
		}
		was = f.files[at]
	}
	if !e.stranger && !was.current {
		was.path, was.listed, was.current, was.stranger = e.path, true, e.current, was.stranger && !e.current
	}
	return nil
}
