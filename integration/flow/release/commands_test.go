//go:build integration

package release

import (
	"os"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/tieout/tieout/internal/cli"
	_ "github.com/tieout/tieout/internal/connect/duck/engine" // lets this program own a DuckDB file
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"tieout": func() { os.Exit(cli.Main(os.Args[1:], os.Stdout, os.Stderr)) }})
}

func TestCommands(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{Dir: "testdata"})
}
