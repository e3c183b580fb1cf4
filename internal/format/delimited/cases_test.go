package delimited

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/tieout/tieout/internal/format/formattest"
)

var update = flag.Bool("update", false, "rewrite the expected output in testdata")

// escapes are for what cannot be seen, or would not survive an editor.
var escapes = strings.NewReplacer(
	`<CR>`, "\r", "<no LF>\n", "", `<TAB>`, "\t", `<BOM>`, utf8Mark, `<NBSP>`, "\u00a0", `<NUL>`, "\x00", `<E9>`, "\xe9", `<81>`, "\x81",
)

func TestCases(t *testing.T) {
	const path = "testdata/files.txt"
	archive, err := txtar.ParseFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for i, c := range archive.Files {
		t.Run(c.Name, func(t *testing.T) {
			input, want, _ := strings.Cut(string(c.Data), "----\n")
			first, content, _ := strings.Cut(input, "\n")
			spec, settings, _ := strings.Cut(first, " with ")
			fields, opts := fieldsOf(spec), formattest.Options(settings)
			r := readEveryWay(t, writeFile(t, escapes.Replace(content)), fields, opts, 1, 7, 64)
			got := r.String() + "\n"
			archive.Files[i].Data = []byte(input + "----\n" + got)
			if got != want && !*update {
				t.Errorf("got\n%swant\n%s", got, want)
			}
		})
	}
	if *update {
		if err := os.WriteFile(path, txtar.Format(archive), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}
