package sqlcopy

import (
	"testing"

	"github.com/tieout/tieout/internal/stream/change"
)

func TestAWidenedColumnHoldsBothOfItsTypes(t *testing.T) {
	signed := func(bits int) change.Column { return change.Column{Kind: change.Integer, Size: bits} }
	unsigned := func(bits int) change.Column { return change.Column{Kind: change.Integer, Size: bits, Unsigned: true} }
	decimal := func(size, scale int) change.Column {
		return change.Column{Kind: change.Decimal, Size: size, Scale: scale}
	}
	const longText = "longtext collate exact"
	for _, c := range []struct {
		have, want      change.Column
		postgres, mysql string
	}{
		{signed(32), signed(8), "integer", "int"},
		{unsigned(8), unsigned(32), "bigint", "int unsigned"},
		{signed(8), unsigned(8), "smallint", "smallint"},
		{unsigned(64), signed(8), "numeric(20,0)", "decimal(20,0)"},
		{signed(64), decimal(4, 2), "numeric(21,2)", "decimal(21,2)"},
		{signed(64), signed(0), "numeric(65,0)", "decimal(65,0)"},
		{decimal(12, 2), decimal(6, 4), "numeric(14,4)", "decimal(14,4)"},
		{decimal(12, 2), decimal(0, 0), "numeric", "decimal(65,30)"},
		{decimal(65, 30), decimal(38, 0), "numeric(68,30)", longText},
		{change.Column{Kind: change.Float, Size: 32}, change.Column{Kind: change.Float, Size: 64}, "double precision", "double"},
		{change.Column{Kind: change.Date}, change.Column{Kind: change.Timestamp}, "timestamp", "datetime(6)"},
		{change.Column{Kind: change.Text, Type: "uuid"}, change.Column{Kind: change.Text}, "text", longText},
		{change.Column{Kind: change.Text}, signed(8), "text", longText},
		{change.Column{Kind: change.Text, Type: "integer[]); drop table t; --"}, signed(8), "text", longText},
	} {
		both := widened(c.have, c.want)
		if pg, my := (postgres{}).typeOf(both, 0), (mysql{exact: "exact"}).typeOf(both, 0); pg != c.postgres || my != c.mysql {
			t.Errorf("%v and %v give %s and %s", c.have, c.want, pg, my)
		}
	}
}

func TestOnlyNumbersGoWithoutQuotes(t *testing.T) {
	for text, want := range map[string]bool{
		"0": true, "-12.50": true, "1e+21": true, "-5e-324": true,
		"": false, "-": false, "1-1": false, "e1": false, "NaN": false, "1 or 1": false, "1),(2": false, "0x41": false,
	} {
		if isNumber([]byte(text)) != want {
			t.Errorf("%q should give %v", text, want)
		}
	}
}
