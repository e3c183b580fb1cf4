package bookkeeping

import (
	"bytes"
	"crypto/sha256"
	"encoding/csv"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tieout/tieout/bench/rig"
	"github.com/tieout/tieout/drill/trade"
)

// papers returns the files in a folder of a settlement's papers, with a digest of each.
func (o *office) papers(folder string) (state, error) {
	s, dir := state{}, filepath.Join(o.papersDir(), folder)
	if _, err := os.Stat(dir); folder == "" || errors.Is(err, fs.ErrNotExist) {
		return s, nil
	}
	files := os.DirFS(dir)
	return s, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, name)
		s["the folder"] = append(s["the folder"], fmt.Sprintf("%s %.8x", name, sha256.Sum256(moment.ReplaceAll(content, nil))))
		return err
	})
}

// instruction is one payment that the bank is told to make.
type instruction struct {
	from, to, currency string
	cents              int64
}

// checkPayments plays a bank that is sent every instruction in every folder, and that
// knows a repeat only by its end-to-end ID. Each party must end with what it is owed.
func (o *office) checkPayments(owed map[trade.Purse]int64) (payments int, err error) {
	folders, err := rig.Names(o.papersDir())
	if err != nil {
		return 0, err
	}
	made, gained := map[string]instruction{}, map[trade.Purse]int64{}
	for _, folder := range folders {
		if strings.HasPrefix(folder, ".") {
			return 0, fmt.Errorf("the unfinished papers %s outlasted the command's repeat", folder)
		}
		instructions, err := readInstructions(filepath.Join(o.papersDir(), folder, "payments.csv"))
		if err != nil {
			return 0, err
		}
		for id, in := range instructions {
			if earlier, repeated := made[id]; repeated && earlier != in {
				return 0, fmt.Errorf("the payment %s is %v in %s, and %v elsewhere", id, in, folder, earlier)
			}
			made[id] = in
		}
	}
	for _, in := range made {
		gained[trade.Purse{Party: in.from, Currency: in.currency}] -= in.cents
		gained[trade.Purse{Party: in.to, Currency: in.currency}] += in.cents
	}
	for _, purse := range slices.Concat(slices.Collect(maps.Keys(owed)), slices.Collect(maps.Keys(gained))) {
		if gained[purse] != owed[purse] {
			return 0, fmt.Errorf("%s was paid %s %s, and is owed %s", purse.Party, trade.Decimal(gained[purse]), purse.Currency, trade.Decimal(owed[purse]))
		}
	}
	return len(made), nil
}

// readInstructions returns a file's payments by their end-to-end IDs. A draft has no such file.
func readInstructions(path string) (map[string]instruction, error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	records, err := csv.NewReader(bytes.NewReader(bytes.TrimPrefix(content, []byte("\uFEFF")))).ReadAll()
	if err != nil || len(records) == 0 {
		return nil, errors.Join(fmt.Errorf("%s cannot be read", path), err)
	}
	instructions := map[string]instruction{}
	for _, record := range records[1:] {
		cell := map[string]string{}
		for i, heading := range records[0] {
			cell[heading] = record[i]
		}
		id := cell["end_to_end_id"]
		cents, err := strconv.ParseInt(strings.Replace(cell["amount"], ".", "", 1), 10, 64)
		if _, repeated := instructions[id]; err != nil || repeated || cents <= 0 || trade.Decimal(cents) != cell["amount"] {
			return nil, fmt.Errorf("%s has a payment with no ID of its own, or with a bad amount: %q", path, record)
		}
		instructions[id] = instruction{cell["from"], cell["to"], cell["currency"], cents}
	}
	return instructions, nil
}
