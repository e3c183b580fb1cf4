//go:build integration

package bus_test

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/tieout/tieout/integration/servers"
	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/bus/bustest"
	"github.com/tieout/tieout/internal/stream/spec"
	"github.com/tieout/tieout/internal/stream/transport"
)

// guardedKafka has a second listener, with TLS, SASL and ACLs, whose URL it returns.
func guardedKafka(t *testing.T) (*servers.Server, url.URL) {
	web := httptest.NewTLSServer(nil) // for its certificate
	web.Close()
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: web.Certificate().Raw})
	key, keyErr := x509.MarshalPKCS8PrivateKey(web.TLS.Certificates[0].PrivateKey)
	port, err := servers.FreePort()
	authority, store := filepath.Join(t.TempDir(), "ca.pem"), filepath.Join(t.TempDir(), "store.pem")
	if err := errors.Join(err, keyErr, os.WriteFile(authority, certificate, 0o600),
		os.WriteFile(store, append(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), certificate...), 0o600)); err != nil {
		t.Fatal(err)
	}
	secure := url.URL{Scheme: "kafkas", Host: fmt.Sprint("127.0.0.1:", port), RawQuery: "ca_file=" + authority}
	return servers.For(t, servers.KafkaWith(servers.KafkaFlags, func(s *servers.Server, controller string) []string {
		return []string{
			"listeners=PLAINTEXT://" + s.Addr + ",CONTROLLER://" + controller + ",SASL_SSL://" + secure.Host,
			"ssl.keystore.type=PEM", "ssl.keystore.location=" + store, "sasl.enabled.mechanisms=SCRAM-SHA-512,PLAIN",
			"listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;",
			`listener.name.sasl_ssl.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_reader="` + servers.Password + `";`,
			"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer", "super.users=User:ANONYMOUS",
		}
	})), secure
}

// testSigningIn grants just the rights that the manual lists.
func testSigningIn(b *bustest.Bench, k bustest.Kafka, secure url.URL) {
	altered, err := k.Admin.AlterUserSCRAMs(b.Ctx, nil, []kadm.UpsertSCRAM{{User: "writer", Mechanism: kadm.ScramSha512, Iterations: 4096, Password: servers.Password}})
	b.Must(errors.Join(err, altered.Error()))
	prefix := k.Capture.Name + "."
	for _, grant := range []*kadm.ACLBuilder{
		kadm.NewACLs().Allow("User:writer", "User:reader").Topics(prefix).Operations(kadm.OpRead, kadm.OpDescribeConfigs),
		kadm.NewACLs().Allow("User:writer").Topics(prefix).Operations(kadm.OpWrite, kadm.OpCreate, kadm.OpAlter, kadm.OpAlterConfigs),
		kadm.NewACLs().Allow("User:writer").TransactionalIDs(prefix).Operations(kadm.OpWrite),
	} {
		_, err := k.Admin.CreateACLs(b.Ctx, grant.ResourcePatternType(kadm.ACLPatternPrefixed))
		b.Must(err)
	}
	b.Commit(b.Writer("w", 1), 1, "a") // by when the broker has heard of the grants

	open := func(user, password, settings string) (bus.Bus, error) {
		address, capture := secure, *k.Capture
		address.User, capture.Kafka = url.UserPassword(user, password), &spec.Kafka{Address: spec.Address{Connection: "k"}}
		b.Setenv("TIEOUT_CONNECTION_K", address.String()+settings)
		opened, err := transport.Open(b.Ctx, new(connect.Resolver), &capture)
		if err == nil {
			b.Cleanup(opened.Close)
		}
		return opened, err
	}
	b.Here, err = open("writer", servers.Password, "")
	b.Must(err)
	b.There, err = open("reader", servers.Password, "&sasl=plain")
	b.Must(err)
	b.Must(b.Here.Prepare(b.Ctx, "u", 1))
	b.Commit(b.Writer("w", 2), 2, "b")
	b.Expect(b.Reader(bus.Start{}), 2, "a", "b")

	if _, err := b.There.Claim(b.Ctx, "w"); err == nil || !strings.Contains(err.Error(), "grant this user") {
		b.Errorf("a reader's claim got %v", err)
	}
	if _, err := open("writer", servers.Password, "&sasl=scram-sha-256"); err == nil || !strings.Contains(err.Error(), "set the connection's sasl") {
		b.Errorf("a mechanism that is not offered got %v", err)
	}
	if _, err := open("writer", "mistyped", ""); err == nil || !strings.Contains(err.Error(), "user, password") || strings.Contains(err.Error(), "mistyped") {
		b.Errorf("a wrong password got %v", err)
	}
}
