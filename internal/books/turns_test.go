package books_test

import (
	"sync"
	"testing"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/bookstest"
)

func TestACrowdOfNestedReadsPassesWaitingWriters(t *testing.T) {
	const crowd = 13 // more than there are places
	s := bookstest.New(t)
	nothing := func(*books.Tx) error { return nil }
	var writers, readers, inside sync.WaitGroup
	check := func(err error) {
		if err != nil {
			t.Error(err)
		}
	}
	check(s.Write(t.Context(), "test", func(*books.Tx) error {
		inside.Add(crowd)
		for range crowd {
			writers.Go(func() { check(s.Write(t.Context(), "test", nothing)) })
			readers.Go(func() {
				check(s.Read(t.Context(), "test", func(*books.Tx) error {
					inside.Done()
					inside.Wait()
					return s.Read(t.Context(), "test", nothing)
				}))
			})
		}
		readers.Wait()
		return nil
	}))
	writers.Wait()
}
