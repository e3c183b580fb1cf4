package cli

import (
	"cmp"
	"errors"
	"fmt"
	"mime"
	"strconv"

	"github.com/tieout/tieout/internal/books/access"
	"github.com/tieout/tieout/internal/flow/kinds/quality"
	"github.com/tieout/tieout/internal/flow/lineage"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/workspace"
	"github.com/tieout/tieout/internal/server/api"
	"github.com/tieout/tieout/internal/server/client"
	"github.com/tieout/tieout/internal/server/routes/admin"
	"github.com/tieout/tieout/internal/server/routes/tables"
)

// setEnvironment asks as one of the server's administrators only for what needs that.
func (r *remote) setEnvironment(e task.Environment, s workspace.Setting) (worded, error) {
	capacity := admin.Capacity{Schemas: s.Schemas, Slots: s.Slots, Reserved: s.Reserved}
	if cmp.Or(s.Home, s.Connections, s.Warehouse) == nil && s.Secrets == nil && s.Memory == nil && s.Commands == nil {
		in := new(admin.SetEnvironmentInput)
		in.Body.Environment, in.Body.Capacity = string(e), capacity
		return relay(r, admin.SetEnvironment, in)
	}
	in := &admin.PlaceEnvironmentInput{Overseen: r.overseen()}
	b := &in.Body
	b.Environment, b.Capacity, b.Home, b.Connections, b.Warehouse, b.Commands = string(e), capacity, s.Home, s.Connections, s.Warehouse, s.Commands
	if s.Secrets != nil {
		b.Secrets = new(append([]string{}, *s.Secrets...)) // an empty list is not null
	}
	if s.Memory != nil {
		b.Memory = new(strconv.FormatInt(*s.Memory, 10))
	}
	return relay(r, admin.PlaceEnvironment, in)
}

func (r *remote) placeKey() (worded, error) {
	in := &admin.PlaceKeyInput{Overseen: r.overseen()}
	in.Body.File = r.args[0]
	return relay(r, admin.PlaceKey, in)
}

func (r *remote) listMembers() (worded, error) {
	in := new(api.Paging)
	last, all, err := gather(r, admin.ListMembers, in, in, func(p *admin.MemberPage) ([]workspace.Member, string) { return p.Members.Members, p.Next })
	if err != nil {
		return nil, err
	}
	return &workspace.Members{Open: last.Open, Members: all}, nil
}

func (r *remote) addMember(roles []string) (worded, error) {
	in := new(admin.MemberInput)
	in.Body.Name, in.Body.Roles = r.args[0], roles
	return relay(r, admin.AddMember, in)
}

func (r *remote) listGrants() (worded, error) {
	in := new(api.Paging)
	last, all, err := gather(r, admin.ListGrants, in, in, func(p *admin.GrantPage) ([]access.Grant, string) { return p.Grants.Grants, p.Next })
	if err != nil {
		return nil, err
	}
	return &workspace.Grants{Open: last.Open, Grants: all}, nil
}

func (r *remote) grant(op *api.Op[admin.GrantInput, workspace.Change], g workspace.Granting) (worded, error) {
	in := new(admin.GrantInput)
	b := &in.Body
	b.To, b.Privileges, b.Tables, b.Plans, b.Environment = append([]string{}, g.To...), g.Privileges, g.Tables, g.Plans, g.Environment
	return relay(r, op, in)
}

func (r *remote) mark(m workspace.Marking) (worded, error) {
	in := new(admin.MarkInput)
	in.Body.Columns, in.Body.Plan, in.Body.As = m.Columns, m.Plan, cmp.Or(m.As, admin.Unmarked)
	return relay(r, admin.Mark, in)
}

func (r *remote) listHosts() (worded, error) {
	in := new(api.Paging)
	last, all, err := gather(r, admin.ListHosts, in, in, func(p *admin.HostPage) ([]workspace.Host, string) { return p.Hosts.Hosts, p.Next })
	if err != nil {
		return nil, err
	}
	return &workspace.Hosts{Served: last.Served, Hosts: all}, nil
}

func site(e task.Environment) tables.Site { return tables.Site{Environment: string(e)} }

func (r *remote) catalog(e task.Environment) (worded, error) {
	in := &tables.ListInput{Site: site(e), Name: r.arg(0)}
	_, all, err := gather(r, tables.List, in, &in.Paging, func(p *tables.Catalog) ([]*workspace.Entry, string) { return p.Tables, p.Next })
	return &workspace.Catalog{Environment: e, Tables: all}, err
}

func (r *remote) describeTable(op *api.Op[tables.DescribeInput, workspace.Change], d workspace.Description) (worded, error) {
	body := tables.Description{Table: r.args[0], Owner: d.Owner, About: d.About}
	for _, c := range d.Columns {
		body.Columns = append(body.Columns, tables.ColumnDescription{Name: c.Name, Type: c.Type, About: c.About})
	}
	return relay(r, op, &tables.DescribeInput{Body: body})
}

func (r *remote) query(q workspace.Question) error {
	in := &tables.ExportQueryInput{Format: tables.Format{Verbatim: true}, Body: tables.Question{SQL: q.SQL, Environment: string(q.Environment)}}
	if q.AsJSON {
		in.Format.Format = "jsonl"
	}
	trailers, err := client.Download(r, r.Client, tables.ExportQuery, in, r.cmd.OutOrStdout())
	var masked []string
	for _, column := range trailers.Values("Tieout-Masked") {
		name, _ := new(mime.WordDecoder).DecodeHeader(column) // or it is shown as it came
		masked = append(masked, cmp.Or(name, column))
	}
	tellOfMasks(r.cmd, masked)
	return err
}

func (f *lineageFlags) remote(r *remote) (worded, error) {
	e, err := workspace.ParseEnvironment(f.environment)
	switch q := f.question; {
	case err != nil:
		return nil, err
	case f.files != nil:
		return nil, errors.New("--flow is not for a server, which traces the versions that it has; try the file with tieout flow run, and ask with --env development")
	case q.Name != "":
		in := &tables.LineageInput{Site: site(e), Name: q.Name, Column: q.Column, Direction: string(q.Only), Depth: q.Depth}
		if !r.asJSON {
			return relay(r, tables.Lineage, in)
		}
		traced, err := call(r, tables.Lineage, in)
		if err != nil {
			return nil, err
		}
		return traced.Trace, nil
	}
	in := &tables.IndexInput{Site: site(e)}
	_, all, err := gather(r, tables.LineageIndex, in, &in.Paging, func(p *tables.Index) ([]lineage.Entry, string) { return p.Things, p.Next })
	return &lineage.Index{Things: all}, err
}

func (r *remote) quality(f quality.Filter) (*quality.History, error) {
	const usualLimit = 20
	if f.Limit < 0 {
		return nil, fmt.Errorf("the limit cannot be %d; give one from 1 up", f.Limit)
	}
	in := &tables.QualityInput{Site: site(f.Environment), Table: f.Table, Flow: f.Flow, Date: f.Date, Trouble: f.Trouble}
	in.Paging = api.Paging{After: cursor(f.Before), Limit: cmp.Or(f.Limit, usualLimit)}
	last, all, err := gather(r, tables.Quality, in, &in.Paging, func(p *tables.Checks) ([]*quality.Check, string) { return p.Checks, p.Next })
	if err != nil {
		return nil, err
	}
	last.Checks = all
	return last.History, nil
}
