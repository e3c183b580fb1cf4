//go:build integration

package browser

import (
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
)

// Drag presses the mouse at one point of the window, and lets it go at another. Each is an expression that gives [x, y].
func (b *Tab) Drag(from, to string) {
	b.t.Helper()
	points, err := chromedp.Run(b.ctx, chromedp.Evaluate[[2][2]float64]("["+from+", "+to+"]"))
	if err != nil {
		b.t.Fatal(err)
	}
	start, end, left := points[0], points[1], chromedp.ButtonLeft
	b.Do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, start[0], start[1]),
		chromedp.MouseEvent(input.DispatchMouseEventTypeMousePressed, start[0], start[1], left, chromedp.ClickCount(1)))
	for step := 1.0; step <= 4 && start != end; step++ {
		b.Do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, start[0]+(end[0]-start[0])*step/4, start[1]+(end[1]-start[1])*step/4, left))
	}
	b.Do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseReleased, end[0], end[1], left, chromedp.ClickCount(1)))
}
