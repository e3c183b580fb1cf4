package postgres

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/tieout/tieout/internal/stream/change"
)

const moneyOID = 790

// dataType is a type, with any domains seen through. It never changes once it is made.
type dataType struct {
	kind     change.Column // without a name
	spelling spelling
	modifier int32  // the one that a domain gives its base type, or -1
	sql      string // the base type's name, for a cast
	// operators is the schema of the comparisons of a type from an extension, or "".
	operators string
}

// builtIn has the types that have a Kind of their own. Any other is text.
var builtIn = map[uint32]dataType{
	pgtype.BoolOID:        {sql: "bool", kind: change.Column{Kind: change.Boolean}, spelling: asBoolean},
	pgtype.Int2OID:        {sql: "int2", kind: change.Column{Kind: change.Integer, Size: 16}},
	pgtype.Int4OID:        {sql: "int4", kind: change.Column{Kind: change.Integer, Size: 32}},
	pgtype.Int8OID:        {sql: "int8", kind: change.Column{Kind: change.Integer, Size: 64}},
	pgtype.NumericOID:     {sql: "numeric", kind: change.Column{Kind: change.Decimal}},
	moneyOID:              {sql: "money", kind: change.Column{Kind: change.Decimal, Size: 19, Type: "money"}, spelling: asMoney},
	pgtype.Float4OID:      {sql: "float4", kind: change.Column{Kind: change.Float, Size: 32}, spelling: asFloat},
	pgtype.Float8OID:      {sql: "float8", kind: change.Column{Kind: change.Float, Size: 64}, spelling: asFloat},
	pgtype.TextOID:        {sql: "text", kind: change.Column{Kind: change.Text}},
	pgtype.VarcharOID:     {sql: "varchar", kind: change.Column{Kind: change.Text}},
	pgtype.BPCharOID:      {sql: "bpchar", kind: change.Column{Kind: change.Text, Type: "bpchar"}},
	pgtype.ByteaOID:       {sql: "bytea", kind: change.Column{Kind: change.Bytes}, spelling: asBytes},
	pgtype.DateOID:        {sql: "date", kind: change.Column{Kind: change.Date}},
	pgtype.TimeOID:        {sql: "time", kind: change.Column{Kind: change.Time}},
	pgtype.TimestampOID:   {sql: "timestamp", kind: change.Column{Kind: change.Timestamp}},
	pgtype.TimestamptzOID: {sql: "timestamptz", kind: change.Column{Kind: change.Instant}, spelling: asInstant},
	pgtype.JSONOID:        {sql: "json", kind: change.Column{Kind: change.JSON}},
	pgtype.JSONBOID:       {sql: "jsonb", kind: change.Column{Kind: change.JSON, Type: "jsonb"}},
}

func (t *dataType) column(name string, modifier int32) change.Column {
	c := t.kind
	c.Name = name
	if places := max(modifier, t.modifier); (c.Kind == change.Time || c.Kind == change.Timestamp) && places >= 0 && places <= 3 {
		c.Scale = 3
	}
	// A numeric's modifier is 4 more than its precision in the high half, and its scale, signed, in the low 11 bits.
	if modifier = max(modifier, t.modifier) - 4; t.sql == "numeric" && modifier >= 0 {
		precision, scale := int(modifier>>16), int(modifier&0x7ff^0x400)-0x400
		c.Size, c.Scale = max(precision-min(scale, 0), scale), max(scale, 0)
	}
	return c
}

// types gives the catalogue and the log the same answer for a type.
type types struct {
	moneyScale int
	mu         sync.Mutex
	known      map[uint32]*dataType
}

// find looks a type up. If it has been dropped, it goes by the name that the log gave its base type.
func (ts *types) find(ctx context.Context, q querier, oid uint32, logged string) (*dataType, error) {
	ts.mu.Lock()
	t := ts.known[oid]
	ts.mu.Unlock()
	if t != nil {
		return t, nil
	}
	t, err := ts.lookUp(ctx, q, oid)
	if errors.Is(err, pgx.ErrNoRows) {
		return ts.dropped(logged), nil
	}
	if err != nil {
		return nil, err
	}
	ts.mu.Lock()
	defer ts.mu.Unlock()
	ts.known[oid] = t
	return t, nil
}

func (ts *types) lookUp(ctx context.Context, q querier, oid uint32) (*dataType, error) {
	if t, ok := builtIn[oid]; ok {
		if t.modifier = -1; oid == moneyOID {
			t.kind.Scale = ts.moneyScale
		}
		return &t, nil
	}
	t := &dataType{kind: change.Column{Kind: change.Text}}
	var class, space, name string
	var base, element uint32
	err := q.QueryRow(ctx, `SELECT t.typtype::text, n.nspname, t.typname, format_type(t.oid, -1), t.typbasetype, t.typtypmod,
			CASE WHEN t.typlen = -1 AND t.typstorage <> 'p' THEN t.typelem ELSE 0::oid END
		FROM pg_type t JOIN pg_namespace n ON n.oid = t.typnamespace WHERE t.oid = $1`, oid).Scan(&class, &space, &name, &t.sql, &base, &t.modifier, &element)
	if err != nil {
		return nil, err
	}
	// Users' types go without their schemas, so that shards in different schemas agree.
	switch {
	case class == "d":
		under, err := ts.lookUp(ctx, q, base)
		if err == nil {
			under.modifier = max(under.modifier, t.modifier)
		}
		return under, err
	case space == "pg_catalog":
		t.kind.Type = strings.ReplaceAll(t.sql, `"`, "")
	case class == "e":
		t.kind.Type = "enum"
	case element != 0:
		of, err := ts.lookUp(ctx, q, element)
		if err != nil {
			return nil, err
		}
		if t.kind.Type = of.kind.Type + "[]"; of.kind.Type == "" {
			t.kind.Type = of.sql + "[]"
		}
	case class == "b":
		t.kind.Type, t.operators = name, space
	default:
		t.kind.Type = name
	}
	return t, nil
}

func (ts *types) dropped(name string) *dataType {
	for oid, t := range builtIn {
		if t.sql == name {
			known, _ := ts.lookUp(context.Background(), nil, oid) // it asks no server
			return known
		}
	}
	return &dataType{kind: change.Column{Kind: change.Text, Type: strings.Trim(name, `"`)}, modifier: -1}
}
