package papers

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/tieout/tieout/internal/books/blob"
	"github.com/tieout/tieout/internal/books/settle/ledger"
	"github.com/tieout/tieout/internal/books/settle/party"
	"github.com/tieout/tieout/internal/recon/exchange"
	"github.com/tieout/tieout/internal/recon/result"
	"github.com/tieout/tieout/internal/recon/workbook"
)

// Folder is a place for one settlement's papers, which appear whole or not at all. It must be closed.
type Folder struct {
	tree  *result.Tree
	files []string
}

// NewFolder checks that papers can be put at out, before any work is done. They replace only other papers.
func NewFolder(out string) (*Folder, error) {
	tree, err := result.PrepareTree(out, listedIn)
	return &Folder{tree: tree}, err
}

// Close removes whatever was not published.
func (f *Folder) Close() { f.tree.Close() }

func listedIn(dir string) map[string]bool {
	var s Summary
	text, err := os.ReadFile(filepath.Join(dir, summaryFile))
	if err != nil || json.Unmarshal(text, &s) != nil || s.Format < 1 {
		return nil
	}
	listed := map[string]bool{}
	for _, name := range s.Files {
		listed[name] = true
	}
	return listed
}

func (f *Folder) add(name string, fill func(io.Writer) error) error {
	f.files = append(f.files, name)
	return f.tree.Stream(name, fill)
}

func (f *Folder) addCSV(name string, header []string, fill func(table)) error {
	return f.add(name, func(w io.Writer) error { return writeCSV(w, header, fill) })
}

// Write writes and publishes the papers of a settlement.
func (f *Folder) Write(ctx context.Context, files *blob.Store, r *Record, c *ledger.Content, o Options) (*Summary, error) {
	if err := cmp.Or(o.Check(), Check(c)); err != nil {
		return nil, err
	}
	statements := statementsOf(c)
	s := summarise(r, c, statements)
	err := o.Sorting(ctx, func(sorter *exchange.Sorter) (err error) {
		var rows *detail
		if !o.NoRows {
			rows, err = sortDetail(ctx, files, c, statements, sorter)
		}
		for number, at := 0, 0; number < len(statements) && err == nil; number++ {
			at, err = f.addStatement(s, c, statements[number], rows, number, at)
			err = cmp.Or(err, ctx.Err())
		}
		return err
	})
	if err == nil {
		err = f.addCSV("journal.csv", journalHeader, func(t table) { writeJournal(t, r, c) })
	}
	if err == nil && r.State == Approved {
		err = f.addPayments(s, c, statements, cmp.Or(o.Pain, Pain09))
	}
	if err == nil {
		err = f.add(summaryFile, func(w io.Writer) error {
			s.Files = slices.Sorted(slices.Values(f.files))
			encoder := json.NewEncoder(w)
			encoder.SetEscapeHTML(false)
			encoder.SetIndent("", "  ")
			return encoder.Encode(s)
		})
	}
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	return s, f.tree.Publish()
}

// addStatement takes where the statement's rows start, and returns where they end.
func (f *Folder) addStatement(all *Summary, c *ledger.Content, s *statement, rows *detail, number, at int) (end int, err error) {
	var unproved error
	lines := func(t table) { s.write(t, all, c) }
	behind := func(t table) { end, unproved = rows.write(t, all.State, number, at) }
	if err = f.addCSV(s.path()+".csv", statementHeader, lines); err == nil && rows != nil {
		err = f.addCSV(s.path()+".rows.csv", s.rowsHeader(), behind)
	}
	if err = cmp.Or(err, unproved); err != nil {
		return 0, err
	}
	err = f.add(s.path()+".xlsx", func(w io.Writer) error {
		book := workbook.New(w, 0)
		err := addSheet(book, "Statement", statementHeader, lines)
		if err == nil && rows != nil {
			err = addSheet(book, "Rows", s.rowsHeader(), behind)
		}
		if err != nil {
			return err
		}
		return book.FinishPlain()
	})
	return end, err
}

var paymentsHeader = []string{
	"end_to_end_id", "settlement", "pay_on", "currency", "amount",
	"from", "from_name", "from_iban", "from_account", "from_bic", "from_clearing_system", "from_clearing_code",
	"to", "to_name", "to_iban", "to_account", "to_bic", "to_clearing_system", "to_clearing_code", "remittance",
}

func (f *Folder) addPayments(s *Summary, c *ledger.Content, statements []*statement, version string) error {
	sent := map[string][]int{}
	err := f.addCSV("payments.csv", paymentsHeader, func(t table) {
		who := func(id string, a party.Account) {
			t.texts(id, nameOf(c, id), a.IBAN, a.Number, a.BIC, a.ClearingSystem, a.ClearingCode)
		}
		for i, p := range s.Payments {
			t.texts(p.EndToEndID)
			t.count(s.ID)
			t.date(s.PayOn)
			t.texts(p.Currency)
			t.amounts(p.Amount)
			who(p.From, p.FromAccount)
			who(p.To, p.ToAccount)
			t.texts(s.remittance())
			if t.end(); p.FromAccount.ID() != "" {
				sent[p.From] = append(sent[p.From], i)
			}
		}
	})
	for _, debtor := range statements {
		if payments := sent[debtor.party]; err == nil && payments != nil {
			err = f.add("pain.001/"+debtor.file+".xml", func(w io.Writer) error { return writePain(w, version, s, c, payments) })
		}
	}
	return err
}
