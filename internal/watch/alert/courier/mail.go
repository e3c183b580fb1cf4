package courier

import (
	"context"
	"crypto/tls"
	"net"
	"strings"
	"time"

	"github.com/wneessen/go-mail"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/fault"
)

const mailRoom = 64 << 10

func openMail(c *Address, r *connect.Resolver, at *connect.Connection, _ string) (Sender, error) {
	secure, err := r.TLSConfig(at)
	if err != nil {
		return nil, err
	}
	host := at.URL.Hostname()
	secure.ServerName = host
	policy := mail.TLSOpportunistic
	switch isLocal := host == "localhost" || net.ParseIP(host).IsLoopback(); {
	case at.URL.Scheme == "smtps", isLocal && at.CAFile == "":
		policy = mail.NoTLS // the connection has it already, or does not leave this machine
	case at.Password != "" || at.CAFile != "":
		policy = mail.TLSMandatory
	}
	return func(ctx context.Context, m *Letter) (time.Duration, error) {
		options := []mail.Option{mail.WithTLSPolicy(policy), mail.WithTLSConfig(secure), mail.WithTimeout(patience), mail.WithDialContextFunc(
			func(dialing context.Context, network, _ string) (net.Conn, error) {
				conn, err := r.Dial(dialing, network, at.Address())
				if err != nil {
					return nil, err
				}
				context.AfterFunc(ctx, func() { _ = conn.Close() }) // each attempt's context ends with it
				if at.URL.Scheme == "smtps" {
					return tls.Client(conn, secure), nil
				}
				return conn, nil
			})}
		if at.Password != "" {
			options = append(options, mail.WithUsername(at.User), mail.WithPassword(at.Password),
				mail.WithOpportunisticSMTPAuth(mail.SMTPAuthPlain, mail.SMTPAuthLogin, mail.SMTPAuthSCRAMSHA256, mail.SMTPAuthCramMD5))
		}
		if err := c.post(ctx, host, options, m); err != nil {
			return 0, &fault.Error{Place: c.place, Problem: "mail through " + at.Address() + ": " + err.Error(), Mend: "check the server, the connection's user, password and ca_file, and the addresses"}
		}
		return 0, nil
	}, nil
}

// post gives a message the same Message-ID and date each time, so that mailboxes can drop a repeat.
func (c *Address) post(ctx context.Context, host string, options []mail.Option, m *Letter) error {
	letter := mail.NewMsg(mail.WithNoDefaultUserAgent())
	if err := letter.From(c.from); err != nil {
		return err
	}
	if err := letter.To(c.to...); err != nil {
		return err
	}
	letter.SetMessageIDWithValue(m.ID + strings.TrimSuffix(c.from[strings.LastIndexByte(c.from, '@'):], ">"))
	letter.SetDateWithValue(m.Time)
	letter.Subject(m.Subject)
	letter.SetGenHeader("Auto-Submitted", "auto-generated")
	letter.SetBodyString(mail.TypeTextPlain, m.Text(mailRoom)+"\n")
	client, err := mail.NewClient(host, options...)
	if err == nil {
		err = client.DialAndSendWithContext(ctx, letter)
	}
	if letter.IsDelivered() {
		return nil // even if the goodbye failed
	}
	return err
}
