package connect

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"strings"

	"github.com/tieout/tieout/internal/fault"
)

// TLSConfig returns new settings that trust the connection's ca_file, or else the system's authorities.
func (r *Resolver) TLSConfig(c *Connection) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if c.CAFile == "" {
		return config, nil
	}
	var err error
	pem := []byte(c.CAFile)
	if !strings.Contains(c.CAFile, "-----BEGIN") {
		pem, err = r.ReadFileFor(c, c.CAFile)
	}
	if config.RootCAs = x509.NewCertPool(); err == nil && !config.RootCAs.AppendCertsFromPEM(pem) {
		err = errors.New("it holds no certificate in PEM form")
	}
	if err != nil {
		return nil, &fault.Error{Problem: fmt.Sprintf("the ca_file of %v cannot be used: %v", c, r.Hide(err.Error())), Mend: "check the connection", Cause: err}
	}
	return config, nil
}
