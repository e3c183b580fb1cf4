// Package feed gives the live examples databases to write to, and runs a real watch and capture over them.
//
// The databases are in memory, unless the address of a PostgreSQL or MySQL server is given. The files are the same either way.
package feed

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/stream/change"
)

// Shard is a schema of PostgreSQL's, or a database of MySQL's.
type Shard struct {
	// Source is that of the capture's file, which gives it a connection of the same name.
	Source, Name string
	// SQL has a CREATE TABLE for each table, with a line for each column and the key first.
	SQL string
}

// Null stands for one among a row's values.
const Null = "\x00"

// Write is one row's change.
type Write struct {
	shard, table string
	values       []string
	deletes      bool
}

// Put inserts a row, or replaces the one with its key. Values are spelled as capture does: a decimal has all its places.
func Put(shard, table string, values ...any) Write {
	w := Write{shard: shard, table: table}
	for _, v := range values {
		w.values = append(w.values, fmt.Sprint(v))
	}
	return w
}

// Delete removes a row.
func Delete(shard, table string, key any) Write {
	return Write{shard: shard, table: table, values: []string{fmt.Sprint(key)}, deletes: true}
}

// Cents is an amount with two decimal places.
type Cents int64

func (c Cents) String() string {
	if c < 0 {
		return "-" + (-c).String()
	}
	return fmt.Sprintf("%d.%02d", int64(c)/100, int64(c)%100)
}

// Databases are the shards of an example.
type Databases struct {
	backend
}

type backend interface {
	// Commit makes some writes in one transaction. They must be to shards of one source.
	Commit(ctx context.Context, writes ...Write) error
	// Close drops the shards.
	Close() error
}

// Open makes the shards and their tables: in memory if the address is "", and else on that server, which must not have them yet.
func Open(ctx context.Context, address string, shards ...Shard) (*Databases, error) {
	if address == "" {
		return &Databases{openMemory(shards)}, nil
	}
	s, err := openServer(ctx, address, shards)
	if err != nil {
		return nil, err
	}
	return &Databases{s}, nil
}

// Unpack copies an example's files into a new folder.
func Unpack(dir string, files fs.FS) error {
	err := os.Mkdir(dir, 0o777)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists already; remove it, or name another with -dir", dir)
	}
	if err != nil {
		return err
	}
	return os.CopyFS(dir, files)
}

type table struct {
	name, body string
	columns    []change.Column
}

var (
	createTable = regexp.MustCompile(`(?is)create table (\w+) \((.*?)\n\);`)
	columnLine  = regexp.MustCompile(`(?m)^\s+(\w+)\s+(\w+)(?:\((\d+), ?(\d+)\))?`)
	kinds       = map[string]change.Kind{
		"bigint": change.Integer, "integer": change.Integer, "numeric": change.Decimal, "date": change.Date, "timestamp": change.Timestamp,
	}
)

func (s Shard) tables() (tables []table) {
	for _, statement := range createTable.FindAllStringSubmatch(s.SQL, -1) {
		t := table{name: statement[1], body: statement[2]}
		for _, line := range columnLine.FindAllStringSubmatch(t.body, -1) {
			c := change.Column{Name: line[1], Kind: kinds[strings.ToLower(line[2])]}
			if c.Kind == "" {
				c.Kind = change.Text
			}
			c.Size, _ = strconv.Atoi(line[3]) // 0 if it has none
			c.Scale, _ = strconv.Atoi(line[4])
			t.columns = append(t.columns, c)
		}
		tables = append(tables, t)
	}
	return tables
}
