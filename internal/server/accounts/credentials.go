package accounts

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/books"
)

// The kinds of credential.
const (
	kindSession = "session"
	kindToken   = "token"
	// kindBrowser proves nothing but that its holder has signed in to the account before.
	kindBrowser = "browser"
	kindSetUp   = "set-up"
	// kindLink is an invitation or a reset.
	kindLink = "link"
	// kindJoin lets someone who has just given their password add an identity at the provider.
	kindJoin = "join"
)

// credential is what the books know of a secret. Its label is a token's purpose, a session's browser, or a link's maker.
type credential struct {
	digest, kind, id, account      string
	label, address, scopes, onlyIn string
	created, used, expires         int64
}

const credentialColumns = `c.digest, c.kind, c.id, c.account, c.label, c.address, c.scopes, c.only_in, c.created, c.used, c.expires`

func (c *credential) fields() []any {
	return []any{&c.digest, &c.kind, &c.id, &c.account, &c.label, &c.address, &c.scopes, &c.onlyIn, &c.created, &c.used, &c.expires}
}

func (c *credential) scope() Scope {
	return Scope{Workspace: c.onlyIn, Scopes: strings.Fields(c.scopes)}
}

// digestOf needs no salt and no slowness, since a secret has 128 random bits.
func digestOf(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// issue stores a credential, and returns the only copy of its secret.
func (c *credential) issue(tx *books.Tx, life time.Duration) (secret string, err error) {
	c.id, secret = strings.ToLower(rand.Text()[:10]), rand.Text()
	if c.kind == kindToken {
		secret = TokenPrefix + c.id + "_" + secret
	}
	c.digest, c.created, c.expires = digestOf(secret), tx.Now.Unix(), tx.Now.Add(life).Unix()
	_, err = tx.Exec(`INSERT INTO credentials (workspace, digest, kind, id, account, label, address, scopes, only_in, created, used, expires)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)`,
		Workspace, c.digest, c.kind, c.id, c.account, c.label, c.address, c.scopes, c.onlyIn, c.created, c.used, c.expires)
	return secret, err
}

// find returns nil unless a secret is of a kind and still good.
func (s *Service) find(tx *books.Tx, secret, kind string) (_ *credential, administrator bool, _ error) {
	var c credential
	var disabled bool
	found, err := tx.Get(`SELECT `+credentialColumns+`, COALESCE(a.administrator, 0), COALESCE(a.disabled, 0)
		FROM credentials c LEFT JOIN accounts a ON a.name = c.account WHERE c.digest = $1`, []any{digestOf(secret)}, append(c.fields(), &administrator, &disabled)...)
	if c.used = max(c.used, s.notes.lastUse(c.digest)); !found || disabled || c.kind != kind || c.lapsed(tx.Now) {
		return nil, false, err
	}
	return &c, administrator, nil
}

func (c *credential) lapsed(now time.Time) bool {
	return now.Unix() >= c.expires || c.kind == kindSession && now.Sub(time.Unix(c.used, 0)) >= sessionIdle
}

// held returns an account's credentials of a kind, newest first.
func (s *Service) held(tx *books.Tx, name, kind string) (all []credential, err error) {
	err = tx.Each(`SELECT `+credentialColumns+` FROM credentials c WHERE account = $1 AND kind = $2 ORDER BY created DESC, id`, []any{name, kind}, func(scan books.Scan) error {
		var c credential
		err := scan(c.fields()...)
		c.used = max(c.used, s.notes.lastUse(c.digest))
		all = append(all, c)
		return err
	})
	return all, err
}

// withdraw ends an account's credentials of some kinds, but for the one of a digest.
func withdraw(tx *books.Tx, name, spared string, kinds ...string) (ended int64, err error) {
	for _, kind := range kinds {
		n, err := tx.Exec(`DELETE FROM credentials WHERE account = $1 AND kind = $2 AND digest <> $3`, name, kind, spared)
		if ended += n; err != nil {
			return 0, err
		}
	}
	return ended, nil
}
