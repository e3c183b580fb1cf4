package result

import "testing"

// pairs has two records on every line.
type pairs struct{}

func (pairs) Locate(number int64) (line, nth int64) { return (number + 1) / 2, 2 - number%2 }

func TestOrderInvertsName(t *testing.T) {
	names := Names{Several: true, Last: 18}
	names.AddFile("a b:c.csv", 0, nil)
	names.AddFile("empty.csv", 12, nil)
	names.AddFile("d.ofx", 12, pairs{})
	for order := int64(1); order <= names.Last; order++ {
		if got, ok := names.Order(names.Name(order)); got != order || !ok {
			t.Errorf("%s gives %d and %v, want %d", names.Name(order), got, ok, order)
		}
	}
	for _, name := range []string{
		"", "3", "d.ofx:", "d.ofx:0", "d.ofx:01", "d.ofx:+1", "d.ofx:1.1", "d.ofx:1.3", "d.ofx:1.", "d.ofx:4", "d.ofx:1 ", "empty.csv:1",
		"a%20b:c.csv:13", "a%20b:c.csv:1.2", "a b:c.csv:1", "d.ofx:18446744073709551617",
	} {
		if order, ok := names.Order(name); ok {
			t.Errorf("%q gives %d, and names no record", name, order)
		}
	}
}
