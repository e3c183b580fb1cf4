package capture_test

import (
	"context"
	"fmt"
	"log"
	"math/big"
	"time"

	"github.com/tieout/tieout/capture"
)

// This adds up the orders that were placed by nine o'clock, and knows when it has them all.
func Example() {
	path, cleanUp := published() // a capture's file, with three orders in its journal
	defer cleanUp()
	ctx, nine := context.Background(), time.Date(2026, 11, 30, 9, 0, 0, 0, time.UTC)

	client, err := capture.Open(ctx, path, capture.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	orders, err := client.Subscribe(ctx, capture.Start{Tables: []string{"orders"}})
	if err != nil {
		log.Fatal(err)
	}
	defer orders.Close()

	total := new(big.Rat)
	for complete := false; !complete; {
		batch, err := orders.Next(ctx)
		if err != nil {
			log.Fatal(err)
		}
		for _, change := range batch.Changes {
			if amount, _ := change.After().Get("amount"); change.Op() == capture.Insert && !amount.Null && !change.Time().After(nine) {
				exact, _ := new(big.Rat).SetString(amount.Text)
				total.Add(total, exact)
				fmt.Println(change.Origin(), amount.Text)
			}
		}
		complete = !batch.Safe["orders"].Before(nine)
	}
	fmt.Println("total", total.FloatString(2))
	// Output:
	// east/public.orders 19.90
	// west/public.orders 0.10
	// total 20.00
}
