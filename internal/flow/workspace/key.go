package workspace

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/access"
	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/internal/fault"
)

const (
	keyBytes   = 32
	keyPrefix  = "tieout-key-1:"
	newKeyNote = "A new key is in "
)

// Key says where the key of a workspace's encrypted columns is. It is zero until one is needed.
type Key struct {
	File        string `json:"file"`
	Fingerprint string `json:"fingerprint"`
}

func keyOf(tx *books.Tx) (k Key, err error) {
	_, err = tx.Get(`SELECT file, fingerprint FROM workspace_keys WHERE workspace = $1`, []any{access.Governing(tx)}, &k.File, &k.Fingerprint)
	return k, err
}

// load never makes a key in place of one that is lost, since new values would then not join with old ones.
func (k Key) load() (*sealer, error) {
	e := &fault.Error{Place: fault.Place{File: k.File}, Mend: "put the workspace's key there, or say where it is with tieout workspace key FILE"}
	text, err := os.ReadFile(k.File)
	if err != nil {
		e.Problem, e.Cause = "cannot read the key of encrypted columns: "+disk.Cause(err).Error(), err
		return nil, e
	}
	key := parseKey(text)
	if key == nil {
		e.Problem = "this is not a key of encrypted columns"
		return nil, e
	}
	s, err := newSealer(key)
	if err == nil && k.Fingerprint != "" && k.Fingerprint != s.fingerprint {
		e.Problem = "this is not the key that the workspace's columns are encrypted with"
		return nil, e
	}
	return s, err
}

// parseKey returns nil for what is not a key's file.
func parseKey(text []byte) []byte {
	digits, ours := strings.CutPrefix(strings.TrimSpace(string(text)), keyPrefix)
	if key, err := hex.DecodeString(digits); ours && err == nil && len(key) == keyBytes {
		return key
	}
	return nil
}

// PlaceKey says where the key is. If the workspace has none yet and the file is not there, it makes one.
func PlaceKey(ctx context.Context, s books.Session, file string) (*Change, error) {
	change := new(Change)
	return change, administer(ctx, s, "workspace.key", "place the key", func(tx *books.Tx) error { return change.placeKey(tx, s.Books, file) })
}

// placeKey with no file keeps the key that there is, or else makes one in the usual place.
func (c *Change) placeKey(tx *books.Tx, b *books.Books, file string) error {
	before, err := keyOf(tx)
	folder, folderErr := b.Folder()
	if err = cmp.Or(err, folderErr); err != nil {
		return err
	}
	if file = cmp.Or(file, before.File); file == "" && keysFolder() == "" {
		return &fault.Error{Problem: "this user has no folder for a key", Mend: "choose a place with tieout workspace key FILE"}
	}
	k := Key{resolved(cmp.Or(file, filepath.Join(keysFolder(), b.ID(), folderName(tx.Workspace)+".key"))), before.Fingerprint}
	if within(resolved(folder), k.File) || within(resolved(b.Files.String()), k.File) {
		return &fault.Error{Place: fault.Place{File: k.File}, Problem: "a key among the books would go with every copy of them", Mend: "keep it somewhere else"}
	}
	if _, err := os.Stat(k.File); errors.Is(err, fs.ErrNotExist) && before.File == "" {
		if err := makeKey(k.File); err != nil {
			return &fault.Error{Place: fault.Place{File: k.File}, Problem: "cannot write a key: " + disk.Cause(err).Error(), Mend: "choose a place with tieout workspace key FILE", Cause: err}
		}
		c.Notes = append(c.Notes, newKeyNote+k.File+". Keep a copy: no backup of the books has it, and without it encrypted values are lost.")
	}
	loaded, err := k.load()
	if err != nil {
		return err
	}
	if k.Fingerprint, c.Summary = loaded.fingerprint, "The key is in "+k.File; k == before {
		return nil
	}
	if err := tx.Put(`workspace_keys (workspace, file, fingerprint)`, books.Replacing("workspace", "file"), []any{tx.Workspace, k.File, k.Fingerprint}); err != nil {
		return err
	}
	return c.log(tx, "workspace.key", k.Fingerprint, k)
}

// makeKey has the whole file on disk before the books name it, and replaces none.
func makeKey(path string) error {
	dir, key := filepath.Dir(path), make([]byte, keyBytes)
	_, _ = rand.Read(key) // it never fails
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(dir, ".key-")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	_, err = draft.WriteString(keyPrefix + hex.EncodeToString(key) + "\n")
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return cmp.Or(os.Link(draft.Name(), path), disk.SyncFolder(dir), disk.SyncFolder(filepath.Dir(dir)))
}
