package delimited

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/tieout/tieout/internal/format"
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
			spec, setting, _ := strings.Cut(first, " with ")
			var opts format.Options
			switch key, value, _ := strings.Cut(setting, ": "); key {
			case "separator":
				opts.Separator = value
			case "encoding":
				opts.Encoding = value
			case "short_rows":
				opts.PadShortRows = true
			case "decimal":
				opts.DecimalMark = value[0]
			case "date_order":
				opts.DateOrder = value
			}
			got := readEveryWay(t, writeFile(t, escapes.Replace(content)), fieldsOf(spec), opts, 1, 7, 64).String() + "\n"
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
