package homes

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"hash"
	"io"
	"strings"

	"github.com/tieout/tieout/internal/digest"
	"github.com/tieout/tieout/internal/fault"
)

// checksum is written an upload's content, and then compares it with what its sender said.
type checksum struct {
	io.Writer
	wanted string
	found  func() string
}

var hashes = map[string]func() hash.Hash{"md5": md5.New, "sha1": sha1.New, "sha256": sha256.New, "sha512": sha512.New}

// parseChecksum takes digits alone for the hash of their length, which for 64 is SHA-256.
func parseChecksum(given string) (*checksum, error) {
	kind, digits, named := strings.Cut(strings.ToLower(strings.TrimSpace(given)), ":")
	if !named {
		digits = kind
	}
	wanted, err := hex.DecodeString(digits)
	if !named && digits == "" {
		return &checksum{io.Discard, "", func() string { return "" }}, nil
	}
	if sum := new(digest.Digest); err == nil && kind == "blake3" && len(digits) == len(sum.Hex()) {
		return &checksum{sum, digits, sum.Hex}, nil
	}
	for name, start := range hashes {
		if sum := start(); err == nil && sum.Size() == len(wanted) && (!named || name == strings.ReplaceAll(kind, "-", "")) {
			return &checksum{sum, digits, func() string { return hex.EncodeToString(sum.Sum(nil)) }}, nil
		}
	}
	return nil, &fault.Error{Problem: fault.Quote(given) + " is not a checksum", Mend: "write sha256:, blake3:, sha512:, sha1: or md5:, and then all its hexadecimal digits"}
}

func (c *checksum) check() error {
	if found := c.found(); found != c.wanted {
		return &fault.Error{Problem: "what arrived has the checksum " + found + ", and not " + c.wanted + ", so nothing was kept", Mend: "check the file, and send it again"}
	}
	return nil
}
