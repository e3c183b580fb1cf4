//go:build integration

package browser

import "github.com/chromedp/chromedp"

// Strings returns the list that an expression gives.
func (b *Tab) Strings(expression string) []string {
	b.t.Helper()
	list, err := chromedp.Run(b.ctx, chromedp.Evaluate[[]string](expression))
	if err != nil {
		b.t.Fatal(err)
	}
	return list
}
