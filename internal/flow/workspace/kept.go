package workspace

import (
	"encoding/json"
	"maps"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/task"
)

const connectionFormat = 1

// keptConnection is one as the books have it.
type keptConnection struct {
	Format    int               `json:"format"`
	URL       string            `json:"url"`
	Settings  map[string]string `json:"settings,omitempty"`
	Secrets   []string          `json:"secrets,omitempty"` // their names
	Sealed    *sealedSecrets    `json:"sealed,omitempty"`
	ChangedBy string            `json:"changed_by"`
	ChangedAt string            `json:"changed_at"`

	site siteKey
	name string
}

// destination is all that decides who is sent the secrets.
func (k *keptConnection) destination() string {
	steering := map[string]string{}
	maps.Copy(steering, k.Settings)
	delete(steering, "timeout")
	delete(steering, "attempts")
	return encode([]any{k.site.workspace, k.site.environment, k.name, k.URL, steering})
}

func (k *keptConnection) stored(b *books.Books) connect.Stored {
	return connect.Stored{Name: k.name, URL: k.URL, Settings: k.Settings, Secrets: func() (map[string]string, error) {
		return k.Sealed.open(ConnectionsKey(b), k.name, k.destination())
	}}
}

func readConnections(tx *books.Tx, e task.Environment) (all []*keptConnection, err error) {
	err = tx.Each(`SELECT name, definition FROM workspace_connections WHERE workspace = $1 AND environment = $2 ORDER BY name`, []any{tx.Workspace, string(e)}, func(scan books.Scan) error {
		k := &keptConnection{site: siteKey{tx.Workspace, e}}
		var definition []byte
		if err := scan(&k.name, &definition); err != nil {
			return err
		}
		err := json.Unmarshal(definition, k)
		if all = append(all, k); k.Format > connectionFormat {
			return &fault.Error{Problem: "the connection " + fault.Quote(k.name) + " is from a newer version of Tieout", Mend: "upgrade Tieout"}
		}
		return err
	})
	return all, err
}

func storedConnections(tx *books.Tx, b *books.Books, e task.Environment) (stored []connect.Stored, err error) {
	all, err := readConnections(tx, e)
	for _, k := range all {
		stored = append(stored, k.stored(b))
	}
	return stored, err
}
