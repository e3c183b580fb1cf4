package format

import (
	"testing"

	"github.com/tieout/tieout/internal/column"
)

func TestCheckOptionsNamesTheSetting(t *testing.T) {
	for options, want := range map[Options]string{
		{}: "",
		{Separator: "tab", Encoding: "GB18030", DecimalMark: ',', DateOrder: "dmy"}: "",
		{Separator: "^", Encoding: "Latin-1"}:                                       "",
		{Separator: "||"}:                                                           "",
		{Separator: "colon"}:                                                        "separator",
		{Separator: `"`}:                                                            "separator",
		{Encoding: "klingon"}:                                                       "encoding",
		{Encoding: "iso-2022-kr"}:                                                   "encoding",
		{DecimalMark: ';'}:                                                          "decimal",
		{DateOrder: "ydm"}:                                                          "date_order",
	} {
		if setting, problem, mend := CheckOptions(options); setting != want || (problem == "") != (want == "") || (mend == "") != (want == "") {
			t.Errorf("%+v: got %q, %q, %q; want the setting %q", options, setting, problem, mend, want)
		}
	}
}

func TestCheckLayoutWantsADate(t *testing.T) {
	if err := CheckLayout("%d.%m.%Y", column.Type{Kind: column.Date}); err != nil {
		t.Error(err)
	}
	if err := CheckLayout("%d.%m.%Y", column.DecimalType(2)); err == nil {
		t.Error("a number was allowed a date format")
	}
}
