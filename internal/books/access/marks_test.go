package access

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/bookstest"
)

// plainSpread knows every column, and copies marks along the origins until nothing changes.
func plainSpread(names []string, marks map[Column]string, origins []Origin) map[[2]Column]bool {
	has := map[[2]Column]bool{}
	for c, as := range marks {
		if as != Cleared {
			has[[2]Column{c, c}] = true
		}
	}
	for before := -1; before != len(has); {
		before = len(has)
		for pair := range has {
			for _, o := range origins {
				for _, name := range names {
					from, to := pair[0], Column{o.To.Thing, name}
					if o.From.Thing == from.Thing && Fits(o.From.Name, from.Name) && (Fits(o.To.Name, name) || o.To.Name == "" && name == from.Name) && marks[to] != Cleared {
						has[[2]Column{to, pair[1]}] = true
					}
				}
			}
		}
	}
	return has
}

func TestMarksSpreadAsAPlainWalkHasThem(t *testing.T) {
	s, names := bookstest.New(t), []string{"a", "b", "c"}
	for seed := range uint64(150) {
		random := rand.New(rand.NewPCG(seed, 0))
		pick := func(names ...string) Column {
			return Column{fmt.Sprint("table s.t", random.IntN(5)), names[random.IntN(len(names))]}
		}
		marks := map[Column]string{pick(names...): Cleared, pick(names...): Masked, pick(names...): Encrypted}
		var origins []Origin
		for range 8 {
			o := Origin{pick("a", "b", "c", AnyColumn), pick("a", "b", "c", AnyColumn)}
			if o.From.Name == AnyColumn && random.IntN(2) == 0 {
				o.To.Name = ""
			}
			origins = append(origins, o)
		}
		var spread *Spread
		_ = s.Write(t.Context(), "test", func(tx *books.Tx) (err error) {
			for c, as := range marks {
				bookstest.Must(t, tx.Put(`column_marks (workspace, thing, name, mark)`, "", []any{tx.Workspace, c.Thing, c.Name, as}))
			}
			bookstest.Must(t, NoteOrigins(tx, Production, origins))
			spread, err = SpreadIn(tx, Production)
			bookstest.Must(t, err)
			return fmt.Errorf("seed %d leaves nothing behind", seed)
		})
		want := plainSpread(append(names, "unnamed"), marks, origins)
		for table := range 5 {
			for _, name := range names {
				for root := range marks {
					c := Column{fmt.Sprint("table s.t", table), name}
					if got := slices.Contains(spread.Of(c), Mark{root, marks[root]}); got != want[[2]Column{c, root}] {
						t.Fatalf("seed %d: %v under %v is %v; marks %v, origins %v", seed, c, root, got, marks, origins)
					}
				}
			}
		}
	}
}

func TestPatternsCoverTables(t *testing.T) {
	for _, c := range []struct {
		pattern, table string
		want           bool
	}{
		{"dw.*", "DW.Daily", true}, {"dw.*", "dw2.daily", false}, {"dw.*", "shop:dw.daily", false}, {"*.orders", "shop:public.orders", false},
		{"*", "shop:public.orders", true}, {"my-shop:*", "MY_SHOP:orders", true}, {"*:*.orders", "ods.orders", true},
		{"dw.a*a", "dw.a", false}, {"dw.d*_*y", "dw.d_y", true}, {"dw.daily", "dw.daily2", false},
	} {
		if got := (Grant{On: Thing(TablePrefix + c.pattern)}).covers(Thing(TablePrefix + c.table)); got != c.want {
			t.Errorf("%s covers %s: %v", c.pattern, c.table, got)
		}
	}
}
