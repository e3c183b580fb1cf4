package location

import (
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/disk"
)

func init() { firstPause = time.Millisecond }

func get(t *testing.T, resolver *connect.Resolver, r Request) (string, error) {
	t.Helper()
	s := Session{Resolver: resolver, Scratch: disk.Temporary}
	defer s.Close()
	r.Pattern = r.Path
	items, err := s.Find(t.Context(), &r)
	if err != nil {
		return "", err
	}
	file, err := items[0].Open(t.Context())
	if err != nil {
		return "", err
	}
	content, err := io.ReadAll(file)
	return string(content), errors.Join(err, file.Close())
}

func connections(t *testing.T, text string) *connect.Resolver {
	path := filepath.Join(t.TempDir(), "connections.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return &connect.Resolver{Connections: path}
}

// cutAfter passes on only so many bytes of a response.
type cutAfter struct {
	http.ResponseWriter
	left int
}

func (c *cutAfter) Write(p []byte) (int, error) {
	n, err := c.ResponseWriter.Write(p[:min(len(p), c.left)])
	if c.left -= n; n < len(p) {
		c.ResponseWriter.(http.Flusher).Flush()
		panic(http.ErrAbortHandler)
	}
	return n, err
}

func TestTransfersResumeWithinOneVersion(t *testing.T) {
	versions := []string{strings.Repeat("old,", 30), strings.Repeat("0123456789", 10)}
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		n := requests.Add(1)
		if n%4 == 0 {
			http.Error(w, "busy", http.StatusServiceUnavailable)
			return
		}
		version := min(n/2, 1)
		w.Header().Set("ETag", fmt.Sprintf(`"%d"`, version))
		http.ServeContent(&cutAfter{w, 11}, r, "", time.Time{}, strings.NewReader(versions[version]))
	}))
	defer server.Close()
	if got, err := get(t, connections(t, ""), Request{Path: server.URL + "/a.csv?day=1"}); got != versions[1] || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestFailuresAreNamedWithoutSecrets(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/cut":
			w.Header().Set("Content-Length", "100")
			fmt.Fprint(w, "id\n")
		case "/denied":
			http.Error(w, "bad "+r.Header.Get("Authorization")+r.URL.RawQuery, http.StatusUnauthorized)
		case "/down":
			http.Error(w, "<html>", http.StatusBadGateway)
		case "/silent":
			<-r.Context().Done()
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	t.Setenv("BANK_TOKEN", "hunter/2")
	resolver := connections(t, "bank: {url: "+server.URL+", token: '${BANK_TOKEN}', query: {k: '${BANK_TOKEN}'}}\n"+
		"slow: {url: "+server.URL+", timeout: 20ms, attempts: 1, query: {k: '${BANK_TOKEN}'}}")
	for path, want := range map[string]string{
		"bank cut": "cut off after 3 bytes", "bank denied": "401 Unauthorized", "bank down": "502 Bad Gateway", "slow silent": "timeout",
		"bank absent?token=hunter2": "no such file", "bank *.csv": "cannot be searched with a wildcard", "bnak a": `did you mean "bank"`,
		"bank http://127.0.0.1:1/a": "is not for http://127.0.0.1:1",
	} {
		name, path, _ := strings.Cut(path, " ")
		if _, err := get(t, resolver, Request{Connection: name, Path: path}); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%s gives %v", path, err)
		}
	}
}

func TestCredentialsStayWithTheirHost(t *testing.T) {
	echo := func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "[", r.Header.Get("Authorization"), r.Header.Get("X-Key"), r.Referer(), "]")
	}
	other := httptest.NewTLSServer(http.HandlerFunc(echo))
	defer other.Close()
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/away" {
			http.Redirect(w, r, other.URL, http.StatusFound)
		} else {
			echo(w, r)
		}
	}))
	defer server.Close()
	if _, err := get(t, connections(t, ""), Request{Path: server.URL + "/a"}); err == nil || !strings.Contains(err.Error(), "ca_file") {
		t.Errorf("an unknown authority gives %v", err)
	}
	resolver := connections(t, "bank: {url: "+server.URL+", token: t, headers: {X-Key: k}, ca_file: ca.pem}")
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	if err := os.WriteFile(filepath.Join(filepath.Dir(resolver.Connections), "ca.pem"), ca, 0o600); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{"/a": "[Bearer tk]", "/away": "[]"} {
		if got, err := get(t, resolver, Request{Path: server.URL + path}); got != want || err != nil {
			t.Errorf("%s gives %q, %v", path, got, err)
		}
	}
	resolver.Allow = func(a connect.Access) error {
		if a.Name == other.Listener.Addr().String() {
			return errors.New("not on the list")
		}
		return nil
	}
	if _, err := get(t, resolver, Request{Path: server.URL + "/away"}); !errors.Is(err, connect.ErrRefused) {
		t.Errorf("a redirect to a refused host gives %v", err)
	}
}

func TestWaitForAMarker(t *testing.T) {
	var polls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/a.csv.done" && polls.Add(1) < 3 {
			http.NotFound(w, r)
			return
		}
		fmt.Fprint(w, "after ", polls.Load())
	}))
	defer server.Close()
	if got, err := get(t, connections(t, ""), Request{Path: server.URL + "/a.csv?day=1", Marker: ".done", Wait: time.Minute}); got != "after 3" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}
