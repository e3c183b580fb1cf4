package workload

import (
	"bufio"
	"encoding/csv"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// link stands for two rows, counted from 0, being in one match. The sum of all
// links says who was matched with whom, in eight bytes.
func link(left, right uint64) uint64 { return mix((left+1)<<32 | right) }

func sumLinks(dir string) (sum uint64, err error) {
	err = EachMatch(dir, func(_ string, lines [2][]int) error {
		for _, left := range lines[0] {
			for _, right := range lines[1] {
				sum += link(uint64(left-2), uint64(right-2))
			}
		}
		return nil
	})
	return sum, err
}

// EachMatch streams the matches of a result whose sides have one file each.
func EachMatch(dir string, visit func(pass string, lines [2][]int) error) error {
	f, err := os.Open(filepath.Join(dir, "matches.csv"))
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }() // it was only read
	matches := csv.NewReader(bufio.NewReader(f))
	for _, err = matches.Read(); err == nil; {
		var record []string
		if record, err = matches.Read(); err != nil {
			break
		}
		var lines [2][]int
		for side := range lines {
			for name := range strings.FieldsSeq(record[1+side]) {
				line, err := strconv.Atoi(name)
				if err != nil {
					return err
				}
				lines[side] = append(lines[side], line)
			}
		}
		err = visit(record[0], lines)
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
