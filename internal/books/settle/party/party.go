// Package party holds the names and bank accounts of those who pay and are paid.
// What it accepts fits a payment instruction of ISO 20022.
package party

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tieout/tieout/internal/fault"
)

// Party is someone who pays or is paid.
type Party struct {
	Name    string `json:"name,omitempty"`
	Country string `json:"country,omitempty"`
	Town    string `json:"town,omitempty"`
	// Accounts are by currency. That of "" serves every other.
	Accounts map[string]Account `json:"accounts,omitempty"`
}

// Account is a bank account. It has either an IBAN or a Number.
type Account struct {
	IBAN           string `json:"iban,omitempty"`
	Number         string `json:"account,omitempty"`
	BIC            string `json:"bic,omitempty"`
	ClearingSystem string `json:"clearing_system,omitempty"`
	ClearingCode   string `json:"clearing_code,omitempty"`
}

// ID is the account's IBAN or number, or "" if there is no account.
func (a Account) ID() string { return a.IBAN + a.Number }

// String spells the account with its bank.
func (a Account) String() string {
	if bank := strings.Fields(a.BIC + " " + a.ClearingSystem + " " + a.ClearingCode); len(bank) > 0 {
		return a.ID() + " at " + strings.Join(bank, " ")
	}
	return a.ID()
}

// Account returns the account for a currency, if there is one.
func (p Party) Account(currency string) Account {
	if a, ok := p.Accounts[currency]; ok {
		return a
	}
	return p.Accounts[""]
}

// The keys by which terms and files describe a party and an account.
var (
	Keys        = []string{"name", "country", "town"}
	AccountKeys = []string{"iban", "account", "bic", "clearing_system", "clearing_code"}
)

