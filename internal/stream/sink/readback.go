package sink

import (
	"context"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/stream/change"
)

// Finder is a Copy that can read some rows without a Scan of all.
type Finder interface {
	// Find is Scan for the rows with these identities, as Change.Identity spells them. It may visit others too.
	Find(ctx context.Context, s *change.Schema, identities []change.Row, visit func(*change.Change) error) error
}

// Identified returns the Delete, with no image, of the row that has an identity.
func Identified(s *change.Schema, identity change.Row) change.Change {
	c := change.Change{Op: change.Delete, Schema: s, Key: identity}
	if s.Namespaced {
		namespace, key := identity.Next()
		c.Namespace, c.Key = string(namespace), key
	}
	return c
}

// Padded reports whether a column's text is filled out with spaces, which are then no part of its value.
func Padded(c *change.Column) bool { return c.Type == "bpchar" }

// ExactNumber gives JSON's numbers that are equal one spelling, and rounds none: 1.50 and 15e-1 are both 15e-1.
func ExactNumber(number string) string {
	digits, exponent, scaled := strings.Cut(strings.ToLower(number), "e")
	power, err := strconv.ParseInt(exponent, 10, 32)
	if scaled && err != nil {
		return number
	}
	digits, negative := strings.CutPrefix(digits, "-")
	whole, fraction, _ := strings.Cut(digits, ".")
	all := strings.TrimLeft(whole+fraction, "0")
	if digits = strings.TrimRight(all, "0"); digits == "" {
		return "0"
	}
	power += int64(len(all) - len(digits) - len(fraction))
	if negative {
		digits = "-" + digits
	}
	return digits + "e" + strconv.FormatInt(power, 10)
}
