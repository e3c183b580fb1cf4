// Package hbase reads and writes the rows of an HBase table through its REST gateway.
//
// Keys and values travel in JSON bodies and never in a path, so they may hold any bytes. A scan
// returns each row whole and once, whichever of its requests fail.
package hbase

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/connect/location"
	"github.com/tieout/tieout/internal/fault"
)

// mostAnswer is the limit on one answer of the gateway.
const mostAnswer = 256 << 20

// Row is some of a row's cells.
type Row struct {
	Key   []byte `json:"key"`
	Cells []Cell `json:"Cell"`
}

// Cell is the newest value of a column, which is named as family:qualifier.
type Cell struct {
	Column []byte `json:"column"`
	Value  []byte `json:"$"`
}

type cellSet struct {
	Rows []Row `json:"Row"`
}

var tableName = regexp.MustCompile(`^([\pL\d_]+:)?[\pL\d_][\pL\d_.-]*$`)

// IsTableName reports whether HBase allows a name, such as orders or shop:orders.
func IsTableName(name string) bool { return tableName.MatchString(name) }

// Table is a table behind a gateway. It is not for concurrent use.
type Table struct {
	name     string
	endpoint *location.Endpoint
	place    fault.Place
}

// Open does not reach the server yet.
func Open(r *connect.Resolver, connection, name string, at fault.Place) (*Table, error) {
	t := &Table{name: name, place: at}
	if !IsTableName(name) {
		return nil, t.fault("HBase allows no such name", "use letters, digits, _, - and ., after any namespace and a colon")
	}
	c, err := r.Connection(connection)
	if err == nil {
		t.endpoint, err = location.OpenEndpoint(r, c, at)
	}
	return t, err
}

// Close drops the connections.
func (t *Table) Close() { t.endpoint.Close() }

func (t *Table) fault(problem, mend string) *fault.Error {
	return &fault.Error{Place: t.place, Problem: fmt.Sprintf("the HBase table %s: %s", fault.Quote(t.name), problem), Mend: mend}
}

func (t *Table) refused(a *location.Answer) error {
	switch a.Status {
	case http.StatusNotFound:
		return t.fault("it is not there, or lacks a family that is named", "check its name, and that the connection's url is that of the REST gateway")
	case http.StatusUnauthorized, http.StatusForbidden:
		return t.fault(a.Words, "check the connection's user, and that the gateway is not read-only")
	}
	return t.fault(a.Words, "check the gateway's log")
}

// call is a request below the table's own path, with a body unless that is nil.
func (t *Table) call(method, path string, body any) location.Call {
	c := location.Call{Method: method, Path: "/" + t.name + path, Keep: mostAnswer, Header: func(h http.Header) { h.Set("Accept", "application/json") }}
	if body != nil {
		c.Body, _ = json.Marshal(body) // it holds only bytes, text and numbers
	}
	return c
}

func (t *Table) decode(a *location.Answer, into any) error {
	switch {
	case len(a.Body) == mostAnswer:
		return t.fault(fmt.Sprintf("one answer of the gateway is over the limit of %d MiB", mostAnswer>>20), "leave out the columns with the largest values")
	case json.Unmarshal(a.Body, into) != nil:
		return t.fault("the answer is not that of HBase's REST gateway", "check the connection's url; the usual port is 8080")
	}
	return nil
}

type schema struct {
	Name     string   `json:"name"`
	Families []family `json:"ColumnSchema"`
}

type family struct {
	Name string `json:"name"`
}

// Require fails unless the table has some families. If create is set, it makes a table that is not there.
func (t *Table) Require(ctx context.Context, families []string, create bool) error {
	a, err := t.endpoint.Do(ctx, t.call(http.MethodGet, "/schema", nil))
	if err == nil && a.Status == http.StatusNotFound && create {
		wanted := schema{Name: t.name}
		for _, name := range families {
			wanted.Families = append(wanted.Families, family{name})
		}
		// PUT would take the other families from a table that has just been made by someone else.
		if a, err = t.endpoint.Do(ctx, t.call(http.MethodPost, "/schema", wanted)); err == nil && (a.OK() || a.Status == http.StatusNotModified) {
			return t.Require(ctx, families, false)
		}
	}
	if err != nil {
		return err
	} else if !a.OK() {
		return t.refused(a)
	}
	var found schema
	if err := t.decode(a, &found); err != nil {
		return err
	}
	for _, name := range families {
		if !slices.Contains(found.Families, family{name}) {
			return t.fault("it has no family "+fault.Quote(name), "name one of its families, or add this one with alter in HBase's shell")
		}
	}
	return nil
}
