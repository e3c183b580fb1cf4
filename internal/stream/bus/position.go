package bus

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tieout/tieout/internal/fault"
)

// NewPosition is for a bus. Its kind includes the version of its format, and its place is plain data.
func NewPosition(kind string, place any) Position {
	text, _ := json.Marshal(place)
	return Position(kind + ":" + string(text))
}

// Load is for a bus, and reads what NewPosition wrote. An empty position leaves place alone.
func (p Position) Load(kind string, place any) error {
	if text, ok := strings.CutPrefix(string(p), kind+":"); p == "" || ok && json.Unmarshal([]byte(text), place) == nil {
		return nil
	}
	return &fault.Error{
		Problem: fmt.Sprintf("the position %s is not of the form %s: it is damaged, or comes from another kind of bus or a later release", fault.Quote(string(p)), kind),
		Mend:    "use the capture file and the release that gave it, or start this consumer afresh",
	}
}
