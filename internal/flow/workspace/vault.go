package workspace

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/digest"
	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/internal/fault"
)

// sealedSecrets are a connection's, under AES-256-GCM. They name their own key, so that when one is lost a new one can take over as they are given again.
type sealedSecrets struct {
	Key  Key    `json:"key"`
	Text []byte `json:"text"`
}

// ConnectionsKey returns where the key of the books' connections is, or will be. It is "" if this user has no such place.
func ConnectionsKey(b *books.Books) string {
	if keysFolder() == "" {
		return ""
	}
	return filepath.Join(keysFolder(), b.ID(), "connections.secret")
}

func openVault(file string) (_ cipher.AEAD, fingerprint string, err error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, "", err
	}
	key := parseKey(text)
	if key == nil {
		return nil, "", errors.New("its file holds no key")
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, "", err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return aead, digest.Of(key)[:16], err
}

// sealSecrets binds them to some text, without which they do not open.
func sealSecrets(b *books.Books, secrets map[string]string, bound string) (*sealedSecrets, error) {
	file := ConnectionsKey(b)
	aead, fingerprint, err := openVault(file)
	if file != "" && errors.Is(err, fs.ErrNotExist) {
		if err = makeKey(file); err == nil || errors.Is(err, fs.ErrExist) {
			aead, fingerprint, err = openVault(file)
		}
	}
	if err != nil {
		return nil, &fault.Error{
			Problem: "the server has no key to encrypt secrets with: " + disk.Cause(err).Error(),
			Mend:    "its administrator must give its user a configuration folder, or set XDG_CONFIG_HOME",
		}
	}
	return &sealedSecrets{Key{file, fingerprint}, aead.Seal(nil, nil, []byte(encode(secrets)), []byte(bound))}, nil
}

// open looks for the key where it was, and then where this user's would be.
func (s *sealedSecrets) open(usual, name, bound string) (secrets map[string]string, err error) {
	if s == nil {
		return map[string]string{}, nil
	}
	e := &fault.Error{
		Problem: "the key of the secrets of the connection " + fault.Quote(name) + " is not on this machine",
		Mend:    "have the server's administrator put it back, or give the secrets again",
	}
	for _, file := range []string{s.Key.File, usual} {
		if aead, fingerprint, err := openVault(file); err == nil && fingerprint == s.Key.Fingerprint {
			if text, err := aead.Open(nil, nil, s.Text, []byte(bound)); err == nil {
				err = json.Unmarshal(text, &secrets)
				return secrets, err
			}
			e.Problem, e.Mend = "the connection "+fault.Quote(name)+" has been altered since its secrets were given", "check it, and give them again"
		}
	}
	return nil, e
}
