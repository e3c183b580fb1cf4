package accounts

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/crypto/argon2"
	"golang.org/x/text/unicode/norm"

	"github.com/tieout/tieout/internal/fault"
)

// The bounds of a password, in characters.
const (
	ShortestPassword = 12
	LongestPassword  = 256
)

// A hash takes 19 MiB, so two at once are all that a server can spare.
const (
	hashKiB, hashPasses     = 19 << 10, 2
	hashesAtOnce, mostQueue = 2, 200
	hashFormat              = "$argon2id$v=19$m=%d,t=%d,p=1$%s"
)

// hashing gives out turns at argon2.
type hashing struct{ queue, running chan struct{} }

func newHashing() *hashing {
	return &hashing{make(chan struct{}, mostQueue), make(chan struct{}, hashesAtOnce)}
}

func (h *hashing) inTurn(ctx context.Context, do func() error) error {
	select {
	case h.queue <- struct{}{}:
		defer func() { <-h.queue }()
	default:
		return &TooMany{5 * time.Second}
	}
	select {
	case h.running <- struct{}{}:
		defer func() { <-h.running }()
		return do()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// newPassword checks one against the rule, and returns its hash.
func (s *Service) newPassword(ctx context.Context, name, password string) (hash string, err error) {
	if err := checkPassword(name, password); err != nil {
		return "", err
	}
	err = s.hashing.inTurn(ctx, func() error {
		hash = hashOf(password, []byte(rand.Text()), hashKiB, hashPasses)
		return nil
	})
	return hash, err
}

// hashOf returns a PHC string, which says how it was made. Keyboards differ in how they compose the same characters.
func hashOf(password string, salt []byte, kib, passes uint32) string {
	key, spell := argon2.IDKey([]byte(norm.NFKC.String(password)), salt, passes, kib, 1, 32), base64.RawStdEncoding.EncodeToString
	return fmt.Sprintf(hashFormat, kib, passes, spell(salt)+"$"+spell(key))
}

// matches does the same work where there is no hash, so that the time taken does not tell which names have one.
func matches(hash, password string) bool {
	var kib, passes uint32
	var rest string
	if _, err := fmt.Sscanf(hash, hashFormat, &kib, &passes, &rest); err != nil || kib > 4*hashKiB || passes == 0 {
		kib, passes = hashKiB, hashPasses
	}
	spelt, _, _ := strings.Cut(rest, "$")
	salt, _ := base64.RawStdEncoding.DecodeString(spelt) // a damaged one matches nothing
	return subtle.ConstantTimeCompare([]byte(hashOf(password, salt, kib, passes)), []byte(hash)) == 1
}

var (
	firstGuesses = strings.Fields(`password passw0rd p@ssword p@ssw0rd administrator admin tieout welcome letmein changeme iloveyou woaini secret
		finance account company default dragon monkey football baseball sunshine princess superman master login spring summer autumn winter`)
	keyRuns = []string{"abcdefghijklmnopqrstuvwxyz", "01234567890", "qwertyuiop", "asdfghjkl", "zxcvbnm", "!@#$%^&*()", "1qaz2wsx3edc4rfv", "1q2w3e4r5t6y"}
)

// checkPassword asks for length, and for no classes of characters. It refuses what has little in it but the name, first guesses, runs and repeats.
func checkPassword(name, password string) error {
	const mend, leastOwn = "a few unrelated words make a good one", 5
	if length := utf8.RuneCountInString(password); length < ShortestPassword || length > LongestPassword {
		return &fault.Error{Problem: fmt.Sprintf("a password needs %d to %d characters", ShortestPassword, LongestPassword), Mend: mend}
	}
	rest := fold(password)
	mailbox, _, _ := strings.Cut(name, "@")
	for _, word := range slices.Concat([]string{name, mailbox}, firstGuesses) {
		if len(word) >= 3 {
			rest = strings.ReplaceAll(rest, word, "")
		}
	}
	own, before := map[rune]bool{}, rune(0)
	for _, r := range rest {
		if !slices.ContainsFunc(keyRuns, func(run string) bool {
			return strings.Contains(run, string([]rune{before, r})) || strings.Contains(run, string([]rune{r, before}))
		}) {
			own[r] = true
		}
		before = r
	}
	if len(own) < leastOwn {
		return &fault.Error{Problem: "this password is easy to guess: it is little more than your name, a common word, or keys in a row", Mend: mend}
	}
	return nil
}
