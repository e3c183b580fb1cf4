package workspace

import (
	"cmp"
	"context"
	"maps"
	"os"
	"slices"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/access"
	"github.com/tieout/tieout/internal/flow/task"
)

// Overview is a workspace's settings and rules.
type Overview struct {
	Workspace    string  `json:"workspace"`
	Environments []Place `json:"environments"`
	Members
	Grants    []access.Grant `json:"grants"`
	Sensitive []access.Mark  `json:"sensitive"`
	Key       Key            `json:"key,omitzero"`
}

// Place is an environment with its defaults filled in.
type Place struct {
	Environment task.Environment `json:"environment"`
	// Books is the workspace in which its plans and settlements are recorded.
	Books string `json:"books_workspace"`
	Settings
	// Confined says that its flows reach no file outside its home, and Isolated no connection outside its file, if it has one.
	Confined bool `json:"confined"`
	Isolated bool `json:"isolated"`
	// Served says that a server has opened the books, so that its flows also reach only the allowed hosts.
	Served bool `json:"served,omitempty"`
	// Chosen are its settings as they were set, with no defaults.
	Chosen Settings `json:"-"`
}

// Members are a workspace's. One that has none is open to all.
type Members struct {
	Open    bool     `json:"open"`
	Members []Member `json:"members"`
}

// Grants are a workspace's.
type Grants struct {
	Open   bool           `json:"open"`
	Grants []access.Grant `json:"grants"`
}

// SensitiveColumns are a workspace's marks, and the columns of one environment that they have come to.
type SensitiveColumns struct {
	Open    bool          `json:"open"`
	Marks   []access.Mark `json:"marks"`
	Derived []Derived     `json:"derived"`
}

// Derived is a column that has, or may have, values of marked ones.
type Derived struct {
	access.Column
	From []access.Mark `json:"from"`
}

// Show returns the overview.
func Show(ctx context.Context, s books.Session) (*Overview, error) {
	o := &Overview{Workspace: s.Workspace}
	return o, s.Read(ctx, "workspace.show", func(tx *books.Tx) error {
		if err := cmp.Or(ownRules(s.Workspace), Require(tx, "see the workspace", Viewer)); err != nil {
			return err
		}
		all, err := readLayout(tx, s.Books)
		if err != nil {
			return err
		}
		for _, e := range environments {
			o.Environments = append(o.Environments, all.place(siteKey{s.Workspace, e}))
		}
		var failed [4]error
		o.Members.Members, failed[0] = readMembers(tx)
		o.Grants, failed[1] = access.Grants(tx)
		o.Sensitive, failed[2] = access.Marks(tx)
		o.Key, failed[3] = keyOf(tx)
		o.Open = len(o.Members.Members) == 0
		return cmp.Or(failed[:]...)
	})
}

func (l *layout) place(k siteKey) Place {
	p := Place{Environment: k.environment, Books: k.recordedIn(), Settings: l.inEffect(k), Confined: l.confined(k), Isolated: l.ownConnections(k), Served: l.served, Chosen: l.sites[k]}
	if p.Format = 0; p.Connections == os.DevNull {
		p.Connections = ""
	}
	return p
}

// ListMembers returns them by name.
func ListMembers(ctx context.Context, s books.Session) (*Members, error) {
	o, err := Show(ctx, s)
	return &o.Members, err
}

// ListGrants returns them by grantee.
func ListGrants(ctx context.Context, s books.Session) (*Grants, error) {
	o, err := Show(ctx, s)
	return &Grants{o.Open, o.Grants}, err
}

// ListSensitive returns them by table or plan.
func ListSensitive(ctx context.Context, s books.Session, e task.Environment) (*SensitiveColumns, error) {
	o, err := Show(ctx, s)
	if err = cmp.Or(checkEnvironment(e), err); err != nil {
		return nil, err
	}
	list := &SensitiveColumns{o.Open, o.Sensitive, []Derived{}}
	return list, s.Read(ctx, "workspace.show", func(tx *books.Tx) error {
		spread, err := access.SpreadIn(tx, string(e))
		for _, thing := range slices.Sorted(maps.Keys(spread.Reached)) {
			for _, name := range slices.Sorted(maps.Keys(spread.Reached[thing])) {
				column := access.Column{Thing: thing, Name: name}
				if from := slices.DeleteFunc(spread.Of(column), func(m access.Mark) bool { return m.Column == column }); len(from) > 0 {
					list.Derived = append(list.Derived, Derived{column, from})
				}
			}
		}
		return err
	})
}
