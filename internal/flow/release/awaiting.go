package release

import (
	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/fault"
)

// Awaiting returns the submissions that wait for a review, by flow.
func Awaiting(tx *books.Tx) (list []*Submission, err error) {
	err = eachSubmission(tx, `state = $2`, string(Pending), func(s *Submission) { list = append(list, s) })
	return list, err
}

// MayDecide reports whether the actor could reject a pending submission, and so is one of those whom it waits for.
func MayDecide(tx *books.Tx, s *Submission) (bool, error) {
	r, err := recordOf(tx, s.Flow)
	if err != nil {
		return false, err
	}
	if err = r.mayEnd(tx, s, "reject", Rejected); fault.In(err) != nil {
		return false, nil
	}
	return err == nil, err
}
