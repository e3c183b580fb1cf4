package daily_test

import (
	"testing"

	"github.com/tieout/tieout/internal/books/upkeep"
)

// The sample has two runs of the exact plan, a write-off and a settlement. It is never made again: books that users have stored must go on working.
func TestBooksOfFormat1CarryOn(t *testing.T) {
	d := newDesk(t, exact)
	archive, err := upkeep.OpenArchive(t.Context(), "testdata/format-1.backup")
	must(t, err)
	defer archive.Close()
	_, err = upkeep.Restore(t.Context(), d.Session, archive, false)
	must(t, err)
	d.audit()
	d.says(d.run(1, "c,3 b,2 d,4", "a,1"), "shop: 1 row added, 1 removed", "replayed 2026-11-02: matches 1 -> 2")
	d.expect("shop 1 b,2 cleared 2", "bank 2 b,2 paired 2", "shop 1 c,3 written_off 2", "shop 1 d,4 cleared 2", "bank 2 d,4 cleared 2", "bank 1 a,1 open")
	d.owed()
	d.audit()
}
