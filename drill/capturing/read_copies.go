//go:build integration

package capturing

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"

	"github.com/redis/go-redis/v9"
	"github.com/tidwall/gjson"

	"github.com/tieout/tieout/drill/fleet"
	"github.com/tieout/tieout/drill/readback"
	"github.com/tieout/tieout/integration/servers"
)

// own takes from a row the columns that a copy adds.
func own(row readback.Row) readback.Row {
	maps.DeleteFunc(row, func(name, _ string) bool { return strings.HasPrefix(name, "_tieout") })
	return row
}

func readCopy(db *sql.DB, space string) func(context.Context, string) (readback.Table, error) {
	return func(ctx context.Context, table string) (readback.Table, error) {
		rows, err := readback.Query(ctx, db, "SELECT * FROM "+space+"."+table)
		all := readback.Table{}
		for _, row := range rows {
			namespace := row["_tieout_namespace"]
			err = errors.Join(err, add(all, namespace, own(row)))
		}
		return all, err
	}
}

func (e *estate) readValkey(ctx context.Context, table string) (readback.Table, error) {
	server := redis.NewClient(&redis.Options{Addr: e.valkey.Addr, Password: servers.Password, ReadTimeout: fleet.Patience})
	defer func() { _ = server.Close() }() // nothing was written
	keys, err := server.Keys(ctx, table+":*").Result()
	if err != nil {
		return nil, err
	}
	pipe, hashes := server.Pipeline(), map[string]*redis.MapStringStringCmd{}
	for _, key := range keys {
		hashes[key] = pipe.HGetAll(ctx, key)
	}
	_, err = pipe.Exec(ctx)
	all := readback.Table{}
	for key, hash := range hashes {
		namespace, id, namespaced := strings.Cut(strings.TrimPrefix(key, table+":"), ":")
		if !namespaced {
			namespace, id = "", namespace
		}
		all[identity(namespace, id)] = own(hash.Val())
	}
	return all, err
}

func (e *estate) readSearch(ctx context.Context, table string) (readback.Table, error) {
	if _, err := e.askSearch(ctx, "/"+table+"/_refresh", ""); err != nil {
		return nil, err
	}
	all := readback.Table{}
	page, err := e.askSearch(ctx, "/"+table+"/_search?scroll=10s", `{"size":5000,"sort":["_doc"]}`)
	for err == nil && page.Get("hits.hits.0").Exists() {
		for _, document := range page.Get("hits.hits.#._source").Array() {
			if err := add(all, document.Get("_tieout.namespace").Str, objectValues(document)); err != nil {
				return nil, err
			}
		}
		page, err = e.askSearch(ctx, "/_search/scroll", `{"scroll":"10s","scroll_id":`+page.Get("_scroll_id").Raw+"}")
	}
	return all, err
}

func (e *estate) askSearch(ctx context.Context, path, body string) (gjson.Result, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+e.search.Addr+path, strings.NewReader(body))
	if err != nil {
		return gjson.Result{}, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return gjson.Result{}, err
	}
	answer, err := io.ReadAll(response.Body)
	if err = errors.Join(err, response.Body.Close()); err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %.300s", path, answer)
	}
	return gjson.ParseBytes(answer), err
}
