//go:build integration

package serving

import (
	"cmp"
	"fmt"
	"net/http"
	"sync"
)

// move is one person's part in a race, and what the break is if they win.
type move struct {
	who, line       string
	body            object
	state, assignee string
}

// race makes two moves at once, and returns the winner's index.
func (o *office) race(id string, moves ...move) (int, error) {
	var answers [2]*answer
	var both sync.WaitGroup
	start := make(chan struct{})
	for i, m := range moves {
		both.Go(func() {
			<-start
			answers[i] = o.send(m.who, m.line, m.body)
		})
	}
	close(start)
	both.Wait()
	winner := 0
	if answers[0].status != http.StatusOK {
		winner = 1
	}
	after, err := o.story(id)
	if err = cmp.Or(answers[winner].ok(), answers[1-winner].is(http.StatusConflict), err); err != nil {
		return 0, err
	}
	if won := moves[winner]; after.State != won.state || after.Assignee != cmp.Or(won.assignee, after.Assignee) {
		return 0, fmt.Errorf("%s won with %s, but the break is %+v", won.who, won.line, after)
	}
	return winner, nil
}

// races has two people take each break, ask to write it off, and decide that request in opposite ways.
func (o *office) races(breaks int) (string, error) {
	if err := cmp.Or(o.hire("second operator", "operator"), o.hire("second approver", "approver"), o.record("raced", breaks)); err != nil {
		return "", err
	}
	var wins [2]int
	for query := "plan=raced&state=all"; query != ""; {
		page, err := o.breaks(query)
		if err != nil {
			return "", err
		}
		for _, b := range page.Breaks {
			take := func(who string) move {
				return move{who, "POST /breaks/assign", object{"ids": []string{fmt.Sprint(b.ID, "@", b.Version)}, "to": who}, "open", who}
			}
			act := func(who, path, state string) move {
				return move{who, "POST " + path, object{"ids": []string{b.ID}, "note": "by " + who}, state, ""}
			}
			for i, moves := range [][]move{
				{take("operator"), take("second operator")},
				{act("operator", "/breaks/write-off", "open"), act("second operator", "/breaks/write-off", "open")},
				{act("approver", "/break-requests/approve", "written_off"), act("second approver", "/break-requests/reject", "open")},
			} {
				if i == 2 { // approvers decide by the request's number, as the inbox does
					var story struct {
						Request int64 `json:"pending_request"`
					}
					if err := o.send("viewer", "GET /breaks/"+b.ID, nil).into(&story); err != nil {
						return "", err
					}
					moves[0].body["ids"], moves[1].body["ids"] = []string{fmt.Sprint(story.Request)}, []string{fmt.Sprint(story.Request)}
				}
				winner, err := o.race(b.ID, moves...)
				if err != nil {
					return "", err
				}
				wins[winner]++
			}
		}
		if query = ""; page.Next != "" {
			query = "plan=raced&state=all&after=" + page.Next
		}
	}
	if wins[0]+wins[1] != 3*breaks {
		return "", fmt.Errorf("%d breaks gave %d races", breaks, wins[0]+wins[1])
	}
	return fmt.Sprintf("%d, each with one success and one conflict; the first person won %d", 3*breaks, wins[0]), nil
}
