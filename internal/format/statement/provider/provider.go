// Package provider reads the bills and reports of payment providers.
package provider

import (
	"strings"
	"time"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/format/statement"
)

// Formats are the providers' formats, in the manual's order.
var Formats = []*statement.Format{wechatPay, wechatPayFunds, alipay, alipayFunds, unionPay, stripe, payPal, payPalSTL, adyen}

var beijing = time.FixedZone("", 8*60*60)

// own lists a format's own columns, as in "time:timestamp type". The default is text.
func own(list string) (columns []statement.Column) {
	kinds := map[string]column.Kind{"": column.Text, "money": column.Decimal, "date": column.Date, "timestamp": column.Timestamp}
	for word := range strings.FieldsSeq(list) {
		name, kind, _ := strings.Cut(word, ":")
		columns = append(columns, statement.Column{Name: name, Kind: kinds[kind]})
	}
	return columns
}

// abbreviations are those that mean one thing wherever providers use them. CST and IST do not.
var abbreviations = map[string]string{
	"PST": "-08:00", "PDT": "-07:00", "MST": "-07:00", "MDT": "-06:00", "CDT": "-05:00", "EST": "-05:00", "EDT": "-04:00",
	"BRT": "-03:00", "GMT": "UTC", "UTC": "UTC", "WET": "Europe/Lisbon", "WEST": "+01:00", "BST": "+01:00",
	"CET": "Europe/Brussels", "MEZ": "+01:00", "CEST": "+02:00", "MESZ": "+02:00", "EET": "Europe/Athens", "EEST": "+03:00",
	"HKT": "+08:00", "SGT": "+08:00", "AWST": "+08:00", "JST": "+09:00", "KST": "+09:00",
	"AEST": "+10:00", "AEDT": "+11:00", "NZST": "+12:00", "NZDT": "+13:00",
}
