package client

import (
	"archive/zip"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/server/api"
)

type count struct{ N int }

var (
	write    = api.Define(api.Route{Method: http.MethodPost, Path: "/write"}, func(*api.Call, *struct{ Body count }) (*count, error) { return new(count), nil })
	download = &api.Stream[api.None]{Route: api.Route{Path: "/download"}}
)

func clientOf(t *testing.T, serve http.HandlerFunc) *Client {
	server := httptest.NewServer(serve)
	t.Cleanup(server.Close)
	c, err := New(Options{URL: server.URL, Token: "secret"})
	bookstest.Must(t, err)
	t.Cleanup(c.Close)
	c.pauses = make([]time.Duration, 3)
	return c
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), "secret") {
		t.Errorf("got %v, want %q", err, text)
	}
}

func TestAddresses(t *testing.T) {
	for address, want := range map[string]string{
		"tieout.invalid:80": "not a URL", "http://tieout.invalid": "in the clear", "http://localhost.invalid": "in the clear",
		"https://ann:secret@tieout.invalid": "password", "https://tieout.invalid/w/default/today": "give https://tieout.invalid,",
		"http://[::1]:1/api/v1/": "no token",
	} {
		_, err := New(Options{URL: address})
		wantError(t, err, want)
	}
}

func TestALostAnswerIsAskedForWithTheSameKey(t *testing.T) {
	var mu sync.Mutex
	var heard []string
	c := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		body, _ := io.ReadAll(r.Body)
		switch heard = append(heard, r.Header.Get(api.KeyHeader)+string(body)); len(heard) {
		case 1:
			panic(http.ErrAbortHandler)
		case 2:
			w.WriteHeader(http.StatusBadGateway)
		default:
			w.Header().Set(api.VersionHeader, "1")
			_, _ = w.Write(body)
		}
	})
	out, err := Call(t.Context(), c, write, &struct{ Body count }{count{7}})
	bookstest.Must(t, err)
	mu.Lock()
	defer mu.Unlock()
	if out.N != 7 || len(heard) != 3 || len(slices.Compact(heard)) != 1 || heard[0][0] == '{' {
		t.Errorf("got %v after %q", out, heard)
	}
}

func TestOtherServers(t *testing.T) {
	for want, serve := range map[string]http.HandlerFunc{
		"is not a Tieout server": func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "{}") },
		"may have been made":     func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"token is not sent on": func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/elsewhere" {
				t.Error("a redirect was followed")
			}
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		},
	} {
		_, err := Call(t.Context(), clientOf(t, serve), write, nil)
		wantError(t, err, want)
	}
}

func TestAPrivateAuthority(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set(api.VersionHeader, "1")
		_, _ = io.WriteString(w, "{}")
	}))
	defer server.Close()
	file := filepath.Join(t.TempDir(), "ca.pem")
	bookstest.Must(t, os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	try := func(authority string) error {
		c, err := New(Options{URL: server.URL, Token: "secret", Authority: authority})
		bookstest.Must(t, err)
		defer c.Close()
		_, err = Call(t.Context(), c, write, nil)
		return err
	}
	wantError(t, try(""), "--server-ca")
	bookstest.Must(t, try(file))
}

func TestABadDownloadWritesNothing(t *testing.T) {
	for name, want := range map[string]string{"top/../../out.csv": "called", "/out.csv": "called", `top/..\out.csv`: "called", "other/a.csv": "called", "top/cut": "whole"} {
		c := clientOf(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set(api.VersionHeader, "1")
			if want == "whole" {
				w.Header().Set("Content-Length", "100000")
			}
			archive := zip.NewWriter(w)
			_, _ = archive.Create("top/a.csv")
			_, _ = archive.Create(name)
			_ = archive.Close()
		})
		dir := t.TempDir()
		folder, err := NewFolder(filepath.Join(dir, "result"), "summary.json")
		bookstest.Must(t, err)
		wantError(t, SaveFolder(t.Context(), c, download, nil, folder), want)
		folder.Close()
		if want == "whole" {
			wantError(t, SaveFile(t.Context(), c, download, nil, filepath.Join(dir, "file")), want)
		}
		if left, _ := os.ReadDir(dir); len(left) > 0 {
			t.Errorf("%s leaves %v", name, left)
		}
	}
}
