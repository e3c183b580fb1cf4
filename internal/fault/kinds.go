package fault

import "errors"

// The causes by which a program tells kinds of fault apart, as the server does to choose a status.
var (
	// ErrMissing is for a name or a number that stands for nothing.
	ErrMissing = errors.New("not found")
	// ErrConflict is for a request that was sound, but that someone else's change has overtaken.
	ErrConflict = errors.New("conflict")
)
