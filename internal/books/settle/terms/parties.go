package terms

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/settle/money"
	"github.com/tieout/tieout/internal/books/settle/party"
	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/connect/location"
	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/delimited"
	"github.com/tieout/tieout/internal/format/reader"
	"github.com/tieout/tieout/internal/recon/plan"
)

func (l *loader) nearestParty(name string) string {
	return fault.DidYouMean(name, slices.Sorted(maps.Keys(l.t.Parties)))
}

func (l *loader) parties(n *plan.Node) {
	l.t.Parties = map[string]party.Party{}
	l.Pairs(n, "parties", "parties: {acme: {name: Acme Ltd, iban: …}}", func(key, value *plan.Node) {
		name := l.name(key, "a party")
		l.t.Parties[name] = party.Party{}
		if value.IsEmpty() {
			return
		}
		m := l.Mapping(value, "the party "+fault.Quote(name), slices.Concat(party.Keys, party.AccountKeys, []string{"accounts"})...)
		if m == nil {
			return
		}
		add := func(at *plan.Node, currency string, account *plan.Mapping) {
			err := l.addParty(name, currency, func(key string) string {
				if slices.Contains(party.Keys, key) {
					return l.Label(m.Get(key), key)
				}
				return l.Label(account.Get(key), key)
			})
			if err != nil {
				l.failAt(l.Place(at), err)
			}
		}
		add(key, "", m)
		l.Pairs(m.Get("accounts"), "accounts", "accounts: {USD: {account: …, bic: …}}", func(key, value *plan.Node) {
			if account := l.Mapping(value, "an account", party.AccountKeys...); account != nil {
				add(key, l.currency(key), account)
			}
		})
	})
}

// addParty adds a party, or one more of its accounts.
func (l *loader) addParty(name, currency string, get func(key string) string) *fault.Error {
	p, err := party.New(get)
	account, accountErr := party.NewAccount(get)
	if err = cmp.Or(err, accountErr); err != nil {
		return err
	}
	old := l.t.Parties[name]
	if _, twice := old.Accounts[currency]; twice && account.ID() != "" {
		return &fault.Error{Problem: fmt.Sprintf("%s already has an account for %s", fault.Quote(name), cmp.Or(currency, "every currency")), Mend: "remove one, or give each its currency"}
	}
	if old.Name != "" && p.Name != "" && old.Name != p.Name {
		return &fault.Error{Problem: fmt.Sprintf("%s already has the name %s", fault.Quote(name), fault.Quote(old.Name)), Mend: "give it one name"}
	}
	p = party.Party{Name: cmp.Or(old.Name, p.Name), Country: cmp.Or(old.Country, p.Country), Town: cmp.Or(old.Town, p.Town), Accounts: old.Accounts}
	if account.ID() != "" {
		if p.Accounts == nil {
			p.Accounts = map[string]party.Account{}
		}
		p.Accounts[currency] = account
	}
	l.t.Parties[name] = p
	return nil
}

var partyColumns = slices.Concat([]string{"party", "currency"}, party.Keys, party.AccountKeys)

func (l *loader) partiesFrom(list *plan.Node) {
	session := location.Session{Resolver: l.resolver, Scratch: disk.Temporary}
	defer session.Close()
	for _, n := range l.List(list, "parties_from", mostRules) {
		var options format.Options
		if n.IsMapping() {
			m := l.Mapping(n, "an entry of parties_from", "from", "encoding", "sheet")
			options.Encoding, options.Sheet = l.Label(m.Get("encoding"), "encoding"), l.Label(m.Get("sheet"), "sheet")
			n = l.Need(m, "from", "give the path of the file")
		}
		path := l.Label(n, "parties_from")
		if path == "" {
			continue
		}
		items, err := session.Find(context.Background(), &location.Request{Dir: filepath.Dir(l.t.File), Path: path, Pattern: path, Place: l.Place(n)})
		for i := 0; err == nil && i < len(items); i++ {
			err = l.readParties(items[i], options)
		}
		if err != nil {
			l.FailWith(n, err)
		}
	}
}

// partyFields returns those of the partyColumns that a file has.
func partyFields(item *location.Item, options format.Options) (fields []format.Field, err error) {
	file, err := item.Open(context.Background())
	if err != nil {
		return nil, err
	}
	sample, err := reader.Peek(format.Input{File: file, Name: item.Name, Options: options, Scratch: disk.Temporary})
	if err != nil {
		return nil, err
	}
	var headings []string
	for _, c := range sample.Columns {
		headings = append(headings, c.Name)
	}
	isParty := func(heading string) bool { return strings.EqualFold(strings.TrimSpace(heading), "party") }
	if at := slices.IndexFunc(sample.Rows, func(r format.SampleRow) bool { return slices.ContainsFunc(r.Cells, isParty) }); headings == nil && at >= 0 {
		headings = sample.Rows[at].Cells // a title may stand above them
	}
	for _, heading := range headings {
		if name := strings.ToLower(strings.TrimSpace(heading)); slices.Contains(partyColumns, name) {
			fields = append(fields, format.Field{Name: name, Column: strings.TrimSpace(heading), Type: column.Type{Kind: column.Text}, Slot: len(fields)})
		}
	}
	if !slices.ContainsFunc(fields, func(f format.Field) bool { return f.Name == "party" }) {
		return nil, &fault.Error{Place: fault.Place{File: item.Name, Line: 1}, Problem: "there is no column party", Mend: "head the columns with any of " + strings.Join(partyColumns, ", ")}
	}
	return fields, nil
}

func (l *loader) readParties(item *location.Item, options format.Options) error {
	fields, err := partyFields(item, options)
	if err != nil {
		return err
	}
	file, err := item.Open(context.Background())
	if err != nil {
		return err
	}
	table, err := reader.Open(format.Input{File: file, Name: item.Name, Fields: fields, Options: options, Scratch: disk.Temporary}, delimited.Tuning{})
	if err != nil {
		return err
	}
	defer func() { _ = table.Close() }() // it was only read
	for cursor := table.Cursor(); ; {
		block, err := cursor.Next()
		switch {
		case err != nil || block == nil:
			return err
		case len(block.Bad) > 0:
			return block.Bad[0].Err
		}
		for r, line := range block.Lines {
			cells := map[string]string{}
			for _, f := range fields {
				cells[f.Name] = strings.Clone(strings.TrimSpace(block.Batch.Cols[f.Slot].Texts[r]))
			}
			if err := l.addLine(cells); err != nil {
				l.failAt(fault.Place{File: item.Name, Line: line}, err)
			}
			if len(l.t.Parties) > MostParties {
				return &fault.Error{Place: fault.Place{File: item.Name, Line: line}, Problem: fmt.Sprintf("there are more than %d parties", MostParties), Mend: "divide them among several terms"}
			}
		}
	}
}

func (l *loader) addLine(cells map[string]string) *fault.Error {
	if err := books.CheckName("a party", cells["party"]); err != nil {
		return fault.In(err)[0]
	}
	currency := strings.ToUpper(cells["currency"])
	if currency != "" && !money.IsCurrency(currency) {
		return &fault.Error{Problem: "currency cannot be " + fault.Quote(currency), Mend: "write its three letters, such as EUR"}
	}
	return l.addParty(cells["party"], currency, func(key string) string { return strings.Join(strings.Fields(cells[key]), " ") })
}
