package workspace

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/access"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/task"
)

const (
	settingsFormat = 1
	defaultSlots   = 8
	mostSlots      = 10_000
	leastMemory    = 64 << 20
)

// Settings are those of one environment. As they are stored, a zero stands for the default.
type Settings struct {
	Format      int               `json:"format,omitempty"`
	Home        string            `json:"home,omitempty"`
	Connections string            `json:"connections,omitempty"`
	Warehouse   string            `json:"warehouse,omitempty"`
	Schemas     map[string]string `json:"schemas,omitempty"`
	// Memory is the bytes of the warehouse's process.
	Memory int64 `json:"memory,omitempty"`
	// Secrets are patterns of the environment variables that flows may read by themselves.
	Secrets  []string `json:"secrets,omitempty"`
	Slots    int      `json:"slots,omitempty"`
	Reserved *int     `json:"reserved,omitempty"`
	Commands bool     `json:"commands"`
}

func decodeSettings(stored string) (s Settings, err error) {
	if err = json.Unmarshal([]byte(stored), &s); err == nil && s.Format > settingsFormat {
		err = &fault.Error{Problem: "a workspace's settings are from a newer version of Tieout", Mend: "upgrade Tieout"}
	}
	return s, err
}

// Capacity is how many tasks of a workspace work at once, and how many of those places are kept for core work.
type Capacity struct{ Slots, Reserved int }

func (s Settings) capacity() Capacity {
	slots := cmp.Or(s.Slots, defaultSlots)
	if s.Reserved != nil {
		return Capacity{slots, *s.Reserved}
	}
	return Capacity{slots, min((slots+3)/4, slots-1)}
}

// CapacityOf returns that of the transaction's workspace.
func CapacityOf(tx *books.Tx, e task.Environment) (Capacity, error) {
	stored := "{}"
	if _, err := tx.Get(`SELECT settings FROM workspace_sites WHERE workspace = $1 AND environment = $2`, []any{access.Governing(tx), string(e)}, &stored); err != nil {
		return Capacity{}, err
	}
	s, err := decodeSettings(stored)
	return s.capacity(), err
}

// ParseEnvironment takes a name in any case, or dev or prod.
func ParseEnvironment(name string) (task.Environment, error) {
	switch access.Fold(name) {
	case "dev", string(task.Development):
		return task.Development, nil
	case "prod", string(task.Production):
		return task.Production, nil
	}
	return "", checkEnvironment(task.Environment(name))
}

func checkEnvironment(e task.Environment) error {
	if slices.Contains(environments, e) {
		return nil
	}
	return &fault.Error{Problem: "there is no environment " + fault.Quote(string(e)), Mend: "choose development or production"}
}
