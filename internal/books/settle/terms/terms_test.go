package terms

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/connect"
)

const sound = "name: t\nsources: {plan: p, side: s, payer: a, payee: b}\n"

func TestFaults(t *testing.T) {
	const fee, split = sound + "fees: {name: f, to: x, ", sound + "splits: {name: s, "
	for text, want := range map[string]string{
		"":                        "1:1: the file is empty",
		"sources: []":             `lacks the key "name"`,
		sound + "feez: 1":         `3:1: a terms file has no key "feez"; did you mean "fees"?`,
		sound + "rounding: near":  `rounding cannot be "near"`,
		sound + "clearing: house": "serves only multilateral",
		sound + "netting: multilateral\nclearing: house": `there is no party "house"`,

		fee + "percent: 101}":                   "3:33: percent cannot be 101",
		fee + "fixed: -1}":                      "fixed cannot be negative",
		fee + "percent: 1 +}":                   "3:",
		fee + "cap: 1}":                         `lacks the key "percent"`,
		fee + "percent: 1, minimum: 2, cap: 1}": "is below the minimum",
		fee + "percent: 1, from: 2026-02-30}":   "write a date",
		fee + "percent: 1, party: y}":           `there is no party "y"`,
		fee + "percent: 1, tiers: {fixed: 1}}":  "more than one kind of price",
		fee + "cap: 1, rates: {fixed: 1}}":      "move cap into each rate",

		fee + "rates: [{fixed: 1}, {fixed: 2}]}":                                       "neither has a first day",
		fee + "rates: [{fixed: 1}, {fixed: 2, from: 2026-11-01}]}":                     "both are in force on 2026-11-01; end that one with until: 2026-10-31",
		fee + "rates: [{fixed: 1, until: 2026-11-01}, {fixed: 2, from: 2026-11-01}]}":  "overlaps",
		fee + "rates: [{fixed: 1, until: 2026-10-29}, {fixed: 2, from: 2026-11-01}]}":  "neither is in force from 2026-10-30 to 2026-10-31",
		fee + "rates: [{fixed: 1, when: x=1}, {fixed: 2, when: x = 1}]}":               "overlaps",
		fee + "tiers: [{up_to: 5, fixed: 1}]}":                                         "larger amounts would have no price",
		fee + "tiers: [{fixed: 1}, {fixed: 2}]}":                                       `lacks the key "up_to"`,
		fee + "tiers: [{up_to: 5, fixed: 1}, {up_to: 5.0, fixed: 1}, {fixed: 1}]}":     "does not end above",
		fee + "per: month, percent: 1, from: 2026-11-02}":                              "cannot change within a month",
		fee + "per: month, percent: x}":                                                "cannot read one",
		sound + "fees: [{name: f, to: x, fixed: 1}, {name: f, to: y, fixed: 1}]":       "is also called",
		sound + "holdbacks: [{name: h, percent: 1, days: 1}, {name: h, percent: 2}]":   `lacks the key "days"`,
		sound + "holdbacks: [{name: h, percent: 1, days: 1}, {name: h, percent: 2 }] ": "overlaps",

		split + "shares: {a: 70, b: 29.99%}}":           `3:27: the shares of "s" add up to 99.99%, not 100%`,
		split + "shares: {a: 1/3, b: 1/3}}":             "add up to 2/3",
		split + "shares: {a: 110, b: -10}}":             `a share cannot be "-10"`,
		split + "shares: {a: 1/0}}":                     `a share cannot be "1/0"`,
		split + "shares: [a, b]}":                       "shares must be a mapping",
		split + "shares: {a: 50, b: 50}, last_cent: c}": "one of the shares: a, b",
		split + "shares: {a: 100}, of: tax}":            `there is no fee "tax"`,

		sound + "parties: {a: {iban: NL91ABNA0417164301}}":          "3:11: the IBAN NL91ABNA0417164301 fails its check digits",
		sound + "parties: {a: {iban: NL91ABNA041716430}}":           "those of NL have 18",
		sound + "parties: {a: {account: 12}}":                       "at which bank",
		sound + "parties: {a: {account: 12, bic: BANK}}":            `bic cannot be "BANK"`,
		sound + "parties: {a: {account: 6.2E+18, bic: TESTDEFF}}":   "a spreadsheet has rounded it",
		sound + "parties: {a: {accounts: {EURO: {bic: TESTDEFF}}}}": `currency cannot be "EURO"`,
		sound + "parties_from: missing.csv":                         "missing.csv",
	} {
		if _, err := Parse("terms.yaml", []byte(text), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngives %v\nwant  %s", text, err, want)
		}
	}
}

func TestFilesOfParties(t *testing.T) {
	for text, want := range map[string]string{
		"party;iban\n\xb1\xb1\xbe\xa9;nl91 abna 0417 1643 00\n":    "",
		"merchant,iban\na,NL91ABNA0417164300\n":                    "p.csv:1: there is no column party",
		"party,iban\na,NL91ABNA0417164300\na,NL91ABNA0417164300\n": `p.csv:3: "a" already has an account for every currency`,
		"party,iban\n,NL91ABNA0417164300\n":                        `p.csv:2: a party cannot be ""`,
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "p.csv"), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
		terms, err := Parse(filepath.Join(dir, "terms.yaml"), []byte(sound+"parties_from: {from: p.csv, encoding: gb18030}"), nil)
		if err != nil && (want == "" || !strings.Contains(err.Error(), want)) || err == nil && terms.Parties["北京"].Account("EUR").IBAN != "NL91ABNA0417164300" {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}

func TestPricingChangesOnlyWithWhatPricesARow(t *testing.T) {
	pricing := func(text string) string {
		terms, err := Parse("terms.yaml", []byte(text), nil)
		if err != nil {
			t.Fatal(err)
		}
		return terms.Pricing
	}
	for more, changes := range map[string]bool{
		"# a comment\nnetting: none":       false,
		"parties: {c: {name: C}}":          false,
		"parties: {b: {name: B}}":          true, // no longer a field
		"rounding: down":                   true,
		"fees: {name: f, to: x, fixed: 1}": true,
	} {
		if (pricing(sound) != pricing(sound+more)) != changes {
			t.Errorf("with %q, a change is %v", more, !changes)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sound + "fees: {name: f, to: x, tiers: [{up_to: 1, fixed: 1}, {percent: 2}]}\nsplits: {name: s, shares: {a: 1/2, b: 50}, last_cent: a}\n" +
		"holdbacks: {name: h, percent: 1, days: 2}\nparties: {a: {iban: NL91ABNA0417164300, accounts: {USD: {account: 1, bic: TESTDEFF}}}}")
	f.Fuzz(func(t *testing.T, text string) {
		terms, err := Parse(filepath.Join(t.TempDir(), "terms.yaml"), []byte(text), &connect.Resolver{Allow: func(connect.Access) error { return os.ErrPermission }})
		if err == nil && (terms.Name == "" || len(terms.Sources) == 0 || terms.Sources[0].Payer == nil) {
			t.Fatalf("incomplete terms were accepted: %+v", terms)
		}
	})
}
