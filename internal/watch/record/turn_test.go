package record_test

import (
	"testing"
	"time"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/record"
	rt "github.com/tieout/tieout/internal/watch/record/recordtest"
)

func TestALongWaitForTheBooksIsATrouble(t *testing.T) {
	was := *record.Patience
	*record.Patience = 200 * time.Millisecond
	t.Cleanup(func() { *record.Patience = was })
	r := rt.New(t, "")
	r.Start(r.Board)
	r.Record(rt.At(1))
	await := func(troubled bool) error {
		return r.Bus.Notes().Await(t.Context(), func() (bool, error) {
			trouble, err := board.Duties.Get(r.View, record.Name)
			return trouble != nil == troubled, err
		})
	}
	rt.Must(t, r.Books().Write(t.Context(), "test", func(*books.Tx) error {
		r.Publish(rt.At(2), rt.Break("a", rt.At(2)))
		return await(true)
	}))
	r.Record(rt.At(3))
	if rt.Must(t, await(false)); r.States(r.Board)["a"] != string(books.Opened) {
		t.Error("the break was not recorded after the wait")
	}
}
