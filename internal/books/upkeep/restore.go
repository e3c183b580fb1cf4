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
	// Forgotten are the approved settlements that the books had and the backup lacks.
	Forgotten []Approval `json:"forgotten_settlements,omitempty"`
	// Warning is always given, since new books cannot know what others have approved since.
	Warning string `json:"warning"`
}

// Restoring is the detail of the log's entry "restore".
type Restoring struct {
	Checksum string `json:"checksum"`
	At       string `json:"backed_up_at"`
	// Replaced is the head of the log that the workspace had until then, if it had one.
	Replaced string `json:"replaced_head,omitempty"`
	// Forgotten are those of all workspaces, since one that the backup lacks has no log.
	Forgotten []Approval `json:"forgotten_settlements,omitempty"`
}

// Approval names an approved settlement.
type Approval struct {
	Workspace string `json:"workspace"`
	ID        int64  `json:"id"`
	Name      string `json:"name"`
	Through   string `json:"through"`
	Digest    string `json:"digest"`
	PayOn     string `json:"pay_on"`
}

// approvals returns those of all workspaces.
func approvals(tx *books.Tx) (all []Approval, err error) {
	err = tx.Each(`SELECT workspace, id, name, through, content, pay_on FROM settlements WHERE state = 'approved' ORDER BY workspace, id`, nil, func(scan books.Scan) error {
		var a Approval
		err := scan(&a.Workspace, &a.ID, &a.Name, &a.Through, &a.Digest, &a.PayOn)
		all = append(all, a)
		return err
	})
	return all, err
}

// Restore puts a backup in the place of all that the books hold, whole or not at all. Unless replace is set,
// they must hold nothing but settings. The files that only the old record kept are left for a prune.
func Restore(ctx context.Context, s books.Session, a *Archive, replace bool) (*Restored, error) {
	tables, err := books.Tables(ctx)
	if err != nil {
		return nil, err
	}
	heads := map[string]string{}
	var approved []Approval
	admit := func(tx *books.Tx) (err error) {
		if !replace {
			if err := requireEmpty(tx, tables, s.String()); err != nil {
				return err
			}
		}
		if approved, err = approvals(tx); err != nil {
			return err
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
	done := &Restored{
		Contents: Contents{File: a.path, At: a.At, Checksum: a.checksum, Bytes: a.size + trailerLength}, Books: s.String(),
		Warning: "these books know of no settlement approved after " + a.At + ", and would pay its rows again; " +
			"compare tieout settle list with what the bank has been sent before you send another",
	}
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
			known, err := approvals(tx)
			if err != nil {
				return err
			}
			done.Forgotten = slices.DeleteFunc(slices.Clone(approved), func(was Approval) bool { return slices.Contains(known, was) })
			_, err = tx.Log("restore", "books", Restoring{a.checksum, a.At, heads[tx.Workspace], done.Forgotten})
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
