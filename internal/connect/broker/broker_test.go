package broker_test

import (
	"encoding/pem"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/connect/broker"
)

func TestSigningIn(t *testing.T) {
	web := httptest.NewTLSServer(nil) // for its certificate
	web.Close()
	web.TLS.NextProtos = nil
	authority := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: web.Certificate().Raw}), 0o644); err != nil {
		t.Fatal(err)
	}
	start := func(options ...kfake.Opt) string {
		cluster, err := kfake.NewCluster(append(options, kfake.NumBrokers(1))...)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(cluster.Close)
		return cluster.ListenAddrs()[0]
	}
	gone := web.Listener.Addr().String()
	places := strings.NewReplacer("GONE", gone, "OPEN", start(), "CA", authority,
		"SECURE", start(kfake.TLS(web.TLS), kfake.EnableSASL(), kfake.Superuser("SCRAM-SHA-512", "ann", "pw"),
			kfake.Superuser("SCRAM-SHA-256", "bo", "pw"), kfake.Superuser("PLAIN", "cy", "pw")))

	for address, want := range map[string]string{
		"kafka://OPEN":                                        "",
		"kafka://GONE?brokers=GONE,OPEN":                      "",
		"kafkas://ann:pw@SECURE?ca_file=CA":                   "",
		"kafkas://bo:pw@SECURE?ca_file=CA&sasl=SCRAM-SHA-256": "",
		"kafkas://cy:pw@SECURE?ca_file=CA&sasl=plain":         "",
		"kafkas://ann:pw@SECURE":                              "certificate",
		"kafkas://ann@SECURE":                                 "both a user and a password",
		"kafka://OPEN?sasl=gssapi":                            "sasl must be",
		"kafka://OPEN?brokers=OPEN/x":                         "brokers must be",
		"redis://OPEN":                                        "no address of Kafka",
	} {
		t.Setenv("TIEOUT_CONNECTION_K", places.Replace(address))
		if err := ping(t); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", address, err, want)
		}
	}
}

func ping(t *testing.T) error {
	r := new(connect.Resolver)
	c, err := r.Connection("k")
	if err != nil {
		return err
	}
	options, err := broker.Options(r, c)
	if err != nil {
		return err
	}
	client, err := kgo.NewClient(options...)
	if err != nil {
		return err
	}
	defer client.Close()
	return client.Ping(t.Context())
}
