// Package hbasetest is a stand-in for HBase's REST gateway, after the source of hbase-rest 2.
package hbasetest

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// Fault is what goes wrong with a request for a scanner's cells.
type Fault int

// The faults.
const (
	None     Fault = iota
	Dropped        // the cells are taken, and the answer never comes
	Lost           // the gateway has forgotten the scanner
	FalseEnd       // a region server fails after a row, which the gateway takes for the end
)

// Gateway holds tables in memory. Its fields are for when no request is under way.
type Gateway struct {
	URL string
	// Rows has values by table, key and column, and Families those of each table.
	Rows     map[string]map[string]map[string]string
	Families map[string][]string
	// MostCells shortens a scanner's answers, and Fault is asked before each.
	MostCells int
	Fault     func() Fault

	mu       sync.Mutex
	scanners map[string][]row // a cell in each
	made     int
}

type (
	cell struct {
		Column []byte `json:"column"`
		Time   int64  `json:"timestamp,omitempty"`
		Value  []byte `json:"$"`
	}
	row struct {
		Key   []byte `json:"key"`
		Cells []cell `json:"Cell"`
	}
	cellSet struct {
		Rows []row `json:"Row"`
	}
	family struct {
		Name string `json:"name"`
	}
	schema struct {
		Name     string   `json:"name"`
		Families []family `json:"ColumnSchema"`
	}
)

// Start serves until the test ends.
func Start(t testing.TB) *Gateway {
	g := &Gateway{Rows: map[string]map[string]map[string]string{}, Families: map[string][]string{}, MostCells: 1 << 20, Fault: func() Fault { return None }, scanners: map[string][]row{}}
	mux := http.NewServeMux()
	for pattern, serve := range map[string]func(http.ResponseWriter, *http.Request) int{
		"GET /{table}/schema": g.describe, "POST /{table}/schema": g.create, "PUT /{table}/{row}": g.put,
		"PUT /{table}/scanner": g.open, "GET /{table}/scanner/{id}": g.next, "DELETE /{table}/scanner/{id}": g.close,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			g.mu.Lock()
			defer g.mu.Unlock()
			if r.Header.Get("Accept") != "application/json" {
				w.WriteHeader(http.StatusNotAcceptable)
			} else if g.Families[r.PathValue("table")] == nil && r.Method != http.MethodPost {
				w.WriteHeader(http.StatusNotFound)
			} else if status := serve(w, r); status != http.StatusOK {
				w.WriteHeader(status)
			}
		})
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	g.URL = server.URL
	return g
}

// Scanners returns how many have been left open.
func (g *Gateway) Scanners() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return len(g.scanners)
}

// read is as strict as Jackson.
func read(r *http.Request, into any) bool {
	d := json.NewDecoder(r.Body)
	d.DisallowUnknownFields()
	return d.Decode(into) == nil
}

func answer(w http.ResponseWriter, body any) int {
	_ = json.NewEncoder(w).Encode(body) // the client will notice
	return http.StatusOK
}

func (g *Gateway) describe(w http.ResponseWriter, r *http.Request) int {
	s := schema{Name: r.PathValue("table")}
	for _, name := range g.Families[s.Name] {
		s.Families = append(s.Families, family{name})
	}
	return answer(w, s)
}

func (g *Gateway) create(_ http.ResponseWriter, r *http.Request) int {
	var s schema
	if !read(r, &s) {
		return http.StatusBadRequest
	}
	g.Rows[s.Name] = map[string]map[string]string{}
	for _, f := range s.Families {
		g.Families[s.Name] = append(g.Families[s.Name], f.Name)
	}
	return http.StatusCreated
}

func (g *Gateway) put(_ http.ResponseWriter, r *http.Request) int {
	var set cellSet
	if !read(r, &set) {
		return http.StatusBadRequest
	}
	rows := g.Rows[r.PathValue("table")]
	for _, given := range set.Rows {
		key := string(given.Key)
		if key == "" || len(given.Cells) == 0 {
			return http.StatusBadRequest
		}
		for _, c := range given.Cells {
			name, _, _ := strings.Cut(string(c.Column), ":")
			switch now, there := rows[key][string(c.Column)]; {
			case !slices.Contains(g.Families[r.PathValue("table")], name):
				return http.StatusNotFound
			case r.URL.Query().Get("check") == "delete" && there && now == string(c.Value):
				delete(rows[key], string(c.Column))
			case r.URL.Query().Has("check"):
				return http.StatusNotModified
			case rows[key] == nil:
				rows[key] = map[string]string{string(c.Column): string(c.Value)}
			default:
				rows[key][string(c.Column)] = string(c.Value)
			}
		}
	}
	return http.StatusOK
}

func (g *Gateway) open(w http.ResponseWriter, r *http.Request) int {
	var s struct {
		StartRow, EndRow   []byte
		Column             [][]byte
		Batch, MaxVersions int
		CacheBlocks        bool
		Filter             string
	}
	var filter struct{ Ranges []struct{ StartRow []byte } }
	if !read(r, &s) || s.MaxVersions != 1 || s.Filter != "" && json.Unmarshal([]byte(s.Filter), &filter) != nil {
		return http.StatusBadRequest
	}
	rows, listed, cells := g.Rows[r.PathValue("table")], map[string]bool{}, []row{}
	for _, one := range filter.Ranges {
		listed[string(one.StartRow)] = true
	}
	for _, key := range slices.Sorted(maps.Keys(rows)) {
		if key < string(s.StartRow) || len(s.EndRow) > 0 && key >= string(s.EndRow) || s.Filter != "" && !listed[key] {
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(rows[key])) {
			if s.Column == nil || slices.ContainsFunc(s.Column, func(c []byte) bool { return string(c) == name }) {
				cells = append(cells, row{[]byte(key), []cell{{[]byte(name), 1, []byte(rows[key][name])}}})
			}
		}
	}
	g.made++
	g.scanners[strconv.Itoa(g.made)], g.MostCells = cells, min(g.MostCells, s.Batch)
	w.Header().Set("Location", g.URL+r.URL.Path+"/"+strconv.Itoa(g.made))
	return http.StatusCreated
}

func (g *Gateway) next(w http.ResponseWriter, r *http.Request) int {
	id, fault := r.PathValue("id"), g.Fault()
	cells, known := g.scanners[id]
	switch {
	case !known || fault == Lost:
		delete(g.scanners, id)
		return http.StatusNotFound
	case len(cells) == 0:
		return http.StatusNoContent
	case fault == FalseEnd:
		cells = slices.DeleteFunc(slices.Clone(cells), func(c row) bool { return string(c.Key) != string(cells[0].Key) })
	}
	var page cellSet
	taken := min(len(cells), g.MostCells)
	for _, c := range cells[:taken] {
		if n := len(page.Rows); n > 0 && string(page.Rows[n-1].Key) == string(c.Key) {
			page.Rows[n-1].Cells = append(page.Rows[n-1].Cells, c.Cells...)
		} else {
			page.Rows = append(page.Rows, c)
		}
	}
	if g.scanners[id] = cells[taken:]; fault == Dropped {
		panic(http.ErrAbortHandler)
	}
	return answer(w, page)
}

func (g *Gateway) close(_ http.ResponseWriter, r *http.Request) int {
	delete(g.scanners, r.PathValue("id"))
	return http.StatusOK
}
