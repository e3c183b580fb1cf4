//go:build integration

package servers

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

// Conda installs a conda-forge package, such as "rclone" or "mysql-server=8",
// unless it is there already. Its programs are in bin under the folder returned.
func Conda(spec string) (string, error) {
	return Install(strings.ReplaceAll(spec, "=", "-"), func(dir string) error {
		micromamba, err := exec.LookPath("micromamba")
		if err != nil {
			return errors.New("the integration tests install their servers with micromamba, which is not on the PATH")
		}
		return Run(exec.Command(micromamba, "create", "--yes", "--quiet", "--prefix", dir, "--channel", "conda-forge", spec))
	})
}

// Install has create make a folder in the repository's .cache/servers, once,
// however many test processes ask at the same time.
func Install(name string, create func(dir string) error) (string, error) {
	module, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("finding the repository: %w", err)
	}
	dir := filepath.Join(filepath.Dir(strings.TrimSpace(string(module))), ".cache", "servers", name)
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return "", err
	}
	lock := flock.New(dir + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer func() { _ = lock.Unlock() }()

	done := filepath.Join(dir, ".installed")
	if _, err := os.Stat(done); err == nil {
		return dir, nil
	}
	if err := os.RemoveAll(dir); err != nil { // what an interrupted attempt left
		return "", err
	}
	if err := create(dir); err != nil {
		return "", fmt.Errorf("installing %s: %w", name, err)
	}
	return dir, os.WriteFile(done, nil, 0o644)
}

// Run runs a command to its end, and puts its output in the error if it fails.
func Run(cmd *exec.Cmd) error {
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", filepath.Base(cmd.Path), err, tail(output))
	}
	return nil
}

func tail(output []byte) string {
	const most = 8 << 10
	return string(output[max(0, len(output)-most):])
}
