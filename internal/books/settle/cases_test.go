package settle_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/tieout/tieout/internal/books/settle"
)

var update = flag.Bool("update", false, "rewrite what the cases expect")

// TestCases plays the files of testdata. Their sections are, in any order:
//
//	-- terms --           the terms from here on
//	-- run DATE [PART] -- a date's rows, as shop.run takes them
//	-- settle THROUGH --  what the settlement must say; it is then approved
//	-- paper NAME --      a file of the last settlement
//	-- file NAME --       a file for the terms to read
func TestCases(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txt")
	if len(paths) == 0 {
		t.Fatal("there are no cases")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			s := newShop(t)
			archive, err := txtar.ParseFile(path)
			s.must(err)
			want := string(txtar.Format(archive))
			s.play(archive.Files)
			if got := txtar.Format(archive); *update {
				s.must(os.WriteFile(path, got, 0o666))
			} else if string(got) != want {
				t.Errorf("got this; if it is right, run with -update\n%s", got)
			}
		})
	}
}

func (s *shop) play(sections []txtar.File) {
	var terms string
	var last int64
	for i := range sections {
		section := &sections[i]
		switch words := append(strings.Fields(section.Name), ""); words[0] {
		case "terms":
			terms = string(section.Data)
		case "file":
			s.write(words[1], string(section.Data))
		case "run":
			s.run(words[1], words[2], strings.FieldsFunc(string(section.Data), func(c rune) bool { return c == '\n' })...)
		case "settle":
			if _, err := s.prepare(terms, words[1]); err != nil {
				section.Data = []byte("refused: " + strings.ReplaceAll(err.Error(), s.dir+string(filepath.Separator), "") + "\n")
				continue
			}
			done := s.settle(terms, words[1])
			if section.Data, last = describe(done), done.ID; last != 0 {
				s.export(last) // which proves the statements by their rows
			}
		case "paper":
			section.Data = []byte(s.export(last)[words[1]])
			if done, err := settle.Show(s.Context(), s.ann, last); err == nil { // the digest rests on the compressor
				section.Data = []byte(strings.ReplaceAll(string(section.Data), strings.ToUpper(done.Digest[:20]), "…"))
			}
		default:
			s.Fatalf("there is no section %q", section.Name)
		}
	}
}

func describe(s *settle.Settlement) (text []byte) {
	if s.ID == 0 {
		text = append(text, "nothing to settle\n"...)
	}
	for _, b := range s.Balances {
		text = fmt.Appendf(text, "%s %s\n", b.Party, b.Currency)
		for _, l := range b.Lines {
			if text = fmt.Appendf(text, "  %-32s %10s", strings.TrimSpace(l.Item+" "+l.Name), l.Current); strings.Trim(l.Adjustments, "0.") != "" {
				text = fmt.Appendf(text, "  adjusted by %s", l.Adjustments)
			}
			text = append(text, '\n')
		}
		if text = fmt.Appendf(text, "  %-32s %10s", "net", b.Net); strings.Trim(b.OpeningHoldback+b.ClosingHoldback, "0.") != "" {
			text = fmt.Appendf(text, "  holdback from %s to %s", b.OpeningHoldback, b.ClosingHoldback)
		}
		text = append(text, '\n')
	}
	for _, p := range s.Payments {
		text = fmt.Appendf(text, "%s pays %s %s %s\n", p.From, p.To, p.Amount, p.Currency)
	}
	for _, warning := range s.Warnings {
		text = fmt.Appendf(text, "warning: %s\n", warning)
	}
	return text
}
