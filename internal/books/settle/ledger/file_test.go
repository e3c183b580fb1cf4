package ledger

import (
	"bytes"
	"io"
	"reflect"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/books/settle/money"
)

// stored is a file as users' books hold it. It may never change.
const stored = "tieout settled rows 1\n" +
	"\x16r\x04held\x04keep\x03EUR\x01a\x01b\x01b\x00" +
	"\x2fo\x02id\x04shop\x07\x00\x02A1\x0a2026-11-02\x01\x00\x01\xfe\xff\xff\xff\xff\xff\xff\xff\x0a2026-12-01"

func TestTheFormatOfRows(t *testing.T) {
	var routes Routes
	_, _ = routes.Number(Route{Kind: Gross, From: "x", To: "y"}) // numbers in a file are its own
	held, err := routes.Number(Route{Kind: Held, Name: "keep", Currency: "EUR", From: "a", To: "b", Via: "b"})
	bookstest.Must(t, err)
	row := &Row{ID: "id", Side: "shop", Order: 7, Reference: "A1", MatchedOn: "2026-11-02", Late: true, Legs: []Leg{{held, money.Of(-2), "2026-12-01"}}}
	var out bytes.Buffer
	w := NewWriter(&out, &routes)
	bookstest.Must(t, w.Add(row))
	if bookstest.Must(t, w.Flush()); out.String() != stored || w.Add(row) == nil {
		t.Fatalf("the file is %q, or takes a row twice", &out)
	}

	files := bookstest.New(t).Files
	for text, want := range map[string]string{
		stored:                 "",
		stored[:len(stored)-1]: "cannot be read",
		strings.Replace(stored, "\x04shop", "\x7fshop", 1): "cannot be read",
		strings.Replace(stored, "rows 1", "rows 2", 1):     "use a newer Tieout",
	} {
		f, err := files.Put(t.Context(), func(w io.Writer) error {
			_, err := io.WriteString(w, text)
			return err
		})
		bookstest.Must(t, err)
		err = Read(t.Context(), files, f.Digest, &routes, func(r *Reader) error {
			if !reflect.DeepEqual(r.Row, row) {
				t.Errorf("read %+v", r.Row)
			}
			return nil
		})
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}
