//go:build unix

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/tieout/tieout/bench/rig"
	"github.com/tieout/tieout/bench/workload"
)

// installPeers puts the newest Polars and DuckDB in the cache, unless a Python
// that has them was given or is there already.
func (b *bench) installPeers(ctx context.Context) error {
	if b.python != "" {
		return nil
	}
	env, err := filepath.Abs(filepath.Join(rig.Cache, "peers"))
	if err != nil {
		return err
	}
	b.python = filepath.Join(env, "bin", "python")
	if exec.CommandContext(ctx, b.python, "-c", "import polars, duckdb").Run() == nil {
		return nil
	}
	if err := os.RemoveAll(env); err != nil {
		return err
	}
	steps := [][]string{{"python3", "-m", "venv", env}, {b.python, "-m", "pip", "install", "polars", "duckdb"}}
	// PyPI has the newest releases, so micromamba is only for a machine without pip.
	if exec.CommandContext(ctx, "python3", "-c", "import ensurepip").Run() != nil {
		steps = [][]string{{"micromamba", "create", "-y", "-p", env, "-c", "conda-forge", "polars", "python-duckdb"}}
	}
	log.Print("installing Polars and DuckDB in ", env)
	for _, step := range steps {
		if output, err := exec.CommandContext(ctx, step[0], step[1:]...).CombinedOutput(); err != nil {
			return fmt.Errorf("%s%s: %w; install polars and duckdb yourself, and give PYTHON=path", output, step[0], err)
		}
	}
	return nil
}

func (b *bench) peer(ctx context.Context, name string, j job) (entrant, error) {
	version, err := exec.CommandContext(ctx, b.python, "-c", fmt.Sprintf("import %s as peer; print(peer.__version__)", name)).Output()
	if err != nil {
		return entrant{}, fmt.Errorf("%s cannot import %s: %w; leave out PYTHON to have it installed", b.python, name, err)
	}
	out := filepath.Join(b.work, "peer-result")
	return entrant{
		name:    name + " " + strings.TrimSpace(string(version)),
		command: []string{b.python, filepath.Join("bench", "peers.py"), name, j.dir, out},
		out:     out,
		check: func(stdout []byte) error {
			found := workload.Truth{Read: j.truth.Read} // the peers keep no account of what they read
			if err := json.Unmarshal(stdout, &found); err != nil {
				return err
			}
			return j.truth.Check(found)
		},
	}, nil
}
