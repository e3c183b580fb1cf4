package location

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/tieout/tieout/internal/fault"
)

// sftpStore talks only to a server whose key it knows.
type sftpStore struct {
	wires
	auth   []ssh.AuthMethod
	known  ssh.HostKeyCallback // nil if there is no file of known hosts
	client *sftp.Client
}

func newSFTP(l link) (store, error) {
	s := &sftpStore{wires: wires{link: l}}
	if l.User == "" || l.Password == "" && l.PrivateKey == "" {
		return nil, refusal("add a connection for it, with a user, and a password or a private_key", "there are no credentials for sftp://%s", l.URL.Host)
	}
	if l.PrivateKey != "" {
		signer, err := l.signer()
		if err != nil {
			return nil, refusal("check private_key and passphrase", "the private key of %v cannot be used: %v", l.Connection, l.Scrub(err.Error()))
		}
		s.auth = append(s.auth, ssh.PublicKeys(signer))
	}
	if l.Password != "" {
		s.auth = append(s.auth, ssh.Password(l.Password), ssh.KeyboardInteractive(func(_, _ string, questions []string, _ []bool) ([]string, error) {
			return slices.Repeat([]string{l.Password}, len(questions)), nil
		}))
	}
	if (len(l.HostKeys) > 0 || l.resolver.Home != "") && l.KnownHosts == "" {
		return s, nil
	}
	path, err := l.resolver.PathFor(l.Connection, cmp.Or(l.KnownHosts, "~/.ssh/known_hosts"))
	if err == nil {
		s.known, err = knownhosts.New(path)
	}
	if err != nil && l.KnownHosts != "" {
		return nil, refusal("check known_hosts", "the known hosts of %v cannot be read: %v", l.Connection, err)
	}
	return s, nil
}

func (l link) signer() (_ ssh.Signer, err error) {
	pem := []byte(l.PrivateKey)
	if !l.HoldsKey() {
		if pem, err = l.resolver.ReadFileFor(l.Connection, l.PrivateKey); err != nil {
			return nil, err
		}
	}
	if l.Passphrase != "" {
		return ssh.ParsePrivateKeyWithPassphrase(pem, []byte(l.Passphrase))
	}
	return ssh.ParsePrivateKey(pem)
}

var errUnknownKey = errors.New("the host key is not known")

func (s *sftpStore) checkKey(host string, remote net.Addr, key ssh.PublicKey) error {
	fingerprint, mend := ssh.FingerprintSHA256(key), "have its owner confirm that, and then put it in the connection as host_key"
	for _, given := range s.HostKeys {
		pinned, _, _, _, err := ssh.ParseAuthorizedKey([]byte(given))
		if strings.TrimRight(given, "=") == fingerprint || err == nil && bytes.Equal(pinned.Marshal(), key.Marshal()) {
			return nil
		}
	}
	isChanged := len(s.HostKeys) > 0
	if s.known != nil {
		err := s.known(host, remote, key)
		if err == nil {
			return nil
		}
		unknown, isUnknown := errors.AsType[*knownhosts.KeyError](err)
		isChanged = isChanged || !isUnknown || len(unknown.Want) > 0
	}
	problem := "the server's host key is not known"
	if isChanged {
		problem = "the server's host key is not the one on record, so it may be an impostor"
	}
	return &fault.Error{Problem: problem + ": it is " + fingerprint, Mend: mend, Cause: errUnknownKey}
}

// keyKinds are asked for in turn, since a server has several keys and only one may be on record.
var keyKinds = [][]string{
	nil, {ssh.KeyAlgoED25519}, {ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521}, {ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256, ssh.KeyAlgoRSA},
}

func (s *sftpStore) connect(ctx context.Context) (first error) {
	if s.client != nil {
		return nil
	}
	for _, kinds := range keyKinds {
		err := s.handshake(ctx, kinds)
		if err == nil {
			return nil
		}
		s.cut()
		_, lacksKind := errors.AsType[*ssh.AlgorithmNegotiationError](err)
		if !errors.Is(err, errUnknownKey) && (first == nil || !lacksKind) {
			return err
		}
		first = cmp.Or(first, err)
	}
	return first
}

func (s *sftpStore) handshake(ctx context.Context, keyKinds []string) error {
	conn, err := s.dial(ctx, "tcp", s.Address())
	if err != nil {
		return err
	}
	session, channels, requests, err := ssh.NewClientConn(conn, s.Address(), &ssh.ClientConfig{
		User: s.User, Auth: s.auth, HostKeyCallback: s.checkKey, HostKeyAlgorithms: keyKinds,
	})
	if err != nil && (strings.Contains(err.Error(), "unable to authenticate") || strings.Contains(err.Error(), "unexpected message type 51")) {
		return refusal(checkCredentials, "the server refused the password or key of %q", s.User)
	} else if err != nil {
		return err
	}
	s.client, err = sftp.NewClient(ssh.NewClient(session, channels, requests))
	return err
}

// atHome makes /~/in relative, and so in the user's home folder.
func atHome(path string) string {
	if path == "/~" || strings.HasPrefix(path, "/~/") {
		return "." + path[2:]
	}
	return path
}

func (s *sftpStore) stat(ctx context.Context, path string) (entry, error) {
	if err := s.connect(ctx); err != nil {
		return entry{}, err
	}
	info, err := s.client.Stat(atHome(path))
	if err != nil {
		return entry{}, err
	}
	return entry{isDir: info.IsDir(), size: info.Size(), version: fmt.Sprint(info.Size(), info.ModTime().Unix()), written: info.ModTime()}, nil
}

func (s *sftpStore) list(ctx context.Context, dir string) (names []string, err error) {
	if e, err := s.stat(ctx, dir); err != nil || !e.isDir {
		return nil, err
	}
	infos, err := s.client.ReadDirContext(ctx, atHome(dir))
	for _, info := range infos {
		names = append(names, info.Name())
	}
	return names, err
}

func (s *sftpStore) open(ctx context.Context, path string, offset int64, version string) (*reading, error) {
	e, err := s.stat(ctx, path)
	if err != nil {
		return nil, err
	}
	file, err := s.client.Open(atHome(path))
	if err != nil {
		return nil, err
	}
	offset, err = file.Seek(e.resumeAt(offset, version), io.SeekStart)
	return &reading{ReadCloser: file, entry: e, offset: offset}, err
}

func (s *sftpStore) hangUp() {
	s.cut()
	s.client = nil
}
