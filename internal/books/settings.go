package books

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/books/blob"
	"github.com/tieout/tieout/internal/connect/location"
	"github.com/tieout/tieout/internal/fault"
)

// The settings of the books as a whole. They belong to the place, and no backup carries them.
const (
	settingID        = "id"
	settingFormat    = "format"
	settingFiles     = "files"          // a URL, an absolute path, or one within the books' folder
	settingRevisions = "revisions_used" // no series had a higher revision before the last restore
)

// A setting of each workspace.
const settingRetention = "retention_days"

const storeSetting = `INSERT INTO settings (workspace, name, value) VALUES ($1, $2, $3)
	ON CONFLICT (workspace, name) DO UPDATE SET value = excluded.value`

func (b *Books) readSettings(ctx context.Context) (map[string]string, error) {
	rows, err := b.db.QueryContext(ctx, `SELECT name, value FROM settings WHERE workspace = ''`)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }() // Err has what matters
	settings := map[string]string{}
	for rows.Next() {
		var name, value string
		if err := rows.Scan(&name, &value); err != nil {
			return nil, err
		}
		settings[name] = value
	}
	return settings, rows.Err()
}

// found gives new books their ID, unless an earlier attempt did, and then their place for files.
func (b *Books) found(ctx context.Context, id string) error {
	set := func(name, value string) error {
		_, err := b.db.ExecContext(ctx, storeSetting, "", name, value)
		return err
	}
	b.id = cmp.Or(id, strings.ToLower(rand.Text()))
	if err := set(settingID, b.id); err != nil {
		return err
	}
	place, err := b.filesSetting(b.options.Files)
	if err != nil {
		return err
	}
	files, err := b.store(ctx, place)
	if err != nil {
		return err
	}
	defer files.Close()
	if err := files.Claim(ctx); err != nil {
		return err
	}
	if err := set(settingFiles, place); err != nil {
		return err
	}
	return set(settingFormat, strconv.Itoa(Format))
}

// filesSetting spells a place for files as the books record it. One inside their folder moves with it.
func (b *Books) filesSetting(given string) (string, error) {
	if given == "" {
		return b.home.defaultFiles(b.id)
	}
	if location.IsURL(given) {
		return strings.TrimRight(given, "/"), nil
	}
	path, err := b.options.Resolver.Path(given, true)
	if inside, _ := filepath.Rel(b.home.dir(), path); err == nil && !b.postgres && filepath.IsLocal(inside) {
		return filepath.ToSlash(inside), nil
	}
	return path, err
}

func (b *Books) filesPlace(setting string) string {
	if location.IsURL(setting) || filepath.IsAbs(setting) {
		return setting
	}
	return filepath.Join(b.home.dir(), setting)
}

func (b *Books) store(ctx context.Context, setting string) (*blob.Store, error) {
	files, err := blob.Open(ctx, b.filesPlace(setting), b.options.Resolver)
	if err == nil {
		files.Owner, files.Hold = b.id, b.hold
	}
	return files, err
}

// checkFiles refuses options that name another place for files than the books have.
func (b *Books) checkFiles(setting string) error {
	if b.options.Files == "" {
		return nil
	}
	given, err := b.filesSetting(b.options.Files)
	if err != nil || given == setting {
		return err
	}
	if same, _ := b.filesSetting(b.filesPlace(setting)); same == given { // through a link
		return nil
	}
	return b.refuse("these books keep their files in "+b.filesPlace(setting), "leave --files out; if the files have moved, say where with tieout books set --files")
}

// MoveFiles records the place to which the books' files have been moved, and returns it with whether
// that is news. It holds for those who open the books afterwards. The place must have all the files.
func (tx *Tx) MoveFiles(to string) (place string, changed bool, err error) {
	setting, err := tx.books.filesSetting(to)
	if err != nil {
		return "", false, err
	}
	files, err := tx.books.store(tx.Ctx, setting)
	if err != nil {
		return "", false, err
	}
	defer files.Close()
	if err = files.Reach(tx.Ctx); err == nil {
		err = tx.EachFile(func(f blob.File) error { return files.Find(tx.Ctx, f) })
	}
	if errors.Is(err, blob.ErrElsewhere) || errors.Is(err, blob.ErrMissing) || errors.Is(err, blob.ErrDamaged) {
		err = &fault.Error{Place: fault.Place{File: files.String()}, Problem: "the books' files are not all here", Mend: "first copy or move everything from their old place"}
	}
	if err != nil {
		return "", false, err
	}
	n, err := tx.Exec(`UPDATE settings SET value = $2 WHERE workspace = '' AND name = $1 AND value <> $2`, settingFiles, setting)
	return files.String(), n > 0, err
}

// CurrentFiles returns a store at the place that the books record now, which the caller closes.
func (tx *Tx) CurrentFiles() (*blob.Store, error) {
	var setting string
	if _, err := tx.Get(`SELECT value FROM settings WHERE workspace = '' AND name = $1`, []any{settingFiles}, &setting); err != nil {
		return nil, err
	}
	return tx.books.store(tx.Ctx, setting)
}

// EachFile visits once each file that any workspace keeps.
func (tx *Tx) EachFile(visit func(blob.File) error) error {
	return tx.Each(`SELECT digest, max(bytes) FROM files GROUP BY digest ORDER BY digest`, nil, func(scan Scan) error {
		var f blob.File
		if err := scan(&f.Digest, &f.Bytes); err != nil {
			return err
		}
		return visit(f)
	})
}

// Retention returns for how many days before a series' latest business date the workspace keeps files. 0 is for ever.
func (tx *Tx) Retention() (days int, err error) {
	_, err = tx.Get(`SELECT value FROM settings WHERE workspace = $1 AND name = $2`, []any{tx.Workspace, settingRetention}, &days)
	return days, err
}

// SetRetention changes it. The caller logs that.
func (tx *Tx) SetRetention(days int) error {
	_, err := tx.Exec(storeSetting, tx.Workspace, settingRetention, strconv.Itoa(days))
	return err
}
