package blob

import (
	"context"
	"errors"
	"io/fs"
	"strings"
)

// Each visits the names of the stored files, which are digests, and of unfinished ones. It passes over all else.
func (s *Store) Each(ctx context.Context, visit func(name string) error) error {
	m, err := s.reach(ctx)
	if err != nil {
		return err
	}
	return m.each(ctx, func(name string) error {
		if HeldAs(name) == "" {
			return nil
		}
		return visit(name)
	})
}

// HeldAs returns the name that Hold was given for a file, or "" if the store makes no such file.
func HeldAs(name string) string {
	if isDigest(name) {
		return name
	}
	if rest, isDraft := strings.CutPrefix(name, draftPrefix); isDraft && !strings.ContainsAny(rest, `/\`) {
		writer, _, _ := strings.Cut(rest, ".")
		return draftPrefix + writer
	}
	return ""
}

// Remove deletes a file, and says whether it was there and how long it was.
func (s *Store) Remove(ctx context.Context, name string) (found bool, size int64, err error) {
	m, err := s.reach(ctx)
	if err != nil || HeldAs(name) == "" {
		return false, 0, err
	}
	if size, err = m.size(ctx, name); err == nil {
		err = m.remove(ctx, name)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return false, 0, nil
	}
	return err == nil, size, err
}
