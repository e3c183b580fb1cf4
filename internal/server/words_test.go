package server_test

import (
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/server/console"
)

func TestEveryPhraseHasItsChinese(t *testing.T) {
	verbs := regexp.MustCompile(`%(\[\d\])?[sdvq]`)
	chinese := map[string]string{}
	for _, s := range console.Sections {
		text, err := fs.ReadFile(s.Files, "zh.json")
		bookstest.Must(t, err)
		bookstest.Must(t, json.Unmarshal(text, &chinese))
		for english, translated := range chinese {
			if len(verbs.FindAllString(english, -1)) != len(verbs.FindAllString(translated, -1)) {
				t.Errorf("%q and %q take different values", english, translated)
			}
		}
	}
	files, _ := filepath.Glob("console/*/*.go")
	places, phraseAt := token.NewFileSet(), map[string]int{"T": 0, "Say": 0, "N": 2}
	for _, file := range files {
		parsed, err := parser.ParseFile(places, file, nil, 0)
		bookstest.Must(t, err)
		for node := range ast.Preorder(parsed) {
			call, _ := node.(*ast.CallExpr)
			if call == nil {
				continue
			}
			method, _ := call.Fun.(*ast.SelectorExpr)
			if method == nil {
				continue
			}
			if at, translates := phraseAt[method.Sel.Name]; translates && at < len(call.Args) {
				if literal, ok := call.Args[at].(*ast.BasicLit); ok {
					if english, _ := strconv.Unquote(literal.Value); chinese[english] == "" {
						t.Errorf("%s: %s has no Chinese", places.Position(literal.Pos()), literal.Value)
					}
				}
			}
		}
	}
}
