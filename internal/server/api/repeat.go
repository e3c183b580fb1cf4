package api

// What a client needs to tell this API from another, and to send a request again.
const (
	// VersionHeader is on every answer, with the value 1.
	VersionHeader = "Tieout-Api"
	// KeyHeader has a request's idempotency key.
	KeyHeader = keyHeader
)

// IsUnderWay reports whether it says that the server is still at work on the request's first sending.
func (p *Problem) IsUnderWay() bool { return p.Detail == errUnderWay.Detail }
