package workspace

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/access"
	"github.com/tieout/tieout/internal/fault"
)

// Brief is a workspace in the list of all.
type Brief struct {
	Name           string   `json:"name"`
	Members        int      `json:"members"`
	Administrators []string `json:"administrators"`
}

// All lists the books' workspaces, for whoever has the machine. It leaves out the session's own, and those of development.
func All(ctx context.Context, s books.Session) (all []Brief, err error) {
	err = s.Read(ctx, "server.workspaces", func(tx *books.Tx) error {
		names, err := texts(tx, `SELECT workspace FROM workspaces WHERE workspace <> $1 UNION SELECT '`+books.DefaultWorkspace+`'`, s.Workspace)
		if err != nil {
			return err
		}
		at := map[string]int{}
		for _, name := range slices.Sorted(slices.Values(names)) {
			if ownRules(name) == nil {
				at[name], all = len(all), append(all, Brief{Name: name, Administrators: []string{}})
			}
		}
		return tx.Each(`SELECT workspace, member, min(role) FROM workspace_members GROUP BY workspace, member ORDER BY member`, nil, func(scan books.Scan) error {
			var name, member, firstRole string
			err := scan(&name, &member, &firstRole)
			if i, listed := at[name]; listed {
				if all[i].Members++; Role(firstRole) == Administrator { // it sorts before the other roles
					all[i].Administrators = append(all[i].Administrators, member)
				}
			}
			return err
		})
	})
	return all, err
}

// Enter returns a session in a workspace that exists, since a write would make any that it named.
func Enter(ctx context.Context, s books.Session, name string) (books.Session, error) {
	there, err := s.Session(name, s.Actor)
	if err != nil {
		return there, err
	}
	return there, s.Read(ctx, "server.workspaces", func(tx *books.Tx) error { return checkKnown(tx, there.Workspace) })
}

// Create makes a workspace with its first administrator.
func Create(ctx context.Context, s books.Session, name, administrator string) (*Change, error) {
	if name = strings.TrimSpace(name); !plainName.MatchString(name) {
		return nil, &fault.Error{Problem: "a workspace cannot be named " + fault.Quote(name), Mend: "use up to 64 letters, digits, - and _"}
	}
	all, err := All(ctx, s)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(all, func(b Brief) bool { return access.Fold(b.Name) == access.Fold(name) }); i >= 0 {
		return nil, &fault.Error{Problem: "there is a workspace " + fault.Quote(all[i].Name) + " already", Mend: "choose another name", Cause: fault.ErrConflict}
	}
	s.Workspace = name
	if _, err := AddMember(ctx, s, administrator, string(Administrator)); err != nil {
		return nil, err
	}
	return &Change{Changed: true, Summary: "The workspace " + name + " is made, with " + access.Fold(administrator) + " as its administrator"}, nil
}

// CheckOutsideHomes refuses a place for what no workspace may read, such as a backup.
func CheckOutsideHomes(ctx context.Context, s books.Session, path string) error {
	return s.Read(ctx, "server.homes", func(tx *books.Tx) error {
		all, err := readLayout(tx, s.Books)
		if err != nil {
			return err
		}
		homes := []string{filepath.Join(all.folder, homesFolder)}
		for _, site := range all.sites {
			homes = append(homes, site.Home)
		}
		if slices.ContainsFunc(homes, func(home string) bool { return home != "" && within(resolved(home), resolved(path)) }) {
			return &fault.Error{Place: fault.Place{File: path}, Problem: "this is in a workspace's home, whose members could download it", Mend: "choose another place"}
		}
		return nil
	})
}

// HidePaths leaves what a member may know of the machine, which is only the last name of each file.
func (o *Overview) HidePaths() {
	last := func(path *string) {
		if *path != "" {
			*path = filepath.Base(*path)
		}
	}
	for i := range o.Environments {
		p := &o.Environments[i]
		p.Home, p.Chosen = "", Settings{Slots: p.Chosen.Slots, Reserved: p.Chosen.Reserved}
		last(&p.Connections)
		last(&p.Warehouse)
	}
	last(&o.Key.File)
}

// HidePaths does the same for a change.
func (c *Change) HidePaths() {
	for i, note := range c.Notes {
		if strings.HasPrefix(note, newKeyNote) {
			c.Notes[i] = "A new key has been made on the server. Have its administrator keep a copy: no backup of the books has it, and without it encrypted values are lost."
		}
	}
}
