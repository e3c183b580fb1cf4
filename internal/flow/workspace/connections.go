package workspace

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/task"
)

const mostConnections = 2000

// Connection is one as it may be shown.
type Connection struct {
	Name      string            `json:"name"`
	Kind      string            `json:"kind,omitempty"`
	URL       string            `json:"url,omitempty"`
	Settings  map[string]string `json:"settings,omitempty"`
	Secrets   []string          `json:"secrets,omitempty" doc:"The names of those that it has. Their values are never shown"`
	InFile    bool              `json:"in_file,omitempty" doc:"It is in the environment's connections file. Only its host is shown, and it cannot be changed here"`
	ChangedBy string            `json:"changed_by,omitempty"`
	ChangedAt string            `json:"changed_at,omitempty"`
}

// Connections are an environment's.
type Connections struct {
	Connections []Connection
	// FileProblem says why its connections file cannot be read, if it cannot.
	FileProblem string
}

// Definition is a connection as it is given.
type Definition struct {
	Name     string            `json:"name"`
	URL      string            `json:"url" doc:"A user or a password in it is taken out, and so is a web service's query"`
	Settings map[string]string `json:"settings,omitempty" doc:"All of them, with the keys of a connections file. A list has an item to a line"`
	Secrets  map[string]string `json:"secrets,omitempty" doc:"One that is left out stays, unless the URL or a setting other than timeout and attempts has changed"`
	Forget   []string          `json:"forget,omitempty" doc:"The secrets that it is to have no longer"`
	New      bool              `json:"new,omitempty" doc:"Refuse to replace a connection of this name"`
}

// ListConnections returns those of the books, and then the rest of those in the environment's file.
func ListConnections(ctx context.Context, s books.Session, e task.Environment) (*Connections, error) {
	site, err := Site(ctx, s, e, s.Actor)
	if err != nil {
		return nil, err
	}
	var kept []*keptConnection
	if err := s.Read(ctx, "workspace.connections", func(tx *books.Tx) (err error) {
		if err = Require(tx, "see the connections", Viewer); err == nil {
			kept, err = readConnections(tx, e)
		}
		return err
	}); err != nil {
		return nil, err
	}
	var all []Connection
	for _, k := range kept {
		scheme, _, _ := strings.Cut(k.URL, ":")
		all = append(all, Connection{Name: k.name, Kind: KindOf(scheme).Kind, URL: k.URL, Settings: k.Settings, Secrets: k.Secrets, ChangedBy: k.ChangedBy, ChangedAt: k.ChangedAt})
	}
	site.Resolver.Stored = nil
	inFile, unreadable := site.Resolver.Outlines()
	for _, c := range inFile {
		shown := Connection{Name: c.Name, InFile: true}
		if c.URL != nil { // its path may be a webhook's secret, or a place on the machine
			shown.Kind, shown.URL = KindOf(c.URL.Scheme).Kind, (&url.URL{Scheme: c.URL.Scheme, Host: c.URL.Host}).String()
		}
		if named(kept, c.Name) == nil {
			all = append(all, shown)
		}
	}
	if unreadable != nil {
		return &Connections{all, unreadable.Error()}, nil
	}
	return &Connections{Connections: all}, nil
}

func named(all []*keptConnection, name string) *keptConnection {
	for _, k := range all {
		if connect.SameName(k.name, name) {
			return k
		}
	}
	return nil
}

var plainName = regexp.MustCompile(`^[\pL\pN][\pL\pN_-]{0,63}$`)

