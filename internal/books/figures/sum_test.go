package figures

import (
	"fmt"
	"strings"
	"testing"
)

func TestTotalsAreExactAndKeepCurrenciesApart(t *testing.T) {
	huge := strings.Repeat("9", 38)
	all := Totals{}
	for _, rows := range [][][3]string{
		{{"bank", "EUR", "0.1"}, {"bank", "USD", huge}, {"shop", "", ""}},
		{{"bank", "EUR", "-0.105"}, {"bank", "EUR", "0"}, {"bank", "USD", huge}, {"shop", "", ""}},
	} {
		some := Totals{}
		for _, row := range rows {
			if err := some.Add(row[0], row[1], row[2]); err != nil {
				t.Fatal(err)
			}
		}
		all.Merge(some)
	}
	want := "[-0.005 EUR in bank 199" + strings.Repeat(",999", 11) + ",998 USD in bank 2 breaks in shop]"
	if got := fmt.Sprint(all.List()); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if all.Add("bank", "EUR", "1e3") == nil {
		t.Error("a damaged amount was added")
	}
}

func TestATableIsSafeAndAligned(t *testing.T) {
	var text Text
	text.Table([]string{"Name", "Empty", ">n"}, [][]string{{"门店", "", "1"}, {"\x1b[2J", "", "100"}})
	if want := "Name       n\n门店       1\n\\x1b[2J  100\n"; text.String() != want {
		t.Errorf("got\n%swant\n%s", text.String(), want)
	}
}
