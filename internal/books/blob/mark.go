package blob

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"strings"

	"github.com/tieout/tieout/internal/fault"
)

// markName is the file with the ID of the books that own a place. It tells an unmounted disk
// from lost files, and keeps two sets of books from sweeping up each other's.
const markName = "tieout-books-id"

func (s *Store) readMark(ctx context.Context) (owner string, err error) {
	r, err := s.medium.open(ctx, markName)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	text, err := io.ReadAll(io.LimitReader(r, 100))
	return strings.TrimSpace(string(text)), errors.Join(err, r.Close())
}

func (s *Store) checkMark(ctx context.Context) error {
	if s.Owner == "" {
		return s.medium.prepare()
	}
	owner, err := s.readMark(ctx)
	if err != nil || owner == s.Owner {
		return err
	}
	e := &fault.Error{
		Place:   fault.Place{File: s.where},
		Problem: "the books keep their files here, but this machine does not see them",
		Mend:    "mount or share that place; if the files have moved, say where with tieout books set --files",
		Cause:   ErrElsewhere,
	}
	if owner != "" {
		e.Problem = "the files here belong to other books"
	}
	return e
}

// Claim marks an empty place as the owner's. Repeating it changes nothing.
func (s *Store) Claim(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.connect(); err != nil {
		return err
	}
	if err := s.medium.prepare(); err != nil {
		return err
	}
	owner, err := s.readMark(ctx)
	if err != nil || owner == s.Owner {
		return err
	}
	taken := &fault.Error{Place: fault.Place{File: s.where}, Problem: "this place holds other things already", Mend: "give --files a new or empty folder, or a prefix of its own"}
	if owner != "" {
		taken.Problem = "the files here belong to other books"
		return taken
	}
	err = s.medium.each(ctx, func(name string) error {
		if IsClutter(name) {
			return nil
		}
		return taken
	})
	if err != nil {
		return err
	}
	d, err := s.medium.start(s.draftName())
	if err != nil {
		return err
	}
	defer d.discard()
	n, err := io.WriteString(d, s.Owner+"\n")
	if err != nil {
		return err
	}
	return d.publish(ctx, markName, int64(n))
}

// IsClutter reports whether a folder with a file of this name still counts as empty.
func IsClutter(name string) bool {
	return name == "lost+found" || name == ".DS_Store" || name == ".gitkeep" || strings.HasPrefix(name, draftPrefix)
}
