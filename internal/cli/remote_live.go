package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/tieout/tieout/internal/server/api"
	"github.com/tieout/tieout/internal/server/client"
	"github.com/tieout/tieout/internal/server/routes/live"
	"github.com/tieout/tieout/internal/watch/gate"
	watchjob "github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/quarantine"
	"github.com/tieout/tieout/internal/watch/record"
)

// onFeed is remotely for a command on the file of a watch or a capture, and gives it the flags.
func (f *serverFlags) onFeed(cmd *cobra.Command, work remoteWork) *cobra.Command {
	flags := cmd.Flags()
	f.addServer(flags, "ask the server at `URL`, with a token in $TIEOUT_TOKEN; FILE is then the name that it serves (default: $TIEOUT_SERVER, unless FILE is a file)")
	if flags.Lookup("workspace") == nil {
		flags.String("workspace", "", "with --server, look in the workspace `NAME` (default: $TIEOUT_WORKSPACE, or default)")
		markServerOnly(flags, "workspace")
	}
	return f.remotely(cmd, func(r *remote) (worded, error) {
		if flags.Changed("set") {
			return nil, errors.New("--set is not for a server: it was given its values when it started")
		}
		return work(r)
	})
}

// sentOn runs a command's twin unless its argument is a local file, which wins over the environment as --books does.
func (f *serverFlags) sentOn(cmd *cobra.Command, arg string) (sent bool, err error) {
	info, err := os.Stat(arg)
	isFile := err == nil && !info.IsDir() || looksLikePlan(arg) || filepath.Base(arg) != arg
	if _, has := f.twins[cmd]; !has || f.url == "" && (isFile || os.Getenv("TIEOUT_SERVER") == "") {
		return false, refuseServerOnly(cmd)
	}
	workspace, _ := cmd.Flags().GetString("workspace") // which onFeed has seen to
	return true, f.onServer(cmd, workspace)
}

func (r *remote) watch() live.OfWatch { return live.OfWatch{Watch: r.args[0]} }

func (g *gateFlags) onServer(r *remote) (worded, error) {
	const grace = time.Minute
	ctx, stop := context.WithTimeout(r, time.Duration(g.wait)+grace)
	defer stop()
	answer, err := client.Verdict[gate.Answer](ctx, r.Client, live.Gate, &live.Question{OfWatch: r.watch(), Through: string(g.through), Wait: g.wait.String()})
	if errors.Is(err, context.DeadlineExceeded) {
		err = errors.New("the server has not answered, a minute after the end of the wait")
	}
	return nil, g.tell(r.cmd, answer, err)
}

func (r *remote) watchStatus() (worded, error) {
	now, err := call(r, live.GetWatch, new(r.watch()))
	if err != nil {
		return nil, err
	} else if now.Watch == nil {
		return nil, fmt.Errorf("%s is %s: %s", now.Name, now.State, now.Problem)
	}
	r.finding = !now.Watch.Healthy()
	return now.Watch, nil
}

func (r *remote) listQuarantine(f record.Filter) (worded, error) {
	in := &live.QuarantineQuery{OfWatch: r.watch(), Subject: f.Subject, All: f.Ended, Paging: api.Paging{Limit: f.Limit}}
	if !r.asJSON && f.Limit == 0 {
		return relay(r, live.ListQuarantine, in)
	}
	last, all, err := gather(r, live.ListQuarantine, in, &in.Paging, func(p *live.Quarantine) ([]record.Finding, string) { return p.Entries, p.Next })
	if err != nil {
		return nil, err
	} else if !r.asJSON {
		return &live.Quarantine{Entries: all, Next: last.Next}, nil
	}
	var ids []string
	for _, e := range all {
		ids = append(ids, e.ID)
	}
	return nil, r.showQuarantined(ids, false)
}

func (r *remote) showQuarantined(ids []string, raw bool) (err error) {
	out := newLines(r.cmd.OutOrStdout(), r.asJSON)
	for i := 0; err == nil && i < len(ids); i++ {
		var e *live.Entry
		if e, err = call(r, live.GetEntry, &live.EntryQuery{OfWatch: r.watch(), ID: ids[i]}); err == nil {
			err = printQuarantined(out, &e.Entry, raw)
		}
	}
	return errors.Join(err, out.Flush())
}

func (r *remote) orderQuarantine(request record.Request, sel quarantine.Selection, with string, wait time.Duration) (*quarantine.Report, error) {
	const longestWait = 5 * time.Minute
	if wait > longestWait {
		return nil, fmt.Errorf("a server waits for at most %v; give a shorter --wait", longestWait)
	}
	order := live.Order{IDs: r.args[1:], Subject: sel.Subject, All: sel.All, Note: request.Note, Wait: wait.String()}
	if request.Act == watchjob.Discard {
		return call(r, live.Discard, &live.Discarding{OfWatch: r.watch(), Body: order})
	}
	in := &live.Replaying{OfWatch: r.watch(), Body: live.ReplayOrder{Order: order}}
	if with != "" {
		var err error
		if in.Body.Raw, err = readCorrection(with); err != nil {
			return nil, err
		} else if len(in.Body.Raw) == 0 {
			in.Body.Text = new("") // or it would pass for no correction
		}
	}
	return call(r, live.Replay, in)
}