// SaveConnection adds or replaces one, for the attempts that start afterwards.
func SaveConnection(ctx context.Context, s books.Session, e task.Environment, d Definition) (*Change, error) {
	const action = "workspace.connection.save"
	if d.Name = strings.TrimSpace(d.Name); !plainName.MatchString(d.Name) || connect.SameName(d.Name, task.Warehouse) {
		return nil, &fault.Error{Problem: "a connection cannot be named " + fault.Quote(d.Name), Mend: "use up to 64 letters, digits, - and _, and not the name warehouse"}
	}
	if err := cmp.Or(checkEnvironment(e), d.tidy()); err != nil {
		return nil, err
	}
	change := &Change{Summary: "The connection " + d.Name + " of " + string(e) + " is saved"}
	return change, administer(ctx, s, action, "change connections", func(tx *books.Tx) error {
		all, err := readConnections(tx, e)
		before := named(all, d.Name)
		k := &keptConnection{Format: connectionFormat, URL: d.URL, Settings: d.Settings, ChangedBy: tx.Actor, ChangedAt: tx.Stamp(), site: siteKey{tx.Workspace, e}, name: d.Name}
		given := slices.Sorted(maps.Keys(d.Secrets))
		switch {
		case err != nil:
			return err
		case before == nil && len(all) >= mostConnections:
			return &fault.Error{Problem: fmt.Sprintf("%s has %d connections already", e, mostConnections), Mend: "remove those that are not used"}
		case before != nil && d.New:
			return &fault.Error{Problem: string(e) + " has a connection " + fault.Quote(before.name) + " already", Mend: "change that one, or choose another name", Cause: fault.ErrConflict}
		case before != nil:
			k.name = before.name
			if err := d.inherit(s.Books, before, k); err != nil {
				return err
			}
		}
		if err := k.seal(s.Books, d.Secrets); err != nil {
			return err
		}
		if err := tx.Put(`workspace_connections (workspace, environment, name, definition)`, books.Replacing("workspace, environment, name", "definition"), []any{tx.Workspace, string(e), k.name, encode(k)}); err != nil {
			return err
		}
		return change.log(tx, action, k.name, map[string]any{"environment": e, "url": k.URL, "settings": k.Settings, "secrets": k.Secrets, "secrets_given": given})
	})
}

// inherit adds the secrets that were not given again. They go nowhere new, or whoever could change a connection could have them sent to themselves.
func (d *Definition) inherit(b *books.Books, before, after *keptConnection) error {
	kept := slices.DeleteFunc(slices.Clone(before.Secrets), func(key string) bool { return d.Secrets[key] != "" || slices.Contains(d.Forget, key) })
	if len(kept) == 0 {
		return nil
	}
	if before.destination() != after.destination() {
		return &fault.Error{Problem: "the connection's URL or settings have changed, and its secrets were given for the old ones", Mend: "give " + strings.Join(kept, " and ") + " again, or remove what it no longer needs"}
	}
	secrets, err := before.stored(b).Secrets()
	for _, key := range kept {
		d.Secrets[key] = secrets[key]
	}
	return err
}

// seal first sees that a resolver can read the connection.
func (k *keptConnection) seal(b *books.Books, secrets map[string]string) (err error) {
	trial := connect.Stored{Name: k.name, URL: k.URL, Settings: k.Settings, Secrets: func() (map[string]string, error) { return secrets, nil }}
	if err := trial.Check(); err != nil || len(secrets) == 0 {
		return err
	}
	k.Secrets = slices.Sorted(maps.Keys(secrets))
	k.Sealed, err = sealSecrets(b, secrets, k.destination())
	return err
}

// RemoveConnection deletes one with its secrets.
func RemoveConnection(ctx context.Context, s books.Session, e task.Environment, name string) (*Change, error) {
	const action = "workspace.connection.remove"
	change := &Change{Summary: "The connection " + name + " of " + string(e) + " is removed"}
	return change, administer(ctx, s, action, "change connections", func(tx *books.Tx) error {
		all, err := readConnections(tx, e)
		k := named(all, name)
		if err != nil || k == nil {
			return cmp.Or(err, error(&fault.Error{Problem: "the books have no connection " + fault.Quote(name) + " for " + string(e), Mend: "check its name and its environment", Cause: fault.ErrMissing}))
		}
		if _, err := tx.Exec(`DELETE FROM workspace_connections WHERE workspace = $1 AND environment = $2 AND name = $3`, tx.Workspace, string(e), k.name); err != nil {
			return err
		}
		return change.log(tx, action, k.name, map[string]any{"environment": e, "url": k.URL})
	})
}
