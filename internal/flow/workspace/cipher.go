package workspace

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"strings"
)

// sealedPrefix starts every encrypted value, and holds the number of its format. The rest is
// hexadecimal, so that a database which ignores case still tells any two values apart.
const sealedPrefix = "enc1:"

// sealer encrypts with AES-256-GCM under a nonce that is an HMAC of the value, so that equal values stay equal.
type sealer struct {
	aead        cipher.AEAD
	nonceKey    []byte
	fingerprint string
}

func newSealer(key []byte) (*sealer, error) {
	keys, err := hkdf.Key(sha256.New, key, nil, "tieout columns 1", 32+32+8)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(keys[:32])
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCM(block)
	return &sealer{aead, keys[32:64], hex.EncodeToString(keys[64:])}, err
}

// seal leaves what it has sealed before, so that a copy from one encrypted column to another still joins.
func (s *sealer) seal(value string) string {
	if _, sealed := s.open(value); sealed {
		return value
	}
	mac := hmac.New(sha256.New, s.nonceKey)
	_, _ = mac.Write([]byte(value)) // a hash never fails
	nonce := mac.Sum(nil)[:s.aead.NonceSize()]
	return sealedPrefix + hex.EncodeToString(s.aead.Seal(nonce, nonce, []byte(value), nil))
}

func (s *sealer) open(stored string) (value string, ok bool) {
	digits, sealed := strings.CutPrefix(stored, sealedPrefix)
	if !sealed {
		return "", false
	}
	raw, err := hex.DecodeString(digits)
	if n := s.aead.NonceSize(); err == nil && len(raw) >= n {
		plain, err := s.aead.Open(nil, raw[:n], raw[n:], nil)
		return string(plain), err == nil
	}
	return "", false
}

var errAltered = errors.New("an encrypted value has been altered, or is under another key; SQL may copy, join and group such values, but not compute with them")

// reveal passes on a value that was stored before its column was encrypted.
func (s *sealer) reveal(stored string) (string, error) {
	if value, ok := s.open(stored); ok {
		return value, nil
	} else if strings.HasPrefix(stored, sealedPrefix) {
		return "", errAltered
	}
	return stored, nil
}
