// Package image decodes the row images of a binary log into change.Row, by the table
// map that comes before them, and so with the columns that the table had then.
package image

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/source/mysql/charset"
)

// ErrNoMetadata is a table map without the names of its columns.
var ErrNoMetadata = errors.New("the log does not name its columns")

// Layout is how a table's rows are written.
type Layout struct {
	Columns []change.Column
	Key     []string
	// fields has one for each column, and then the server's hidden ones.
	fields []field
}

// Dialect is what a table map leaves to the server.
type Dialect struct {
	MariaDB bool
	// Charset returns the character set of a collation.
	Charset func(collation int) (*charset.Charset, error)
}

// The kinds of optional metadata.
const (
	metaSigns            = 1
	metaUsualCharset     = 2
	metaCharsets         = 3
	metaNames            = 4
	metaSetLabels        = 5
	metaEnumLabels       = 6
	metaKey              = 8
	metaPrefixedKey      = 9
	metaUsualEnumCharset = 10
	metaEnumCharsets     = 11
)

// hashColumn is what MariaDB adds, unseen, for a unique index on long values.
var hashColumn = regexp.MustCompile(`^DB_ROW_HASH_\d+$`)

// Parse reads a table map from its count of columns on. The layout keeps none of its bytes.
func Parse(tableMap []byte, d Dialect) (*Layout, error) {
	c := Cursor{Rest: tableMap}
	types := c.Take(c.Packed())
	sizes := Cursor{Rest: c.Take(c.Packed())}
	c.Take((len(types) + 7) / 8) // which may be null
	var meta [metaEnumCharsets + 1]Cursor
	for len(c.Rest) > 0 {
		if kind, value := c.Int(1), c.Take(c.Packed()); kind < len(meta) {
			meta[kind].Rest = value
		}
	}
	switch {
	case c.Short || len(types) == 0:
		return nil, ErrDamaged
	case meta[metaNames].Rest == nil:
		return nil, ErrNoMetadata
	}
	l := &Layout{Columns: make([]change.Column, len(types)), fields: make([]field, len(types))}
	texts := collations(&meta[metaUsualCharset], &meta[metaCharsets])
	choices := collations(&meta[metaUsualEnumCharset], &meta[metaEnumCharsets])
	signs, numbers := meta[metaSigns].Rest, 0
	for i, typ := range types {
		f, name := &l.fields[i], string(charset.UTF8.Decode(nil, meta[metaNames].Take(meta[metaNames].Packed())))
		err := f.measure(typ, &sizes)
		switch {
		case err != nil:
		case f.hasSign():
			if numbers/8 >= len(signs) {
				return nil, ErrDamaged
			}
			f.unsigned = signs[numbers/8]&(0x80>>(numbers%8)) != 0
			numbers++
		case f.typ == typeEnum:
			err = f.label(&meta[metaEnumLabels], choices(), d)
		case f.typ == typeSet:
			err = f.label(&meta[metaSetLabels], choices(), d)
		case f.typ == typeGeometry && d.MariaDB:
			texts()
		case f.typ == typeString || f.typ == typeVarchar || f.typ == typeBlob:
			if collation := texts(); collation != binaryCollation {
				f.charset, err = d.Charset(collation)
			}
		}
		if err != nil {
			return nil, fmt.Errorf("column %s: %w", name, err)
		}
		l.Columns[i] = f.column()
		l.Columns[i].Name = name
	}
	for key := &meta[metaKey]; len(key.Rest) > 0; {
		l.addToKey(key)
	}
	for key := &meta[metaPrefixedKey]; len(key.Rest) > 0; key.Packed() {
		l.addToKey(key)
	}
	for _, m := range append(meta[:], sizes) {
		if m.Short {
			return nil, ErrDamaged
		}
	}
	for last := len(types) - 1; d.MariaDB && last > 0 && hashColumn.MatchString(l.Columns[last].Name); last-- {
		l.Columns = l.Columns[:last]
	}
	return l, nil
}

func (l *Layout) addToKey(key *Cursor) {
	if at := key.Packed(); at >= 0 && at < len(l.Columns) {
		l.Key = append(l.Key, l.Columns[at].Name)
	} else {
		key.Short = true
	}
}

// collations gives those of some columns in turn. They are either all listed, or one is usual and the exceptions are.
func collations(usual, listed *Cursor) func() int {
	if usual.Rest == nil {
		return listed.Packed
	}
	most, exceptions, at := usual.Packed(), map[int]int{}, -1
	for len(usual.Rest) > 0 {
		place := usual.Packed()
		exceptions[place] = usual.Packed()
	}
	return func() int {
		at++
		if collation, ok := exceptions[at]; ok {
			return collation
		}
		return most
	}
}

func (f *field) label(labels *Cursor, collation int, d Dialect) error {
	set, err := d.Charset(collation)
	for n := labels.Packed(); err == nil && n > 0 && !labels.Short; n-- {
		f.labels = append(f.labels, set.Decode(nil, labels.Take(labels.Packed())))
	}
	return err
}
