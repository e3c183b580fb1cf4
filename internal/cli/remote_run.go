package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/tieout/tieout"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/report"
	"github.com/tieout/tieout/internal/server/client"
	"github.com/tieout/tieout/internal/server/jobs"
	"github.com/tieout/tieout/internal/server/routes/runs"
)

// onServerPrefix marks a path as the server's.
const onServerPrefix = "server:"

const resultIndex = "summary.json"

func (r *run) onServer(far *remote) (_ worded, err error) {
	if r.args.Date == "" && !r.trial {
		return nil, errors.New("the books record a run under its business date; add --date, or --trial to leave them as they are")
	}
	var folder *client.Folder
	if r.options.Out != "" { // a folder that will not do is refused before the books change
		if folder, err = client.NewFolder(r.options.Out, resultIndex); err != nil {
			return nil, err
		}
		defer folder.Close()
	}
	done, err := r.reconcileOn(far)
	if err != nil {
		return nil, err
	}
	result, which := done.Result, runs.Which{Run: done.ID}
	if far.finding = r.failOnBreaks && result.Summary.Breaks() > 0; result.Books != nil {
		far.finding = r.failOnBreaks && result.Books.Overdue > 0
	}
	stdout := far.cmd.OutOrStdout()
	switch {
	case folder != nil:
		if err = client.SaveFolder(far, far.Client, runs.Download, &runs.DownloadInput{Which: which}, folder); err == nil {
			err = r.print(stdout, result.Summary)
		} else {
			fmt.Fprintf(far.cmd.ErrOrStderr(), "Run %d is done on the server, but its result was not fetched.\n", done.ID)
		}
	case r.json && result.Masked:
		err = present(stdout, result, true)
	case r.json:
		_, err = client.Download(far, far.Client, runs.Download, &runs.DownloadInput{Which: which, File: resultIndex}, stdout)
	default:
		if result.Folder != "" {
			result.Folder = onServerPrefix + result.Folder
		}
		return result, nil
	}
	if err == nil && result.Books != nil {
		err = (&recorded{report: result.Books}).tell(far.cmd, r.json)
	}
	return nil, err
}

// reconcileOn returns a run that has its result.
func (r *run) reconcileOn(far *remote) (*runs.Run, error) {
	stderr, show, erase := far.cmd.ErrOrStderr(), func(tieout.Progress) {}, func() {}
	if columns, ok := terminal(stderr); ok {
		bar := newProgressBar(stderr, columns)
		show, erase = bar.show, bar.erase
	}
	sent, err := r.send(far, func(done float64) { show(tieout.Progress{Stage: "sending", Done: done}) })
	var now *runs.Run
	if err == nil {
		now, err = r.follow(far, sent, show)
	}
	erase()
	switch {
	case err != nil && sent != nil:
		return nil, sent.Explain(err)
	case err != nil:
		return nil, err
	case now.Faults != nil:
		printError(stderr, sent.Explain(now.Faults))
	case now.State == jobs.Cancelled:
		fmt.Fprintf(stderr, "tieout: stopped; run %d was cancelled by %s\n", now.ID, report.Printable(now.CancelledBy))
	case now.Result == nil:
		return nil, fmt.Errorf("run %d is %s, and has no result", now.ID, now.State)
	default:
		for _, warning := range now.Result.Warnings {
			fmt.Fprintln(stderr, "warning:", report.Printable(sent.Localise(warning)))
		}
		return now, nil
	}
	return nil, exitStatus(exitFailed)
}

func (r *run) send(far *remote, progress func(float64)) (*client.Delivery, error) {
	path := far.args[0]
	if there, is := strings.CutPrefix(path, onServerPrefix); is {
		return &client.Delivery{Path: there}, nil
	}
	parcel, err := client.PackPlan(far, path, plan.Args{Date: r.args.Date, Set: r.args.Set, Partition: r.args.Partition})
	if err != nil && far.Err() == nil {
		printPlanError(far.cmd.ErrOrStderr(), path, err)
		return nil, exitStatus(exitFailed)
	} else if err != nil {
		return nil, err
	}
	return far.Deliver(far, parcel, progress)
}

// follow starts the run and sees it to its end, which Ctrl-C brings on.
func (r *run) follow(far *remote, sent *client.Delivery, show func(tieout.Progress)) (now *runs.Run, err error) {
	request := runs.Request{Path: sent.Path, Date: r.args.Date, Partition: r.args.Partition, Set: r.args.Set, Matched: r.options.Matched, XLSX: r.options.XLSX}
	if far.Err() != nil {
		return nil, far.Err()
	}
	steady, stop := far.afterStop() // a run whose number is not heard cannot be cancelled
	defer stop()
	if r.trial {
		now, err = call(steady, runs.Try, &runs.TryInput{Body: runs.Trial{Request: request}})
	} else {
		now, err = call(steady, runs.Record, &runs.RecordInput{Body: request})
	}
	if err != nil {
		return nil, err
	}
	in := &runs.RunInput{ID: now.ID}
	await := func(on *remote) error {
		return on.until(func() (_ bool, err error) {
			if now, err = call(on, runs.Get, in); err != nil {
				return false, err
			}
			show(tieout.Progress{Stage: cmp.Or(now.Stage, string(now.State)), Done: float64(now.Percent) / 100})
			return now.State != jobs.Queued && now.State != jobs.Running, nil
		})
	}
	if err = await(far); err != nil && far.Err() != nil {
		after, stop := far.afterStop()
		defer stop()
		_, _ = call(after, runs.Cancel, in) // how the run ends says what came of it
		err = await(after)
	}
	if err != nil {
		fmt.Fprintf(far.cmd.ErrOrStderr(), "Run %d may still go on; the console shows it.\n", in.ID)
	} else if far.Err() != nil && now.State == jobs.Done {
		fmt.Fprintf(far.cmd.ErrOrStderr(), "Run %d finished before it could be stopped.\n", in.ID)
	}
	return now, err
}
