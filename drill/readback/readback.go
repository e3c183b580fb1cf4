//go:build integration

// Package readback reads sources and their copies with the databases' own clients, and compares them, for the drills.
package readback

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Row has a row's columns, without those that are null.
type Row map[string]string

// Table has rows by their identity.
type Table map[string]Row

// Query returns rows as their database spells them.
func Query(ctx context.Context, db *sql.DB, text string) (all []Row, err error) {
	rows, err := db.QueryContext(ctx, text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", text, err)
	}
	defer func() { err = errors.Join(err, rows.Err(), rows.Close()) }()
	names, err := rows.Columns()
	cells, places := make([]sql.NullString, len(names)), make([]any, len(names))
	for i := range cells {
		places[i] = &cells[i]
	}
	for err == nil && rows.Next() {
		row := Row{}
		err, all = rows.Scan(places...), append(all, row)
		for i, cell := range cells {
			if cell.Valid {
				row[names[i]] = cell.String
			}
		}
	}
	return all, err
}

// Execute runs statements until one fails.
func Execute(ctx context.Context, db *sql.DB, statements ...string) error {
	for _, s := range statements {
		if _, err := db.ExecContext(ctx, s); err != nil {
			return fmt.Errorf("%.200s: %w", s, err)
		}
	}
	return nil
}

// Differs returns nil if a copy has just these rows.
func (c Table) Differs(copied Table) error {
	var wrong []string
	for id, row := range c {
		if !maps.Equal(row, copied[id]) {
			wrong = append(wrong, fmt.Sprintf("%s is %v, and should be %v", id, copied[id], row))
		}
	}
	for id, row := range copied {
		if c[id] == nil {
			wrong = append(wrong, fmt.Sprintf("%s is %v, and should be absent", id, row))
		}
	}
	if len(wrong) == 0 {
		return nil
	}
	slices.Sort(wrong)
	return fmt.Errorf("%d of %d rows differ:\n%s", len(wrong), len(c), strings.Join(wrong[:min(len(wrong), 5)], "\n"))
}

func (v Row) String() string {
	if v == nil {
		return "absent"
	}
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(v)) {
		parts = append(parts, fmt.Sprintf("%s=%.30q", name, v[name]))
	}
	return strings.Join(parts, " ")
}
