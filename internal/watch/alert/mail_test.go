package alert

import (
	"crypto/tls"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"mime"
	"net"
	"net/http/httptest"
	"net/mail"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"
)

type letter struct {
	*mail.Message
	user   string
	secure bool
	to     []string
}

type session struct {
	letter
	conn *smtp.Conn
	got  chan letter
}

func (s *session) AuthMechanisms() []string { return []string{sasl.Plain} }

func (s *session) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, user, password string) error {
		if s.user = user; password != token {
			return errors.New("wrong password " + password)
		}
		return nil
	}), nil
}

func (s *session) Mail(string, *smtp.MailOptions) error { return nil }
func (s *session) Reset()                               {}
func (s *session) Logout() error                        { return nil }

func (s *session) Rcpt(to string, _ *smtp.RcptOptions) error {
	s.to = append(s.to, to)
	return nil
}

func (s *session) Data(r io.Reader) (err error) {
	text, _ := io.ReadAll(r)
	_, s.secure = s.conn.TLSConnectionState()
	s.Message, err = mail.ReadMessage(strings.NewReader(string(text)))
	s.got <- s.letter
	return err
}

func TestMail(t *testing.T) {
	t.Parallel()
	certified := httptest.NewTLSServer(nil)
	certified.Close()
	authority := filepath.Join(t.TempDir(), "ca.pem")
	must(t, os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certified.Certificate().Raw}), 0o600))
	secure, got := &tls.Config{Certificates: certified.TLS.Certificates}, make(chan letter, 1)
	serve := func(startTLS, fromStart bool) string {
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
		must(t, err)
		server := smtp.NewServer(smtp.BackendFunc(func(c *smtp.Conn) (smtp.Session, error) { return &session{conn: c, got: got}, nil }))
		if server.AllowInsecureAuth, server.ErrorLog = true, log.New(io.Discard, "", 0); startTLS {
			server.TLSConfig = secure
		} else if fromStart {
			listener = tls.NewListener(listener, secure)
		}
		go server.Serve(listener) //nolint:errcheck // it ends when it is closed
		t.Cleanup(func() { _ = server.Close() })
		return listener.Addr().String()
	}
	const file = "name: 抽奖\nalerts:\n  desk: {connection: mail, from: Tieout <watch@a.example>, to: ['a@b.example, c@b.example', Zoë <z@b.example>]}"
	signIn := ", user: watch, password: " + token + ", ca_file: " + authority
	for _, c := range []struct {
		url, settings, refusal string
	}{
		{"smtp://" + serve(true, false), signIn, ""},
		{"smtps://" + serve(false, true), signIn, ""},
		{"smtp://" + serve(false, false), "", ""},
		{"smtp://" + serve(false, false), signIn, "does not support STARTTLS"},
		{"smtps://" + serve(false, true), "", "certificate"},
		{"smtp://" + serve(true, false), strings.Replace(signIn, token, token+"x", 1), "wrong password ***"},
	} {
		said := try(t, file, fmt.Sprintf("mail: {url: '%s'%s}", c.url, c.settings))
		if c.refusal != "" || said != "desk: accepted\n" {
			if c.refusal == "" || !strings.Contains(said, c.refusal) || strings.Contains(said, token) {
				t.Errorf("%s: %s", c.url, said)
			}
			continue
		}
		l := receive(t, got)
		subject, _ := new(mime.WordDecoder).DecodeHeader(l.Header.Get("Subject"))
		if signedIn := c.settings != ""; l.secure != signedIn || (l.user == "watch") != signedIn || len(l.to) != 3 || subject != "[tieout] 抽奖: this is a test" ||
			!strings.HasPrefix(l.Header.Get("Message-Id"), "<msg_") || !strings.HasSuffix(l.Header.Get("Message-Id"), "@a.example>") {
			t.Errorf("%s: %+v %v", c.url, l, l.Header)
		}
	}
}
