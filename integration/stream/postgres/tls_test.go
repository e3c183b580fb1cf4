//go:build integration

package postgres_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tieout/tieout/integration/servers"
)

func TestOverTLS(t *testing.T) {
	s := newSite(t, servers.For(t, logical), "")
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	check(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	check(t, err)
	dir, err := os.Stat(s.server.Dir)
	check(t, err)
	for name, block := range map[string]*pem.Block{"server.crt": {Type: "CERTIFICATE", Bytes: certificate}, "server.key": {Type: "PRIVATE KEY", Bytes: private}} {
		path := filepath.Join(s.server.Dir, name)
		check(t, os.WriteFile(path, pem.EncodeToMemory(block), 0o600))
		check(t, os.Chown(path, int(dir.Sys().(*syscall.Stat_t).Uid), -1))
	}
	s.admin.run(accounts, `ALTER SYSTEM SET ssl = on`, `SELECT pg_reload_conf()`)
	s.admin.await(`current_setting('ssl')::bool`)

	s.spec.URL = strings.Replace(s.spec.URL, "sslmode=disable", "sslmode=require", 1)
	f := s.follow(s.start())
	s.admin.run(`INSERT INTO accounts VALUES (1, repeat('x', 1000000))`)
	s.confirm(f.expect("accounts  > 1|" + strings.Repeat("x", 1_000_000)).at)
}
