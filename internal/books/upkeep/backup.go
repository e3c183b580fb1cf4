package upkeep

import (
	"archive/tar"
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/blob"
	"github.com/tieout/tieout/internal/digest"
	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/internal/fault"
)

// Contents say what is in a backup.
type Contents struct {
	File       string   `json:"file"`
	At         string   `json:"at"`
	Checksum   string   `json:"checksum"`
	Bytes      int64    `json:"bytes"`
	Workspaces []string `json:"workspaces"`
	Rows       int64    `json:"rows"`
	Files      int64    `json:"files"`
}

// BackedUp is a backup that has been written.
type BackedUp struct{ Contents }

// Backup writes all workspaces as they were at one moment, with the files that they keep, and holds up no one.
// The file appears whole or not at all. It takes the place of an earlier backup, and of nothing else.
func Backup(ctx context.Context, s books.Session, path string) (*BackedUp, error) {
	done := &BackedUp{Contents{File: path}}
	err := s.ReadWhole(ctx, "books.backup", func(tx *books.Tx) error {
		draft, err := startBackup(path)
		if err != nil {
			return err
		}
		defer draft.Discard()
		if err := done.write(draft, tx, s.ID()); err != nil {
			return err
		}
		return draft.Publish(path)
	})
	if err != nil {
		return nil, err
	}
	return done, nil
}

func startBackup(path string) (*disk.Draft, error) {
	if info, err := os.Stat(path); err == nil && (info.Size() > 0 || !info.Mode().IsRegular()) {
		earlier, err := peek(path)
		if err != nil {
			return nil, &fault.Error{Place: fault.Place{File: path}, Problem: "something is here already that is not a backup", Mend: "name a new file, such as books.backup"}
		}
		earlier.Close()
	}
	dir, prefix := filepath.Dir(path), "."+filepath.Base(path)+".partial-"
	// What a killed backup left is large. One that is still being written to the same name would be replaced anyway.
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), prefix) {
			_ = os.Remove(filepath.Join(dir, e.Name()))
		}
	}
	return disk.Disk{Place: path, Setting: "the backup's path"}.Draft(filepath.Join(dir, prefix+rand.Text()))
}

func (c *Contents) write(to io.Writer, tx *books.Tx, id string) (err error) {
	c.At = tx.Stamp()
	m := manifest{Version: archiveVersion, Format: books.Format, Schema: books.SchemaVersion(), Books: id, At: c.At, Actor: tx.Actor}
	if m.Tables, err = books.Tables(tx.Ctx); err != nil {
		return err
	}
	if c.Workspaces, err = tx.Workspaces(); err != nil {
		return err
	}
	w, err := newArchiveWriter(to, m, tx.Now)
	if err != nil {
		return err
	}
	for _, t := range m.Tables {
		rows, err := w.addTable(t, tx.EachRow)
		if c.Rows += rows; err != nil {
			return err
		}
	}
	err = tx.EachFile(func(f blob.File) error {
		c.Files++
		if err := tx.Files().Find(tx.Ctx, f); err != nil {
			return err
		}
		if err := w.start(filesFolder+f.Digest, f.Bytes); err != nil {
			return err
		}
		return tx.Files().Copy(tx.Ctx, w.members, f.Digest)
	})
	if err != nil {
		return err
	}
	err = w.finish()
	c.Checksum, c.Bytes = w.sum.Hex(), w.sum.Size()+trailerLength
	return err
}

type archiveWriter struct {
	to      io.Writer
	sum     digest.Digest
	buffer  *bufio.Writer
	members *tar.Writer
	packer  *zstd.Encoder
	at      time.Time
}

func newArchiveWriter(to io.Writer, m manifest, at time.Time) (w *archiveWriter, err error) {
	w = &archiveWriter{to: to, at: at.Truncate(time.Second)}
	w.buffer = bufio.NewWriterSize(io.MultiWriter(&w.sum, to), 1<<20)
	w.members = tar.NewWriter(w.buffer)
	if w.packer, err = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1)); err != nil {
		return nil, err
	}
	text, err := json.MarshalIndent(m, "", "  ")
	if err != nil {
		return nil, err
	}
	return w, w.add(manifestName, text)
}

func (w *archiveWriter) start(name string, size int64) error {
	return w.members.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o644, ModTime: w.at})
}

func (w *archiveWriter) add(name string, content []byte) error {
	if err := w.start(name, int64(len(content))); err != nil {
		return err
	}
	_, err := w.members.Write(content)
	return err
}

func (w *archiveWriter) addTable(t books.Table, rows books.Rows) (count int64, err error) {
	var piece, packed []byte
	pieces := 0
	flush := func() error {
		pieces++
		packed, piece = w.packer.EncodeAll(piece, packed[:0]), piece[:0]
		return w.add(fmt.Sprintf("%s%s/%06d.zst", tablesFolder, t.Name, pieces), packed)
	}
	err = rows(t, func(row []any) (err error) {
		count++
		if piece, err = appendRow(piece, row); err != nil {
			return fmt.Errorf("the table %s cannot be backed up: %w", t.Name, err)
		}
		if len(piece) < pieceBytes {
			return nil
		}
		return flush()
	})
	if err == nil && len(piece) > 0 {
		err = flush()
	}
	return count, err
}

func (w *archiveWriter) finish() error {
	if err := cmp.Or(w.members.Close(), w.buffer.Flush()); err != nil {
		return err
	}
	_, err := io.WriteString(w.to, trailerStart+w.sum.Hex()+"\n")
	return err
}
