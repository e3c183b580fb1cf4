package location

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/tieout/tieout/internal/format/stored"
)

// hdfs speaks WebHDFS to a name node, which sends it on to the data nodes.
type hdfs struct {
	*web
	user string
}

func newHDFS(l link) (_ store, err error) {
	h := &hdfs{user: l.User}
	if h.user == "" && l.Token == "" {
		if h.user, err = l.resolver.Customary("HADOOP_USER_NAME"); err != nil {
			return nil, err
		}
	}
	h.web, err = l.web()
	return h, err
}

func (h *hdfs) call(ctx context.Context, path string, query url.Values) (*http.Response, error) {
	return h.get(ctx, h.url(path, query), http.Header{})
}

func (h *hdfs) url(path string, query url.Values) *url.URL {
	if h.Token != "" {
		query.Set("delegation", h.Token)
	} else if h.user != "" {
		query.Set("user.name", h.user)
	}
	u := &url.URL{Scheme: "http", Host: h.Address(), Path: "/webhdfs/v1" + path, RawQuery: query.Encode()}
	if h.URL.Scheme == "swebhdfs" {
		u.Scheme = "https"
	}
	return u
}

type hdfsStatus struct {
	PathSuffix, Type         string
	Length, ModificationTime int64
}

type hdfsAnswer struct {
	FileStatus   *hdfsStatus
	FileStatuses *struct{ FileStatus []hdfsStatus }
}

func (h *hdfs) ask(ctx context.Context, op, path string) (a hdfsAnswer, err error) {
	const longest = 256 << 20
	response, err := h.call(ctx, path, url.Values{"op": {op}})
	if err != nil {
		return a, err
	}
	defer stored.Done(response.Body)
	text, err := io.ReadAll(io.LimitReader(response.Body, longest))
	if err == nil && (json.Unmarshal(text, &a) != nil || (a.FileStatus == nil) != (op == "LISTSTATUS") || a.FileStatus == nil && a.FileStatuses == nil) {
		err = refusal("give the name node's HTTP port, which is usually 9870", "the server's answer is not that of WebHDFS")
	}
	return a, err
}

func (h *hdfs) stat(ctx context.Context, path string) (entry, error) {
	a, err := h.ask(ctx, "GETFILESTATUS", path)
	s := cmp.Or(a.FileStatus, &hdfsStatus{})
	return entry{isDir: s.Type == "DIRECTORY", size: s.Length, version: fmt.Sprint(s.Length, s.ModificationTime), written: time.UnixMilli(s.ModificationTime)}, err
}

func (h *hdfs) list(ctx context.Context, dir string) (names []string, err error) {
	a, err := h.ask(ctx, "LISTSTATUS", dir)
	if err != nil {
		return nil, err
	}
	for _, s := range a.FileStatuses.FileStatus {
		if s.PathSuffix != "" { // a file lists itself, without a name
			names = append(names, s.PathSuffix)
		}
	}
	return names, nil
}

func (h *hdfs) open(ctx context.Context, path string, offset int64, version string) (*reading, error) {
	e, err := h.stat(ctx, path)
	if err != nil {
		return nil, err
	}
	if offset = e.resumeAt(offset, version); offset >= e.size {
		offset = 0 // an offset at the end is refused
	}
	response, err := h.call(ctx, path, url.Values{"op": {"OPEN"}, "offset": {strconv.FormatInt(offset, 10)}})
	if err != nil {
		return nil, err
	}
	return &reading{ReadCloser: response.Body, entry: e, offset: offset}, nil
}
