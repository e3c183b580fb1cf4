package query_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/tieout/tieout/internal/flow/kinds/query"
	"github.com/tieout/tieout/internal/flow/spec"
)

func TestOnlyEqualityWithTheDateMakesAUseDated(t *testing.T) {
	for _, c := range [][3]string{
		{"where day = :date", "day: date", "[day] [day]"},
		{"a where x > 0 and :date = a.day", "province: partition", "[day] []"},
		{"where day < :date", "day: date", "[] [day]"},
		{"where day = :date - 1", "day: date", "[] [day]"},
		{"where day = :date or x = 1", "day: date", "[] [day]"},
		{"where day = (:date - 1)::date", "day: date", "[] [day]"},
		{"where not day = :date", "day: date", "[] [day]"},
		{"where day = :partition", "day: date", "[] [day]"},
		{"where day = :date and x > (select max(x) from dw.a)", "day: date", "[] [day]"},
	} {
		path := filepath.Join(t.TempDir(), "f.yaml")
		text := fmt.Sprintf("flow: f\npartitions: [gd]\ntasks: {t: {each: partition, sql: {query: 'select x from dw.a %s', into: dw.b, partition: {%s}}}}", c[0], c[1])
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		flow, err := spec.Load(path, query.Kinds)
		if err != nil {
			t.Fatal(err)
		}
		if f := flow.Steps[0].Footprint; fmt.Sprint(f.Reads[0].Dated, f.Writes[0].Dated) != c[2] || !f.Contained {
			t.Errorf("%s: got %+v, want %s", c[0], f, c[2])
		}
	}
}
