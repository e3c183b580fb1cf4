//go:build integration

package redis

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/tieout/tieout/integration/servers"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/feed"
	"github.com/tieout/tieout/internal/stream/sink"
	"github.com/tieout/tieout/internal/stream/sink/redis"
	"github.com/tieout/tieout/internal/stream/sink/sinktest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func address(s *servers.Server, user, password string) string {
	return (&url.URL{Scheme: "redis", User: url.UserPassword(user, password), Host: s.Addr}).String()
}

func TestSuite(t *testing.T) {
	server := servers.For(t, servers.Valkey())
	sinktest.Run(t, sinktest.Harness{Atomic: true, New: func(t *testing.T, o sink.Options) sinktest.Target {
		o.Spec.URL, o.Spec.Into = address(server, "", servers.Password)+"/3", o.Capture.Name+"[*]:{table}"
		return sinktest.Target{Open: func() (sink.Sink, error) { return redis.Open(t.Context(), o) }}
	}})
}

func TestARefusedRowLeavesThePositionAlone(t *testing.T) {
	server, o := servers.For(t, servers.Valkey("--user", "narrow", "on", ">secret", "~tieout.*", "+@all")), sinktest.Options(t)
	o.Spec.URL = address(server, "narrow", "w0rd")
	if _, err := redis.Open(t.Context(), o); err == nil || !strings.Contains(err.Error(), "password") || strings.Contains(err.Error(), "w0rd") {
		t.Fatalf("a wrong password: %v", err)
	}
	o.Spec.URL = address(server, "narrow", "secret")
	s, err := redis.Open(t.Context(), o)
	must(t, err)
	defer s.Close()
	_, err = s.Claim(t.Context())
	must(t, err)
	schema := change.NewSchema(change.Schema{Table: "trades", Columns: []change.Column{{Name: "id", Kind: change.Integer}}, Key: []int{0}})
	err = s.Apply(t.Context(), &feed.Batch{Changes: []change.Change{{Op: change.Insert, Schema: schema, Key: change.RowOf("1"), After: change.RowOf("1")}}, Position: "1"})
	if _, stopped := errors.AsType[*sink.Stop](err); !stopped {
		t.Fatalf("a key that the user may not write: %v", err)
	}
	if position, err := s.Claim(t.Context()); position != "" || err != nil {
		t.Fatal(position, err)
	}
}

func TestTLS(t *testing.T) {
	// The test server's certificate is for 127.0.0.1.
	web := httptest.NewTLSServer(nil)
	web.Close()
	key, err := x509.MarshalPKCS8PrivateKey(web.TLS.Certificates[0].PrivateKey)
	must(t, err)
	port, err := servers.FreePort()
	must(t, err)
	dir := t.TempDir()
	put := func(name string, text []byte) string {
		must(t, os.WriteFile(filepath.Join(dir, name), text, 0o600))
		return filepath.Join(dir, name)
	}
	servers.For(t, servers.Valkey("--tls-port", strconv.Itoa(port), "--tls-auth-clients", "no",
		"--tls-cert-file", put("cert.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: web.Certificate().Raw})),
		"--tls-key-file", put("key.pem", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))))

	o, login := sinktest.Options(t), fmt.Sprintf("url: 'rediss://127.0.0.1:%d', password: '%s'", port, servers.Password)
	o.Resolver.Connections = put("connections.yaml", fmt.Appendf(nil, "trusting: {%s, ca_file: cert.pem}\nwary: {%[1]s}", login))
	o.Spec.Connection = "wary"
	if _, err := redis.Open(t.Context(), o); err == nil || !strings.Contains(err.Error(), "certificate") {
		t.Fatalf("an unknown authority: %v", err)
	}
	o.Spec.Connection = "trusting"
	s, err := redis.Open(t.Context(), o)
	must(t, err)
	defer s.Close()
	_, err = s.Claim(t.Context())
	must(t, err)
}
