package terms

import (
	"cmp"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/books/settle/money"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/plan"
)

// rules reads a list of splits or holdbacks, and leaves their other keys to read.
func (l *loader) rules(list *plan.Node, what string, keys []string, read func(Rule, *plan.Mapping)) {
	var all []dated
	for _, n := range l.List(list, what+"s", mostRules) {
		m := l.Mapping(n, "a "+what, append([]string{"name", "when", "from", "until"}, keys...)...)
		if m == nil {
			continue
		}
		r := Rule{l.Place(n), l.name(l.Need(m, "name", "give it a name, for statements"), "a "+what+"'s name"), l.span(m), l.expr(m, "when", Condition)}
		if read(r, m); r.Name != "" {
			all = append(all, dated{r.Place, r.Name + "\n" + canonical(r.When), r.Span})
		}
	}
	l.checkSuccession(what, all)
}

func (l *loader) holdbacks(list *plan.Node) {
	const mostDays = 3_660
	l.rules(list, "holdback", []string{"percent", "days", "party", "held_by"}, func(r Rule, m *plan.Mapping) {
		l.Need(m, "percent", "say how much to hold back, as in percent: 10")
		l.t.Holdbacks = append(l.t.Holdbacks, &Holdback{
			Rule: r, Party: l.partyOr(m, "party", "payee", r.Place), HeldBy: l.partyOr(m, "held_by", "payer", r.Place), Percent: l.percent(m),
			Days: int(l.Count(l.Need(m, "days", "say when to release it, as in days: 30"), "days", 1, mostDays)),
		})
	})
}

func (l *loader) splits(list *plan.Node) {
	l.rules(list, "split", []string{"of", "shares", "last_cent"}, func(r Rule, m *plan.Mapping) {
		s := &Split{Rule: r, Of: cmp.Or(l.Label(m.Get("of"), "of"), Net)}
		switch fee := l.t.Fee(s.Of); {
		case s.Of == Net || s.Of == Gross:
		case fee == nil:
			l.Fail(m.Get("of"), "there is no fee "+fault.Quote(s.Of), "write net, gross, or the name of a fee")
		case fee.Monthly:
			l.Fail(m.Get("of"), "a monthly fee belongs to no row, so it cannot be split", "write one monthly fee for each party that earns it")
		}
		if shares := l.Need(m, "shares", "add them, as in shares: {payee: 70%, platform: 30%}"); shares != nil {
			l.shares(s, shares, m.Get("last_cent"))
		}
		l.t.Splits = append(l.t.Splits, s)
	})
}

func (l *loader) shares(s *Split, n, lastCent *plan.Node) {
	var names []string
	var shares []*big.Rat
	sum, readable := new(big.Rat), true
	l.Pairs(n, "shares", "{payee: 70%, platform: 30%}", func(key, value *plan.Node) {
		share := l.share(value)
		if readable = readable && share != nil && len(shares) <= mostRules; readable {
			s.Parties, names = append(s.Parties, l.exprAt(key, "a share's party", Party)), append(names, l.Origin(key, "a party").Text)
			shares = append(shares, share)
			sum.Add(sum, share)
		}
	})
	switch {
	case len(shares) > mostRules:
		l.Fail(n, fmt.Sprintf("a split has more than %d shares", mostRules), "shorten it")
	case !readable:
	case sum.Cmp(big.NewRat(1, 1)) != 0:
		l.Fail(n, fmt.Sprintf("the shares of %s add up to %s, not 100%%", fault.Quote(s.Name), spellShare(sum)),
			"make them add up exactly; list the payee too if it keeps a part, and write a third as 1/3")
	default:
		l.weigh(s, shares, n)
		l.lastCent(s, names, lastCent)
	}
}

var shareForm = regexp.MustCompile(`^(?:(\d{1,3}(?:\.\d{1,12})?) ?%?|([1-9]\d{0,11}/[1-9]\d{0,11}))$`)

func (l *loader) share(n *plan.Node) *big.Rat {
	text := l.Label(n, "a share")
	parts := shareForm.FindStringSubmatch(text)
	if parts == nil {
		if text != "" {
			l.Fail(n, "a share cannot be "+fault.Quote(text), "write a percentage such as 12.5%, or a fraction such as 1/3")
		}
		return nil
	}
	share, _ := new(big.Rat).SetString(parts[1] + parts[2]) // the form is checked
	if parts[1] != "" {
		share.Quo(share, big.NewRat(100, 1))
	}
	return share
}

func spellShare(share *big.Rat) string {
	percent := new(big.Rat).Mul(share, big.NewRat(100, 1))
	if places, exact := percent.FloatPrec(); exact {
		return percent.FloatString(places) + "%"
	}
	return share.String()
}

// weigh brings the shares to a common denominator.
func (l *loader) weigh(s *Split, shares []*big.Rat, n *plan.Node) {
	whole := big.NewInt(1)
	for _, share := range shares {
		common := new(big.Int).GCD(nil, nil, whole, share.Denom())
		whole.Mul(whole, common.Quo(share.Denom(), common))
	}
	if len(whole.String()) > money.MostDigits {
		l.Fail(n, "these fractions are too fine to share by", "write them over one denominator")
		return
	}
	s.Shares.Whole = whole.Uint64()
	for _, share := range shares {
		s.Shares.Weights = append(s.Shares.Weights, s.Shares.Whole/share.Denom().Uint64()*share.Num().Uint64())
	}
}

func (l *loader) lastCent(s *Split, names []string, n *plan.Node) {
	const byRemainder = "largest_remainder"
	s.Shares.Last = money.LargestRemainder
	if name := l.Label(n, "last_cent"); name != "" && name != byRemainder {
		if s.Shares.Last = slices.Index(names, name); s.Shares.Last < 0 {
			l.Fail(n, "last_cent cannot be "+fault.Quote(name), "write "+byRemainder+", or one of the shares: "+fault.Shorten(strings.Join(names, ", "), 200))
		}
	}
}
