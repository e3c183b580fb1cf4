// Tieout proves that two sets of books agree, and says exactly where they do not.
package main

import (
	"os"

	"github.com/tieout/tieout/internal/cli"
	_ "github.com/tieout/tieout/internal/connect/duck/engine" // lets this program own a DuckDB file
)

func main() { os.Exit(cli.Main(os.Args[1:], os.Stdout, os.Stderr)) }
