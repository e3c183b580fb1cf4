package shell

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// Prepare makes a new folder with an example's data, by name, and its definitions.
func Prepare(dir string, data map[string]string, definitions fs.FS) error {
	err := os.Mkdir(dir, 0o777)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists already; remove it, or name another with -dir", dir)
	}
	for _, name := range slices.Sorted(maps.Keys(data)) { // so that a marker is written after its file
		if path := filepath.Join(dir, name); err == nil {
			err = cmp.Or(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(data[name]), 0o666))
		}
	}
	if err != nil {
		return err
	}
	return os.CopyFS(dir, definitions)
}
