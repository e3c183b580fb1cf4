//go:build integration

package streams

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

func message(op string, before, after []value) string {
	image := func(values []value) string {
		if values == nil {
			return "null"
		}
		var fields []string
		for i, v := range values {
			fields = append(fields, fmt.Sprintf("%q:%q", columns[i], v.envelope))
		}
		return "{" + strings.Join(fields, ",") + "}"
	}
	return fmt.Sprintf(`{"before":%s,"after":%s,"op":%q}`, image(before), image(after), op)
}

func TestTheCheckSeesEachKindOfFault(t *testing.T) {
	var want truth
	row := payment{}.values(1)
	want.add(1, "c", nil, row)
	want.add(1, "d", row, nil)
	insert, remove := message("c", nil, row), message("d", row, nil)
	for name, messages := range map[string][]string{
		"": {insert, remove, ""}, "no tombstone": {insert, remove}, "twice": {insert, insert, remove, ""}, "out of order": {remove, "", insert},
		"altered": {insert, strings.Replace(remove, `"amount":"`, `"amount":"1`, 1), ""},
	} {
		var found truth
		for _, m := range messages {
			r := &kgo.Record{Key: []byte(`{"id":1}`)}
			if m != "" {
				r.Value = []byte(m)
			}
			if err := found.read(r, 2); err != nil {
				t.Fatal(err)
			}
		}
		if equal := slices.Equal(found.rows, want.rows); equal != (name == "") {
			t.Errorf("%q is taken for the truth: %v", name, equal)
		}
	}
}
