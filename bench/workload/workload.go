// Package workload generates jobs whose result is known by construction.
//
// Each is a folder of data, plan.yaml and truth.json. The same size and seed
// give the same bytes. The truth is written last, so a folder that has it is whole.
package workload

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"
)

// PlanFile is the plan's name in a job's folder.
const PlanFile = "plan.yaml"

// Generator writes a job of about so many rows a side.
type Generator func(dir string, rows, seed uint64) error

// writeFiles fills files side by side. It syncs them, or the kernel would
// still be writing them out while the first run is timed.
func writeFiles(dir string, files map[string]func(*bufio.Writer)) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	var group errgroup.Group
	for name, fill := range files {
		group.Go(func() error {
			f, err := os.Create(filepath.Join(dir, name))
			if err != nil {
				return err
			}
			w := bufio.NewWriterSize(f, 1<<20)
			fill(w)
			return errors.Join(w.Flush(), f.Sync(), f.Close())
		})
	}
	return group.Wait()
}

// shuffled is a permutation of the numbers below rows.
func shuffled(i, rows uint64) uint64 {
	const stride = 2654435761 // a prime above any row count
	return i * stride % rows
}

func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

func money(cents int) string {
	sign := ""
	if cents < 0 {
		sign, cents = "-", -cents
	}
	return fmt.Sprintf("%s%d.%02d", sign, cents/100, cents%100)
}
