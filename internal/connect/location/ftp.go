package location

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/textproto"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/jlaffaye/ftp"
)

// ftpStore speaks FTP in passive mode, with TLS if the scheme is ftps.
type ftpStore struct {
	wires
	tls      *tls.Config
	client   *ftp.ServerConn
	noResume bool
}

func newFTP(l link) (_ store, err error) {
	s := &ftpStore{wires: wires{link: l}}
	if l.URL.Scheme == "ftps" {
		if s.tls, err = l.resolver.TLSConfig(l.Connection); err != nil {
			return nil, err
		}
		// Many servers want the data connection to resume the TLS session of the commands.
		s.tls.ServerName, s.tls.ClientSessionCache = l.URL.Hostname(), tls.NewLRUClientSessionCache(1)
	}
	return s, nil
}

func (s *ftpStore) connect(ctx context.Context) error {
	if s.client != nil {
		return nil
	}
	isImplicit, isFirst := s.TLS == "implicit" || s.TLS == "" && s.URL.Port() == "990", true
	options := []ftp.DialOption{ftp.DialWithDialFunc(func(network, address string) (net.Conn, error) {
		conn, err := s.dial(ctx, network, address)
		// With explicit TLS the library secures the first connection itself.
		if err == nil && s.tls != nil && (isImplicit || !isFirst) {
			conn = tls.Client(conn, s.tls)
		}
		isFirst = false
		return conn, err
	})}
	if s.tls != nil && isImplicit {
		options = append(options, ftp.DialWithTLS(s.tls))
	} else if s.tls != nil {
		options = append(options, ftp.DialWithExplicitTLS(s.tls))
	}
	client, err := ftp.Dial(s.Address(), options...)
	if replyCode(err) >= 500 {
		return refusal("check the scheme, and tls in the connection", "the server refused the connection: %v", err)
	} else if errors.Is(err, os.ErrDeadlineExceeded) && s.tls != nil && s.TLS == "" {
		return refusal("if it starts with TLS, set tls: implicit in the connection", "the server sends no greeting")
	} else if err != nil {
		return err
	}
	// A server with implicit TLS may refuse the commands that ask for it on data connections, which have it anyway.
	err = client.Login(cmp.Or(s.User, "anonymous"), cmp.Or(s.Password, "anonymous"))
	if err == nil || s.tls != nil && isImplicit && replyCode(err) == ftp.StatusFileUnavailable {
		s.client = client
		return nil
	}
	s.cut()
	// A refusal of the user's name comes back as bare words.
	if _, isNetwork := errors.AsType[net.Error](err); isNetwork || isFinal(err) || errors.Is(err, io.EOF) || replyCode(err) == ftp.StatusNotAvailable {
		return err
	}
	return refusal(checkCredentials, "the server refused the login of %q: %v", cmp.Or(s.User, "anonymous"), err)
}

func replyCode(err error) int {
	if reply, ok := errors.AsType[*textproto.Error](err); ok {
		return reply.Code
	}
	return 0
}

func isUnavailable(err error) bool {
	code := replyCode(err)
	return code == ftp.StatusFileUnavailable || code == ftp.StatusFileActionIgnored
}

func (s *ftpStore) stat(ctx context.Context, p string) (e entry, err error) {
	if err := s.connect(ctx); err != nil {
		return e, err
	}
	if err := s.client.ChangeDir(p); err == nil || replyCode(err) == 0 {
		return entry{isDir: true}, err
	}
	switch e.size, err = s.client.FileSize(p); {
	case isUnavailable(err):
		return e, fs.ErrNotExist
	case replyCode(err) >= 500: // the server has no SIZE, so only its listing can tell
		names, err := s.list(ctx, path.Dir(p))
		if err == nil && !slices.Contains(names, path.Base(p)) {
			err = fs.ErrNotExist
		}
		return entry{size: -1}, err
	case err != nil:
		return e, err
	}
	e.version = fmt.Sprint(e.size)
	if modified, err := s.client.GetTime(p); err == nil {
		e.version += modified.String()
	}
	return e, nil
}

// list asks for names only, since the library passes over the lines of a full listing that it cannot read.
func (s *ftpStore) list(ctx context.Context, dir string) ([]string, error) {
	if err := s.connect(ctx); err != nil {
		return nil, err
	}
	var names []string
	err := s.client.ChangeDir(dir)
	if err == nil {
		names, err = s.client.NameList("")
	}
	if isUnavailable(err) {
		return nil, fs.ErrNotExist
	}
	for i, name := range names {
		names[i] = path.Base(strings.TrimRight(name, "\r"))
	}
	return names, err
}

func (s *ftpStore) open(ctx context.Context, path string, offset int64, version string) (*reading, error) {
	e, err := s.stat(ctx, path)
	if err != nil {
		return nil, err
	}
	if offset = e.resumeAt(offset, version); s.noResume {
		offset = 0
	}
	response, err := s.client.RetrFrom(path, uint64(offset))
	if replyCode(err) >= 500 && offset == 0 {
		return nil, refusal("check that this user may read it", "the server refused: %v", err)
	}
	s.noResume = s.noResume || replyCode(err) >= 500
	return &reading{ReadCloser: response, entry: e, offset: offset}, err
}

func (s *ftpStore) hangUp() {
	s.cut()
	s.client = nil
}
