package webhook

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/stream/sink"
)

// KeyMend says how to make a secret that Key takes.
const KeyMend = "set it to whsec_ and what openssl rand -base64 32 prints"

// Key returns nil for a secret that is of no use. One that starts with whsec_ is base64, and any other is the key itself.
func Key(secret string) []byte {
	key := []byte(secret)
	var err error
	if encoded, ok := strings.CutPrefix(secret, "whsec_"); ok {
		key, err = base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.TrimSpace(encoded), "="))
	}
	if err != nil || len(key) == 0 {
		return nil
	}
	return key
}

// signingKey returns nil if there is no secret.
func signingKey(o sink.Options) ([]byte, error) {
	if o.Spec.Secret == "" {
		return nil, nil
	}
	secret, err := o.Resolver.Secret(o.Spec.Secret)
	if err != nil {
		return nil, err
	}
	key := Key(secret)
	if key == nil {
		return nil, sink.Stopped("sink "+o.Spec.Name+" is signed with the environment variable "+o.Spec.Secret+", which is empty, or is not base64 after its whsec_", KeyMend)
	}
	return key, nil
}

// sign gives a body the same id whenever it is sent.
func (h *hook) sign(header http.Header) {
	digest := sha256.Sum256(h.body)
	Sign(header, "msg_"+hex.EncodeToString(digest[:16]), h.key, h.body)
}

// Sign adds the headers of Standard Webhooks, with no signature if there is no key.
func Sign(header http.Header, id string, key, body []byte) {
	now := strconv.FormatInt(time.Now().Unix(), 10)
	header.Set("Webhook-Id", id)
	header.Set("Webhook-Timestamp", now)
	if key != nil {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(id + "." + now + "."))
		mac.Write(body)
		header.Set("Webhook-Signature", "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	}
}
