package tieout_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/tieout/tieout"
)

func Example() {
	plan, err := tieout.Load("examples/shop-vs-bank/plan.yaml", tieout.Args{})
	if err != nil {
		log.Fatal(err)
	}
	dir, err := os.MkdirTemp("", "tieout")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()

	summary, err := plan.Run(context.Background(), tieout.Options{Out: filepath.Join(dir, "result")})
	if err != nil {
		fmt.Println(err)
		return
	}
	for _, pass := range summary.Passes {
		fmt.Printf("%s: %d\n", pass.Name, pass.Matches)
	}
	for _, b := range summary.Sides["bank"].Largest {
		fmt.Printf("bank line %s: %s, %s\n", b.Lines, *b.Amount, b.Reason)
	}
	// Output:
	// exact: 7
	// rounded: 1
	// no reference: 1
	// bank line 13: 370.20, differs
	// bank line 17: 150.00, no_counterpart
	// bank line 12: 23.40, counterpart_taken
}

func ExampleError() {
	_, err := tieout.Load("examples/provider-vs-ledger/plan.yaml", tieout.Args{}) // it needs a date
	if e, ok := errors.AsType[*tieout.Error](err); ok {
		fmt.Println(filepath.Base(e.File), e.Line)
	}
	// Output: plan.yaml 6
}
