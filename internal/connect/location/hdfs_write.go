package location

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"path"

	"github.com/tieout/tieout/internal/format/stored"
)

type hdfsOutcome struct {
	Boolean  bool
	Location string
}

func (h *hdfs) change(ctx context.Context, method, path string, query url.Values) (o hdfsOutcome, err error) {
	request, err := h.request(ctx, method, *h.url(path, query), http.Header{}, nil)
	if err != nil {
		return o, err
	}
	response, err := h.send(request)
	if err != nil {
		return o, err
	}
	defer stored.Done(response.Body)
	text, err := io.ReadAll(io.LimitReader(response.Body, 64<<10))
	if err == nil && json.Unmarshal(text, &o) != nil {
		err = refusal("give the name node's HTTP port, which is usually 9870", "the server's answer is not that of WebHDFS")
	}
	return o, err
}

// put asks the name node for a data node, and sends the content there.
func (h *hdfs) put(ctx context.Context, path string, content *io.SectionReader) error {
	o, err := h.change(ctx, http.MethodPut, path, url.Values{"op": {"CREATE"}, "overwrite": {"true"}, "noredirect": {"true"}})
	if err != nil {
		return err
	}
	node, err := url.Parse(o.Location)
	if err != nil || node.Scheme != "https" && (node.Scheme != "http" || h.URL.Scheme == "swebhdfs") {
		return refusal("check dfs.http.policy", "the name node names no data node, or one without TLS")
	}
	var body io.Reader = http.NoBody
	if content.Size() > 0 {
		body = content
	}
	header := http.Header{"Content-Type": {"application/octet-stream"}}
	var request *http.Request
	if node.Host == h.Address() { // a gateway; credentials go to the connection's own host only
		request, err = h.request(ctx, http.MethodPut, *node, header, body)
	} else {
		request, err = http.NewRequestWithContext(ctx, http.MethodPut, node.String(), body)
	}
	if err != nil {
		return err
	}
	request.Header, request.ContentLength = header, content.Size()
	response, err := h.send(request)
	if err != nil {
		return err
	}
	if stored.Done(response.Body); response.StatusCode != http.StatusCreated {
		return errors.New("the data node answered " + response.Status)
	}
	return nil
}

func (h *hdfs) move(ctx context.Context, from, to string) error {
	if _, err := h.change(ctx, http.MethodPut, path.Dir(to), url.Values{"op": {"MKDIRS"}}); err != nil {
		return err
	}
	o, err := h.change(ctx, http.MethodPut, from, url.Values{"op": {"RENAME"}, "destination": {to}})
	if err != nil || o.Boolean {
		return err
	}
	// HDFS gives no reason, and the usual one is that the file is not there.
	if _, err := h.stat(ctx, from); err != nil {
		return err
	}
	return refusal("check the name node's log", "HDFS would not rename the file")
}

func (h *hdfs) remove(ctx context.Context, path string) error {
	_, err := h.change(ctx, http.MethodDelete, path, url.Values{"op": {"DELETE"}})
	return err
}
