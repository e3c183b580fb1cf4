package workcopy

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/digest"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/release"
	"github.com/tieout/tieout/internal/flow/version"
)

const copyAction = "flow.copy"

// change is an entry of the log about development's files.
type change struct {
	actor, action, subject string

	Digest   string   `json:"digest"`
	Replaced bool     `json:"replaced"`
	To       string   `json:"to"`
	Copied   []string `json:"copied"`
}

// trail follows some files back through the log. For each path at which one then lay, it has the digest that was approved for it, if any.
type trail struct {
	sought  map[string]string
	editors map[string]bool
}

// editors returns who has written some files since they were made, were last as approved, or were copied from a version.
func (c *Copy) editors(ctx context.Context, names []string) ([]string, error) {
	approved, err := c.approved(ctx)
	if err != nil {
		return nil, err
	}
	t := trail{map[string]string{}, map[string]bool{}}
	for _, name := range names {
		t.sought[c.Path(name)] = approved[name]
	}
	// A save shows on the disk just before its entry is committed. A turn to write waits for that.
	if err := c.session.Write(ctx, "flow.editors", func(*books.Tx) error { return nil }); err != nil {
		return nil, err
	}
	err = c.session.Read(ctx, "flow.editors", func(tx *books.Tx) error {
		return tx.Each(`SELECT actor, action, subject, detail FROM log WHERE workspace = $1 AND action IN ('file.save', 'file.upload', 'file.move', $2)
			AND detail LIKE '%"environment":"development"%' ORDER BY seq + 0 DESC`, []any{tx.Workspace, copyAction}, func(scan books.Scan) error {
			var e change
			var detail []byte
			if err := scan(&e.actor, &e.action, &e.subject, &detail); err != nil {
				return err
			}
			err := json.Unmarshal(detail, &e)
			t.stepBack(e)
			return err
		})
	})
	return slices.Sorted(maps.Keys(t.editors)), err
}

func (t trail) stepBack(e change) {
	switch approved, sought := t.sought[e.subject]; {
	case e.action == copyAction: // the version answers for its own authors
		for _, name := range e.Copied {
			delete(t.sought, folder+"/"+e.subject+"/"+name)
		}
	case e.action == "file.move":
		for at, approved := range maps.Clone(t.sought) {
			if at == e.To || strings.HasPrefix(at, e.To+"/") {
				delete(t.sought, at)
				t.sought[e.subject+at[len(e.To):]], t.editors[e.actor] = approved, true
			}
		}
	case sought && e.Digest == approved:
		delete(t.sought, e.subject)
	case sought:
		if t.editors[e.actor] = true; !e.Replaced {
			delete(t.sought, e.subject)
		}
	}
}

// approved returns the digests of the files in the version that was approved last.
func (c *Copy) approved(ctx context.Context) (map[string]string, error) {
	history, err := release.Versions(ctx, c.session, c.Flow)
	if errors.Is(err, fault.ErrMissing) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	for _, s := range slices.Backward(history.Submissions) {
		if s.State != release.Approved {
			continue
		}
		v, err := release.Version(ctx, c.session, c.Flow, s.Version)
		if err != nil {
			return nil, err
		}
		files, err := filesOf(ctx, c.session, v)
		digests := map[string]string{}
		for _, f := range files {
			digests[f.Name] = digest.Of(f.Content)
		}
		return digests, err
	}
	return nil, nil
}

func filesOf(ctx context.Context, s books.Session, v *version.Version) (files []File, err error) {
	archive, err := v.Files(ctx, s)
	if err != nil {
		return nil, err
	}
	for _, file := range archive.File {
		content, err := fs.ReadFile(archive, file.Name)
		if err != nil {
			return nil, err
		}
		files = append(files, File{Name: file.Name, Content: content})
	}
	return files, nil
}
