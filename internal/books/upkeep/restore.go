package upkeep

import (
	"bytes"
	"context"
	"io"
	"slices"

	"github.com/klauspost/compress/zstd"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/fault"
)

const restoring = "books.restore"

// Restored is a backup that books now hold.
type Restored struct {
	Contents
	Books string `json:"books"`
}

// Restoring is the detail of the log's entry "restore".
type Restoring struct {
	Checksum string `json:"checksum"`
	At       string `json:"backed_up_at"`
	// Replaced is the head of the log that the workspace had until then, if it had one.
	Replaced string `json:"replaced_head,omitempty"`
}

// Restore puts a backup in the place of all that the books hold, whole or not at all. Unless replace is set,
// they must hold nothing but settings. The files that only the old record kept are left for a prune.
func Restore(ctx context.Context, s books.Session, a *Archive, replace bool) (*Restored, error) {
	tables, err := books.Tables(ctx)
	if err != nil {
		return nil, err
	}
	heads := map[string]string{}
	admit := func(tx *books.Tx) error {
		if !replace {
			if err := requireEmpty(tx, tables, s.String()); err != nil {
				return err
			}
		}
		return tx.Each(`SELECT workspace, hash FROM log_heads`, nil, func(scan books.Scan) error {
			var workspace, hash string
			err := scan(&workspace, &hash)
			heads[workspace] = hash
			return err
		})
	}
	if err := s.Read(ctx, restoring, admit); err != nil { // before the slow part, and again once it is alone
		return nil, err
	}
	done := &Restored{Contents{File: a.path, At: a.At, Checksum: a.checksum, Bytes: a.size + trailerLength}, s.String()}
	err = a.each(filesFolder, func(name string, content io.Reader) error {
		f, err := s.Files.Add(ctx, content)
		if done.Files++; err == nil && f.Digest != name {
			return a.damaged("the file " + fault.Quote(name) + " does not have that digest")
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	err = s.Replace(ctx, restoring, books.Replacement{
		Schema: a.Schema,
		Before: admit,
		Rows: func(t books.Table, add func([]any) error) error {
			return a.rows(t, func(row []any) error {
				done.Rows++
				return add(row)
			})
		},
		After: func(tx *books.Tx) error {
			done.Workspaces = append(done.Workspaces, tx.Workspace)
			_, err := tx.Log("restore", "books", Restoring{a.checksum, a.At, heads[tx.Workspace]})
			return err
		},
	})
	if err != nil {
		return nil, err
	}
	return done, nil
}

func requireEmpty(tx *books.Tx, tables []books.Table, where string) error {
	for _, t := range tables {
		query := `SELECT 1 FROM ` + t.Name
		switch t.Name {
		case "settings", "workspaces", "log_heads":
			continue
		case "log":
			query += ` WHERE action <> 'set'`
		}
		if found, err := tx.Get(query+` LIMIT 1`, nil, new(int)); err != nil {
			return err
		} else if found {
			return &fault.Error{
				Place:   fault.Place{File: where},
				Problem: "these books are not empty",
				Mend:    "restore into new books, or give --replace to lose what all their workspaces hold now",
			}
		}
	}
	return nil
}

// rows hands add the rows of a table.
func (a *Archive) rows(t books.Table, add func([]any) error) error {
	i := slices.IndexFunc(a.Tables, func(listed books.Table) bool { return listed.Name == t.Name })
	if i < 0 || !slices.Equal(a.Tables[i].Columns, t.Columns) {
		return a.damaged("its table " + t.Name + " is not as its schema has it")
	}
	unpacker, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(mostPieceBytes))
	if err != nil {
		return err
	}
	defer unpacker.Close()
	var packed bytes.Buffer
	var piece []byte
	row := make([]any, len(t.Columns))
	return a.each(tablesFolder+t.Name+"/", func(_ string, content io.Reader) (err error) {
		packed.Reset()
		if _, err = packed.ReadFrom(io.LimitReader(content, mostPieceBytes)); err == nil {
			piece, err = unpacker.DecodeAll(packed.Bytes(), piece[:0])
		}
		for rest := piece; err == nil && len(rest) > 0; {
			if rest, err = readRow(rest, row); err == nil {
				if err := add(row); err != nil {
					return err
				}
			}
		}
		if err != nil {
			return a.damaged(err)
		}
		return nil
	})
}
