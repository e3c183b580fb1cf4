//go:build integration

package browser

import (
	"fmt"

	"github.com/chromedp/chromedp"
)

// Value is what the field of a selector holds.
func (b *Tab) Value(selector string) string {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](fmt.Sprintf("document.querySelector(%s).value", quote(selector))))
	if err != nil {
		b.t.Fatal(err)
	}
	return value
}