var (
	countryForm = regexp.MustCompile(`^[A-Z]{2}$`)
	ibanForm    = regexp.MustCompile(`^[A-Z]{2}[0-9]{2}[A-Z0-9]{11,30}$`)
	bicForm     = regexp.MustCompile(`^[A-Z]{6}[A-Z2-9][A-NP-Z0-9]([A-Z0-9]{3})?$`)
	systemForm  = regexp.MustCompile(`^[A-Z]{5}$`)
	numberForm  = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9./-]{0,33}$`)
	// A spreadsheet turns a long account number into 6.22202E+18.
	mangledForm = regexp.MustCompile(`^[0-9]\.[0-9]+[Ee][+-]?[0-9]+$`)
)

func refuse(key, value, mend string) *fault.Error {
	return &fault.Error{Problem: fmt.Sprintf("%s cannot be %s", key, fault.Quote(value)), Mend: mend}
}

// New checks what get returns for the Keys.
func New(get func(key string) string) (Party, *fault.Error) {
	p := Party{Name: get("name"), Country: strings.ToUpper(get("country")), Town: get("town")}
	switch {
	case utf8.RuneCountInString(p.Name) > 140:
		return p, refuse("name", p.Name, "shorten it to 140 characters")
	case utf8.RuneCountInString(p.Town) > 35:
		return p, refuse("town", p.Town, "shorten it to 35 characters")
	case p.Country != "" && !countryForm.MatchString(p.Country):
		return p, refuse("country", p.Country, "write its two letters, such as DE or CN")
	}
	return p, nil
}

// NewAccount checks what get returns for the AccountKeys. All may be empty.
func NewAccount(get func(key string) string) (Account, *fault.Error) {
	packed := func(key string) string { return strings.Join(strings.Fields(get(key)), "") }
	a := Account{
		IBAN: strings.ToUpper(packed("iban")), Number: packed("account"), BIC: strings.ToUpper(packed("bic")),
		ClearingSystem: strings.ToUpper(packed("clearing_system")), ClearingCode: packed("clearing_code"),
	}
	switch {
	case a == Account{}:
	case a.IBAN != "" && a.Number != "":
		return a, &fault.Error{Problem: "this has both an iban and an account", Mend: "give one of them"}
	case a.ID() == "":
		return a, &fault.Error{Problem: "this names a bank but no account", Mend: "add iban or account"}
	case mangledForm.MatchString(get("account")):
		return a, refuse("account", a.Number, "a spreadsheet has rounded it, so enter it again as text")
	case a.Number != "" && !numberForm.MatchString(a.Number):
		return a, refuse("account", a.Number, "write at most 34 letters and digits")
	case a.Number != "" && a.BIC == "" && a.ClearingCode == "":
		return a, &fault.Error{Problem: fmt.Sprintf("the account %s does not say at which bank it is", a.Number), Mend: "add bic or clearing_code"}
	case a.BIC != "" && !bicForm.MatchString(a.BIC):
		return a, refuse("bic", a.BIC, "write its 8 or 11 characters, such as COBADEFFXXX")
	case a.ClearingCode != "" && !numberForm.MatchString(a.ClearingCode):
		return a, refuse("clearing_code", a.ClearingCode, "write at most 34 letters and digits")
	case a.ClearingSystem != "" && (!systemForm.MatchString(a.ClearingSystem) || a.ClearingCode == ""):
		return a, refuse("clearing_system", a.ClearingSystem, "write the five letters of ISO 20022, such as CNAPS or USABA, beside a clearing_code")
	case a.IBAN != "":
		return a, checkIBAN(a.IBAN)
	}
	return a, nil
}

// ibanLengths are those of the IBAN registry. A country that joins later is checked by its digits alone.
const ibanLengths = "AD24 AE23 AL28 AT20 AZ28 BA20 BE16 BG22 BH22 BI27 BR29 BY28 CH21 CR22 CY28 CZ24 DE22 DJ27 DK18 DO28 EE20 EG29 ES24 " +
	"FI18 FK18 FO18 FR27 GB22 GE22 GI23 GL18 GR27 GT28 HN28 HR21 HU28 IE22 IL23 IQ23 IS26 IT27 JO30 KW30 KZ20 LB28 LC32 LI21 LT20 LU20 " +
	"LV21 LY25 MC27 MD24 ME22 MK19 MN20 MR27 MT31 MU30 NI28 NL18 NO15 OM23 PK24 PL28 PS29 PT25 QA29 RO24 RS22 RU33 SA24 SC31 SD18 SE24 " +
	"SI19 SK24 SM27 SO23 ST25 SV28 TL23 TN24 TR26 UA29 VA22 VG24 XK20 YE30"

func checkIBAN(iban string) *fault.Error {
	if !ibanForm.MatchString(iban) {
		return refuse("iban", iban, "write a country, two check digits and the rest; any other number goes under account")
	}
	if _, rest, known := strings.Cut(ibanLengths, iban[:2]); known && rest[:2] != strconv.Itoa(len(iban)) {
		return &fault.Error{
			Problem: fmt.Sprintf("the IBAN %s has %d characters, and those of %s have %s", iban, len(iban), iban[:2], rest[:2]),
			Mend:    "look for one that is missing or doubled",
		}
	}
	remainder := 0
	for _, c := range iban[4:] + iban[:4] {
		if c >= 'A' {
			remainder = (remainder*100 + int(c-'A') + 10) % 97
		} else {
			remainder = (remainder*10 + int(c-'0')) % 97
		}
	}
	if remainder != 1 {
		return &fault.Error{Problem: fmt.Sprintf("the IBAN %s fails its check digits", iban), Mend: "look for a character that is mistyped, or two that are swapped"}
	}
	return nil
}

// sepaCountries are those whose IBANs take SEPA credit transfers.
const sepaCountries = "AD AL AT BE BG CH CY CZ DE DK EE ES FI FR GB GI GR HR HU IE IS IT LI LT LU LV MC MD ME MK MT NL NO PL PT RO SE SI SK SM VA"

// InSEPA reports whether an account is an IBAN of the Single Euro Payments Area.
func (a Account) InSEPA() bool { return a.IBAN != "" && strings.Contains(sepaCountries, a.IBAN[:2]) }
