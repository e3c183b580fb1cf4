package accounts

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mtibben/confusables"
	"golang.org/x/text/unicode/norm"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/access"
	"github.com/tieout/tieout/internal/fault"
)

const longestName = 200 // bytes, as for any actor

// reserved names are Tieout's own actors, or would be misread in a log or a filter.
var reserved = []string{"scheduler", serverActor, "watch", "tieout", "system", "me", "none", "nobody", "anyone", "everyone"}

// fold gives a name's one spelling, whatever its case, its spaces, or the width of its letters.
func fold(name string) string {
	return strings.Join(strings.Fields(access.Fold(norm.NFKC.String(books.Storable(name)))), " ")
}

// skeleton is the same for names that look alike, by Unicode's TS 39.
func skeleton(folded string) string {
	return confusables.Skeleton(strings.ToLower(confusables.Skeleton(folded)))
}

func checkName(name string) error {
	odd := func(r rune) bool {
		unseen := unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
		return unseen || !unicode.In(r, unicode.L, unicode.M, unicode.Nd) && !strings.ContainsRune(" .-_@+'·", r)
	}
	first, _ := utf8.DecodeRuneInString(name)
	if len(name) > longestName || !unicode.In(first, unicode.L, unicode.Nd) || strings.ContainsFunc(name, odd) {
		return &fault.Error{
			Problem: "an account cannot be named " + fault.Quote(name),
			Mend:    fmt.Sprintf("start with a letter or a digit, and go on with those, spaces or . - _ @ + ', in up to %d bytes", longestName),
		}
	}
	if slices.ContainsFunc(reserved, func(word string) bool { return skeleton(word) == skeleton(name) }) {
		return &fault.Error{Problem: "the name " + fault.Quote(name) + " is kept for Tieout's own use", Mend: "choose another"}
	}
	return nil
}

// checkFree refuses a name that could be taken for an account's or a member's. A member's very name is free: that is how they get their account.
func checkFree(tx *books.Tx, name string) error {
	var other string
	shape := skeleton(name)
	taken, err := tx.Get(`SELECT name FROM accounts WHERE skeleton = $1`, []any{shape}, &other)
	if err == nil && !taken {
		member := false
		err = tx.Each(`SELECT DISTINCT member FROM workspace_members`, nil, func(scan books.Scan) error {
			var one string
			err := scan(&one)
			if member = member || one == name; skeleton(one) == shape {
				other = one
			}
			return err
		})
		taken = other != "" && !member
	}
	switch {
	case err != nil || !taken:
		return err
	case other == name:
		return conflict("there is already an account "+fault.Quote(name), "choose another name, or reset that account")
	}
	return conflict(fmt.Sprintf("the name %s looks too much like %s, which is in use", fault.Quote(name), fault.Quote(other)), "choose one that nobody could mistake for it")
}

func conflict(problem, mend string) error {
	return &fault.Error{Problem: problem, Mend: mend, Cause: fault.ErrConflict}
}
