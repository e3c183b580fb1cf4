package location

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strings"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format/stored"
)

// web is an HTTP server. A path may end in a query.
type web struct {
	link
	client *http.Client
}

func (l link) transport() (*http.Transport, error) {
	config, err := l.resolver.TLSConfig(l.Connection)
	return &http.Transport{
		DialContext: l.dial, TLSClientConfig: config,
		DisableCompression: true, // offsets and digests are those of the stored bytes
		Proxy: func(r *http.Request) (*url.URL, error) {
			proxy, err := http.ProxyFromEnvironment(r)
			if proxy != nil {
				err = l.resolver.AskBehindProxy(r.Context(), (&connect.Connection{URL: r.URL}).Address())
			}
			return proxy, err
		},
	}, err
}

func newWeb(l link) (store, error) { return l.web() }

func (l link) web() (*web, error) {
	transport, err := l.transport()
	return &web{link: l, client: &http.Client{Transport: transport, CheckRedirect: func(next *http.Request, before []*http.Request) error {
		const mostRedirects = 10
		first := before[0].URL
		switch {
		case len(before) == mostRedirects:
			return refusal("check the address", "the server redirects more than %d times", mostRedirects)
		case first.Scheme == "https" && next.URL.Scheme != "https":
			return refusal("check the address", "the server redirects to an address without TLS")
		case next.URL.Host != first.Host || next.URL.Scheme != first.Scheme: // credentials go to the connection's own host only
			next.Header.Del("Authorization")
			for name := range l.Headers {
				next.Header.Del(name)
			}
		}
		next.Header.Del("Referer") // it would repeat the query
		return nil
	}}}, err
}

// request makes a request with the connection's query, password and headers.
func (w *web) request(ctx context.Context, method string, u url.URL, header http.Header, body io.Reader) (*http.Request, error) {
	for name, value := range w.Query {
		u.RawQuery = strings.TrimPrefix(u.RawQuery+"&"+url.Values{name: {value}}.Encode(), "&")
	}
	request, err := http.NewRequestWithContext(ctx, method, u.String(), body)
	if err != nil {
		return nil, err
	}
	request.Header = header
	header.Set("User-Agent", "tieout")
	if w.Password != "" {
		request.SetBasicAuth(w.User, w.Password)
	}
	for name, value := range w.Headers {
		header.Set(name, value)
	}
	return request, nil
}

// get returns a response that has content, or else the server's reason.
func (w *web) get(ctx context.Context, u *url.URL, header http.Header) (*http.Response, error) {
	request, err := w.request(ctx, http.MethodGet, *u, header, nil)
	if err != nil {
		return nil, err
	}
	return w.send(request)
}

func (w *web) send(request *http.Request) (*http.Response, error) {
	response, err := w.client.Do(request)
	if err != nil {
		return nil, err
	}
	switch response.StatusCode {
	case http.StatusOK, http.StatusPartialContent, http.StatusCreated:
		return response, nil
	}
	defer stored.Done(response.Body)
	words, _ := io.ReadAll(io.LimitReader(response.Body, mostWords))
	answer := w.describe(response.Status, words)
	switch code := response.StatusCode; {
	case code == http.StatusNotFound || code == http.StatusGone:
		return nil, fs.ErrNotExist
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return nil, refusal(checkCredentials, "%s", answer)
	case mayPass(code):
		return nil, errors.New(answer)
	}
	return nil, refusal("check the address", "%s", answer)
}

const mostWords = 4 << 10

func mayPass(status int) bool {
	return status >= 500 || status == http.StatusRequestTimeout || status == http.StatusTooManyRequests
}

// describe quotes the start of a server's answer, unless that is a web page.
func (w *web) describe(status string, words []byte) string {
	answer := "the server answered " + status
	if text := w.Scrub(strings.Join(strings.Fields(string(words[:min(len(words), mostWords)])), " ")); text != "" && text[0] != '<' {
		answer += ": " + fmt.Sprintf("%q", fault.Shorten(text, 300))
	}
	return answer
}

func (w *web) open(ctx context.Context, path string, offset int64, version string) (*reading, error) {
	u, err := url.Parse(w.URL.Scheme + "://" + w.URL.Host + path)
	if err != nil {
		return nil, refusal("write a % as %25", "the address cannot be read")
	}
	u.RawQuery = strings.ReplaceAll(u.RawQuery, " ", "%20")
	header := http.Header{}
	if w.Token != "" {
		header.Set("Authorization", "Bearer "+w.Token)
	}
	if offset > 0 && version != "" {
		header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
		header.Set("If-Range", version)
	}
	response, err := w.get(ctx, u, header)
	if err != nil {
		return nil, err
	}
	r := &reading{ReadCloser: response.Body, entry: entry{size: response.ContentLength}, settled: true}
	if r.version = response.Header.Get("ETag"); r.version == "" || strings.HasPrefix(r.version, "W/") {
		r.version = response.Header.Get("Last-Modified")
	}
	if response.StatusCode == http.StatusPartialContent {
		var last int64
		_, err := fmt.Sscanf(response.Header.Get("Content-Range"), "bytes %d-%d/%d", &r.offset, &last, &r.size)
		if err != nil || r.offset != offset || cmp.Or(r.version, version) != version {
			stored.Done(r)
			if offset == 0 {
				return nil, refusal("check the address", "the server sent a part of the file, unasked")
			}
			return w.open(ctx, path, 0, "")
		}
	}
	return r, nil
}

// stat starts a download, since many servers refuse HEAD.
func (w *web) stat(ctx context.Context, path string) (entry, error) {
	r, err := w.open(ctx, path, 0, "")
	if err != nil {
		return entry{}, err
	}
	stored.Done(r)
	return r.entry, nil
}

func (w *web) list(context.Context, string) ([]string, error) {
	return nil, refusal("list the files under from:", "a web server cannot be searched with a wildcard")
}

func (w *web) hangUp() { w.client.CloseIdleConnections() }
