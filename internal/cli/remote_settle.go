package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/books/settle"
	"github.com/tieout/tieout/internal/books/settle/papers"
	"github.com/tieout/tieout/internal/server/client"
	"github.com/tieout/tieout/internal/server/routes/settlements"
)

const papersIndex = "settlement.json"

// remotePapers is withPapers on a server.
func (f *settleFlags) remotePapers(always bool, work func(*remote) (*settle.Settlement, error)) remoteWork {
	return func(r *remote) (_ worded, err error) {
		out := string(f.out)
		var folder *client.Folder
		if out != "" { // a folder that will not do is refused before the books change
			if folder, err = client.NewFolder(out, papersIndex); err != nil {
				return nil, err
			}
			defer folder.Close()
		}
		done, err := work(r)
		if err != nil {
			return nil, err
		} else if done.ID == 0 || out == "" && !always {
			return nil, f.tell(r.cmd, done, "")
		}
		if out == "" {
			out = fmt.Sprintf("settlement-%d", done.ID)
			if folder, err = client.NewFolder(out, papersIndex); err == nil {
				defer folder.Close()
			}
		}
		if err == nil {
			in := &settlements.DownloadInput{One: settlements.One{ID: done.ID}, NoRows: f.options.NoRows, Pain: f.options.Pain}
			err = client.SaveFolder(r, r.Client, settlements.Download, in, folder)
		}
		if err != nil {
			tellOfNoPapers(r.cmd, done)
			return nil, err
		}
		written := new(settle.Settlement)
		text, err := os.ReadFile(filepath.Join(out, papersIndex))
		if err = cmp.Or(err, json.Unmarshal(text, written)); err != nil {
			return nil, err
		}
		return nil, f.tell(r.cmd, written, out)
	}
}

func (r *remote) settlement(id int64) (*settle.Settlement, error) {
	return call(r, settlements.Get, &settlements.One{ID: id})
}

func (r *remote) prepareSettlement(through string) (*settle.Settlement, error) {
	sent, err := r.sendTerms(r.args[0])
	if err != nil {
		return nil, err
	}
	in := new(settlements.PrepareInput)
	in.Body.Path, in.Body.Through = sent.Path, through
	draft, err := call(r, settlements.Prepare, in)
	return draft, sent.Explain(err)
}

func (r *remote) checkTerms() (worded, error) {
	sent, err := r.sendTerms(r.args[0])
	if err != nil {
		return nil, err
	}
	in := new(settlements.CheckInput)
	in.Body.Path = sent.Path
	checked, err := relay(r, settlements.Check, in)
	return checked, sent.Explain(err)
}

// approveSettlement goes by the number, as the command does here: a draft never changes under its number.
func (r *remote) approveSettlement(id int64, payOn string) (*settle.Settlement, error) {
	draft, err := r.settlement(id)
	if err != nil {
		return nil, err
	}
	in := &settlements.ApproveInput{One: settlements.One{ID: id}}
	in.Body.Digest, in.Body.PayOn = draft.Digest, payOn
	return call(r, settlements.Approve, in)
}

func (r *remote) listSettlements() (worded, error) {
	in := &settlements.ListInput{Name: r.arg(0)}
	_, all, err := gather(r, settlements.List, in, &in.Paging, func(p *settlements.Listing) ([]*papers.Record, string) { return p.Settlements, p.Next })
	slices.Reverse(all)
	return &settle.Listing{Settlements: all}, err
}

func (r *remote) sendTerms(path string) (*client.Delivery, error) {
	if there, is := strings.CutPrefix(path, onServerPrefix); is {
		return &client.Delivery{Path: there}, nil
	}
	parcel, err := client.PackTerms(path)
	if err != nil {
		return nil, err
	}
	return r.Deliver(r, parcel, func(float64) {})
}
