//go:build unix

package result

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestANewResultIsAsPrivateAsTheOld(t *testing.T) {
	out := filepath.Join(t.TempDir(), "out")
	must(t, os.Mkdir(out, 0o700))
	f, err := Prepare(out, nil)
	must(t, err)
	must(t, f.WriteFile("a.csv", nil))
	must(t, f.Publish(func() error { return nil }))
	f.Close()
	if info, err := os.Stat(out); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("got %v, %v", info.Mode(), err)
	}
}

func TestAFailedRunRemovesTheFoldersThatItMade(t *testing.T) {
	root := t.TempDir()
	f, err := Prepare(filepath.Join(root, "a", "b", "out"), nil)
	must(t, err)
	must(t, f.WriteFile("a.csv", nil))
	f.Close()
	if left, err := os.ReadDir(root); err != nil || len(left) > 0 {
		t.Errorf("left %v, %v", left, err)
	}
}

func TestTheCurrentFolderIsNotReplaced(t *testing.T) {
	t.Chdir(t.TempDir())
	if _, err := Prepare(".", nil); err == nil || !strings.Contains(err.Error(), "current folder") {
		t.Errorf("got %v", err)
	}
}
