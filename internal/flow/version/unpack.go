package version

import (
	"archive/zip"
	"bytes"
	"context"
	"os"
	"path/filepath"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/flow/spec"
	"github.com/tieout/tieout/internal/flow/task"
)

// Unpack writes a version's files into a folder. It replaces none.
func (v *Version) Unpack(ctx context.Context, s books.Session, dir string) error {
	var packed bytes.Buffer
	if err := s.Files.Copy(ctx, &packed, v.Digest); err != nil {
		return err
	}
	archive, err := zip.NewReader(bytes.NewReader(packed.Bytes()), int64(packed.Len()))
	if err != nil {
		return err
	}
	return os.CopyFS(dir, archive)
}

// Load unpacks a version into an empty folder, which must last as long as the flow is used.
func (v *Version) Load(ctx context.Context, s books.Session, dir string, kinds []task.Kind) (*spec.Flow, error) {
	if err := v.Unpack(ctx, s, dir); err != nil {
		return nil, err
	}
	return spec.Load(filepath.Join(dir, v.Outline.File), kinds)
}
