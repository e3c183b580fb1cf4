package workspace

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/figures"
	"github.com/tieout/tieout/internal/fault"
)

const (
	mostHosts   = 5000
	longestNote = 500
)

// Host is one that the plans and flows of served books may reach.
type Host struct {
	Host      string `json:"host" doc:"A name, *.name, *, an address or a range such as 10.0.0.0/24, with :port unless any will do"`
	Workspace string `json:"workspace,omitempty" doc:"The only workspace that may reach it; by default all may"`
	Private   bool   `json:"private,omitempty" doc:"Lets a name lead to private addresses. Loopback and link-local ones must be listed themselves"`
	Note      string `json:"note,omitempty"`
	AddedBy   string `json:"added_by,omitempty" readOnly:"true"`
	AddedAt   string `json:"added_at,omitempty" readOnly:"true"`
}

// Hosts are those of all workspaces.
type Hosts struct {
	Served bool   `json:"served" doc:"Whether a server has opened the books, so that the list is in force"`
	Hosts  []Host `json:"hosts"`
}

func readHosts(tx *books.Tx) (hosts []Host, err error) {
	hosts = []Host{}
	err = tx.Each(`SELECT pattern, workspace, private, note, added_by, added_at FROM allowed_hosts ORDER BY pattern, workspace`, nil, func(scan books.Scan) error {
		hosts = append(hosts, Host{})
		h := &hosts[len(hosts)-1]
		return scan(&h.Host, &h.Workspace, &h.Private, &h.Note, &h.AddedBy, &h.AddedAt)
	})
	return hosts, err
}

// ListHosts checks no role, and nor do AllowHost and RemoveHost: they are for whoever has the machine, in the server's own workspace.
func ListHosts(ctx context.Context, s books.Session) (*Hosts, error) {
	all := new(Hosts)
	return all, s.Read(ctx, "server.hosts", func(tx *books.Tx) (err error) {
		if all.Served, err = isServed(tx); err == nil {
			all.Hosts, err = readHosts(tx)
		}
		return err
	})
}

// AllowHost adds one, or changes what is said of it.
func AllowHost(ctx context.Context, s books.Session, h Host) (*Change, error) {
	const action = "server.host.allow"
	p, err := parseHost(h.Host)
	if err = cmp.Or(err, ownRules(h.Workspace)); err != nil {
		return nil, err
	}
	h = Host{Host: p.String(), Workspace: strings.TrimSpace(h.Workspace), Private: h.Private && p.name != "", Note: books.Storable(fault.Shorten(strings.TrimSpace(h.Note), longestNote))}
	change := &Change{Summary: h.Host + " is allowed"}
	if p.name == "*" {
		change.Notes = append(change.Notes, "Plans and flows can now send their data to anyone on the internet.")
	}
	return change, s.Write(ctx, action, func(tx *books.Tx) error {
		if err := checkKnown(tx, h.Workspace); err != nil {
			return err
		}
		var count, private int64
		if _, err := tx.Get(`SELECT count(*) FROM allowed_hosts`, nil, &count); err != nil || count >= mostHosts {
			return cmp.Or(err, error(&fault.Error{Problem: fmt.Sprintf("there are %d allowed hosts already", mostHosts), Mend: "put some under one pattern, as in *.bank.example"}))
		}
		if h.Private {
			private = 1
		}
		written, err := tx.Exec(`INSERT INTO allowed_hosts (workspace, pattern, private, note, added_by, added_at) VALUES ($1, $2, $3, $4, $5, $6) `+
			books.Replacing("workspace, pattern", "private, note, added_by, added_at")+` WHERE allowed_hosts.private <> $3 OR allowed_hosts.note <> $4`,
			h.Workspace, h.Host, private, h.Note, tx.Actor, tx.Stamp())
		if err != nil || written == 0 {
			return err
		}
		return change.log(tx, action, h.Host, h)
	})
}

// checkKnown takes "" for all workspaces.
func checkKnown(tx *books.Tx, workspace string) error {
	if workspace == "" || workspace == books.DefaultWorkspace {
		return nil
	}
	if known, err := tx.Get(`SELECT 1 FROM workspaces WHERE workspace = $1`, []any{books.Storable(workspace)}, new(int)); err != nil || known {
		return err
	}
	return &fault.Error{Problem: "there is no workspace " + fault.Quote(workspace), Mend: "check its name, or make it first", Cause: fault.ErrMissing}
}

// RemoveHost takes one off the list, for the attempts that start afterwards.
func RemoveHost(ctx context.Context, s books.Session, host, workspace string) (*Change, error) {
	const action = "server.host.remove"
	p, err := parseHost(host)
	if err != nil {
		return nil, err
	}
	h := Host{Host: p.String(), Workspace: books.Storable(strings.TrimSpace(workspace))}
	change := &Change{Summary: h.Host + " is off the list"}
	return change, s.Write(ctx, action, func(tx *books.Tx) error {
		removed, err := tx.Exec(`DELETE FROM allowed_hosts WHERE workspace = $1 AND pattern = $2`, h.Workspace, h.Host)
		if err != nil || removed == 0 {
			return cmp.Or(err, error(&fault.Error{Problem: h.Host + " is not among the allowed hosts", Mend: "remove it as it was added, with its port and its workspace", Cause: fault.ErrMissing}))
		}
		return change.log(tx, action, h.Host, h)
	})
}

// WriteText writes a table.
func (all *Hosts) WriteText(w io.Writer) error {
	return write(w, false, "No host is allowed.", func(t *figures.Text) {
		var rows [][]string
		for _, h := range all.Hosts {
			rows = append(rows, []string{h.Host, cmp.Or(h.Workspace, "all"), map[bool]string{true: "yes"}[h.Private], h.Note})
		}
		if t.Table([]string{"Host", "Workspace", "May be private", "Note"}, rows); !all.Served {
			t.Line("No server has opened these books, so flows may reach any host.")
		}
	})
}
