//go:build integration

package watching

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
)

const alertSecret = "the key that signs the drill's alerts"

// receiver takes alerts as a careful user would: it checks the signature, and passes over an id that it has had.
type receiver struct {
	ledger *ledger
	fail   func(error)

	mu                sync.Mutex
	bodies            map[string][]byte
	notices           []notice
	requests, repeats int
}

type notice struct{ Kind, State, Subject, Detail string }

func (r *receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(request.Body)
	if err != nil { // its sender was killed
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.take(request.Header, body); err != nil {
		r.fail(fmt.Errorf("%w: %.2000s", err, body))
	}
	// Now and then the answer is lost, and the sender must try again.
	if r.requests++; r.requests%7 == 0 {
		w.WriteHeader(http.StatusBadGateway)
	}
}

func (r *receiver) take(header http.Header, body []byte) error {
	id := header.Get("Webhook-Id")
	mac := hmac.New(sha256.New, []byte(alertSecret))
	fmt.Fprintf(mac, "%s.%s.%s", id, header.Get("Webhook-Timestamp"), body)
	if header.Get("Webhook-Signature") != "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)) {
		return fmt.Errorf("the alert %s is not signed as it should be", id)
	}
	if first, had := r.bodies[id]; had {
		if r.repeats++; !bytes.Equal(first, body) {
			return fmt.Errorf("the alert %s came again, and had been %.2000s", id, first)
		}
		return nil
	}
	var message struct {
		Findings []telling
		Notices  []notice
	}
	if err := json.Unmarshal(body, &message); err != nil {
		return err
	}
	r.bodies[id], r.notices = body, append(r.notices, message.Notices...)
	r.ledger.hear(message.Findings)
	return nil
}

// noticed returns how many notices have come.
func (r *receiver) noticed() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.notices)
}

// told returns nil if a notice like this one is among those after the first so many. Its detail need only be a part.
func (r *receiver) told(after int, like notice) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if slices.ContainsFunc(r.notices[after:], func(n notice) bool {
		return n.Kind == like.Kind && n.State == like.State && strings.Contains(n.Detail, like.Detail)
	}) {
		return nil
	}
	return fmt.Errorf("no alert has told %+v, among %+v", like, r.notices[after:])
}
