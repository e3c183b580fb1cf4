package invariant

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/stream/change"
)

func TestFaultsAreNamedWhereTheyStand(t *testing.T) {
	tables := map[string]*change.Schema{}
	for _, s := range schemas {
		tables[s.Table] = s
	}
	const two = "of: {pool: {rows: pools, by: id}, prize: {rows: prizes, by: pool}}, "
	// A ^ marks the place.
	for text, want := range map[string]string{
		"rows: prizes, check: amount > 0 and ^amuont < 5":                             `prizes has no column "amuont"; did you mean "amount"?`,
		"rows: prizes, check: ^amount + 1":                                            "a condition must be true or false",
		"rows: prizes, check: amount > ^before.amount":                                "only a change has before.amount",
		"rows: ^prises, check: amount > 0":                                            `there is no table "prises"`,
		"rows: prizes, changes: ^prizes, check: amount > 0":                           "either rows: or changes:",
		"rows: prizes, check: sum(^status) > 0":                                       "sum needs a number, but status is text",
		"rows: prizes, check: sum(^max(amount)) > 0":                                  "not inside another",
		"rows: prizes, where: ^count(*) > 1, check: amount > 0":                       "is of a whole group",
		"rows: prizes, check: ^avg(amount) > 0":                                       "multiply out",
		"rows: prizes, check: count(distinct amount ^status) > 0":                     `expected ")"`,
		"rows: prizes, check: amount > ^:least":                                       ":least has no value",
		"rows: prizes, check: amount > 0, keep: ^1d":                                  "keep: is for groups of changes",
		"changes: prizes, check: amount > 0, within: ^1d":                             "nothing to wait for",
		"changes: prizes, by: ^transaction, check: count(*) = 1":                      "write change.transaction",
		"changes: prizes, check: ^change.user = 'a'":                                  `a change has no "user"`,
		two + "check: ^count(*) > 0":                                                  "write count(pool)",
		two + "check: sum(^prise.amount) > 0":                                         `there is no set "prise"`,
		two + "check: ^size > 0":                                                      "write SET.COLUMN",
		two + "check: sum(prize.amount - ^pool.size) > 0":                             "their members are not paired",
		two + "check: pool.size > 0, by: ^id":                                         "cannot stand beside of:",
		"of: {a: {rows: pools, by: id}, ^b: {rows: prizes}}, check: true":             "so they cannot meet",
		"of: {^after: {rows: pools}}, check: true":                                    `a set cannot be called "after"`,
		"of: {a: {rows: pools, by: id}, b: {rows: prizes, by: ^status}}, check: true": "write cast(status as integer)",
		"of: {a: {rows: pools}, b: {rows: prizes, where: pool = ^a.id}}, check: true": "sets meet only by their by:",
	} {
		text = "invariants: {x: {" + text + "}}"
		jobs, err := readFile("draw.yaml", strings.Replace(text, "^", "", 1))
		if err == nil {
			_, err = jobs[0].Bind(tables)
		}
		place := fmt.Sprintf("draw.yaml:2:%d: ", strings.Index(text, "^")+1)
		if err == nil || !strings.HasPrefix(err.Error(), place) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s\n got %v\nwant %s…%s", text, err, place, want)
		}
	}
}
