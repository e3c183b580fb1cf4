package index

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/change"
)

const (
	longestLine = 256 << 20
	// deepestLine leaves room above the body of a webhook, which has four levels.
	deepestLine = 64
)

// VerifyReceived is Verify for what a consumer was given. Each line of the file is a change or a safe
// point as tail prints them, or the body of a webhook. The comparison ends at the file's last safe point, if it has any.
func (x *Index) VerifyReceived(ctx context.Context, file io.Reader, name string, q Query, tell func(Finding) error) (*Report, error) {
	return x.compare(ctx, q, tell, func(c *comparison) error {
		r := receiver{comparison: c}
		// PowerShell saves a program's output as UTF-16.
		lines := bufio.NewScanner(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
		lines.Buffer(nil, longestLine)
		place := fault.Place{File: name, Line: 1}
		for ; lines.Scan() && ctx.Err() == nil; place.Line++ {
			if damage := r.line(bytes.TrimSpace(lines.Bytes())); damage != nil && r.failed == nil {
				r.failed = c.damaged(place.String(), damage)
			}
			if r.failed != nil {
				return r.failed
			}
		}
		if err := lines.Err(); err != nil {
			return &fault.Error{Place: place, Problem: "cannot read this line: " + err.Error(), Mend: "give a file of JSON Lines, each of 256 MiB at most", Cause: err}
		}
		switch {
		case r.safe == 0:
		case r.safe+1 < c.to:
			c.to = r.safe + 1
			c.note("the file's last safe point is %s, so later changes were not compared", spell(timeOf(r.safe)))
		case r.safe >= c.to && c.To.IsZero():
			c.note("the file's last safe point, %s, is later than the index's", spell(timeOf(r.safe)))
		}
		return context.Cause(ctx)
	})
}

type receiver struct {
	*comparison
	safe   int64
	key    change.Row
	failed error
}

// line returns what is wrong with a line.
func (r *receiver) line(text []byte) (damage error) {
	if len(text) == 0 {
		return nil
	}
	if text[0] != '{' || tooDeep(text) || !gjson.ValidBytes(text) {
		return errors.New("it is not a JSON object")
	}
	line := gjson.Parse(column.String(text))
	if line.Get("id").Exists() {
		return r.change(line)
	}
	changes, safe := line.Get("changes"), line.Get("safe")
	if !changes.IsArray() && !safe.Exists() {
		return errors.New("it is neither a change nor a safe point")
	}
	changes.ForEach(func(_, c gjson.Result) bool {
		damage = cmp.Or(damage, r.change(c))
		return r.failed == nil
	})
	if safe.IsObject() {
		safe = safe.Get(gjson.Escape(r.Table))
	} else if line.Get("table").Str != r.Table {
		return damage
	}
	if !safe.Exists() {
		return damage
	}
	at, err := parseTime("safe", safe.Str)
	r.safe = max(r.safe, at)
	return cmp.Or(damage, err)
}

// tooDeep protects the validator, which recurses.
func tooDeep(text []byte) bool {
	depth, quoted := 0, false
	for i := 0; i < len(text) && depth <= deepestLine; i++ {
		switch b := text[i]; {
		case b == '\\':
			i++
		case b == '"':
			quoted = !quoted
		case quoted:
		case b == '{' || b == '[':
			depth++
		case b == '}' || b == ']':
			depth--
		}
	}
	return depth > deepestLine
}

func parseTime(name, text string) (int64, error) {
	t, err := time.Parse(time.RFC3339Nano, text)
	if err != nil {
		return 0, fmt.Errorf("its %s, %s, is not a time", name, fault.Quote(text))
	}
	return t.UnixMicro(), nil
}

func spelling(v gjson.Result) string {
	if v.Type == gjson.String {
		return v.Str
	}
	return v.Raw
}

func hashValue(v gjson.Result, seed uint64) uint64 {
	if v.Type == gjson.Null {
		return 0
	}
	return xxh3.HashStringSeed(spelling(v), seed)
}

var parts = map[string]uint64{"key": partKey, "before": partBefore, "after": partAfter}

// change follows the manual's definition of the checksum word for word.
func (r *receiver) change(object gjson.Result) (damage error) {
	var sum uint64
	var key gjson.Result
	var namespace change.Cell
	top := make(map[string]string, 16)
	object.ForEach(func(name, v gjson.Result) bool {
		switch top[name.Str] = spelling(v); name.Str {
		case "table", "op", "origin", "transaction", "position", "namespace":
			if sum += hashValue(v, seedOf(partTop, name.Str)); name.Str == "namespace" && v.Type != gjson.Null {
				namespace = append(change.Cell{}, v.Str...)
			}
		case "origins":
			key = v
			for _, origin := range v.Array() {
				sum += hashValue(origin, seedOrigins)
			}
		case "key", "before", "after":
			if name.Str == "key" {
				key = v
			}
			v.ForEach(func(column, v gjson.Result) bool {
				sum += hashValue(v, seedOf(parts[name.Str], column.Str))
				return true
			})
		}
		return true
	})
	if top["table"] != r.Table && top["table"] != "" {
		return nil
	}
	e := entry{}
	e.source, _, _ = strings.Cut(top["origin"], "/")
	for op := change.Read; op <= change.Truncate; op++ {
		if op.String() == top["op"] {
			e.op = op
		}
	}
	committed, damage := parseTime("committed", top["committed"])
	at, err := parseTime("time", top["time"])
	if damage = cmp.Or(err, damage); damage != nil {
		return damage
	}
	e.time = at
	if e.seq, err = strconv.ParseInt(top["seq"], 10, 64); err != nil || e.op == 0 || top["id"] != fmt.Sprintf("%s:%d:%d", e.source, e.time, e.seq) {
		return fmt.Errorf("the change %s has an unknown op, or an id that is not that of its origin, time and seq", fault.Quote(top["id"]))
	}
	r.key = change.AppendCell(r.key[:0], namespace)
	key.ForEach(func(_, v gjson.Result) bool {
		if v.Type == gjson.Null {
			r.key = change.AppendNull(r.key)
		} else {
			r.key = change.Append(r.key, spelling(v))
		}
		return true
	})
	if e.key, e.sum = r.key, finish(sum, e.time, e.seq, committed); r.has(e.time) {
		r.failed = r.found.add(&e)
	}
	return nil
}
