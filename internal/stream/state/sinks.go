package state

// Deliveries are by sink, and only for people. A sink keeps its own position.
const Deliveries Note[Delivery] = "delivery/"

// Delivery is how a sink is doing.
type Delivery struct {
	Safe    map[string]int64 `json:"safe,omitempty"` // by table
	Changes int64            `json:"changes,omitempty"`
	Problem string           `json:"problem,omitempty"`
	Stopped bool             `json:"stopped,omitempty"`
	Written int64            `json:"written,omitempty"`
}
