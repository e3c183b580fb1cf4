package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tieout/tieout/internal/books/figures"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/recon/report"
	"github.com/tieout/tieout/internal/server/client"
	"github.com/tieout/tieout/internal/server/homes"
	"github.com/tieout/tieout/internal/server/routes/files"
)

// filesFlags are those that the commands on a server's files share.
type filesFlags struct {
	serverFlags
	workspace   string
	environment task.Environment
	replace     bool
}

func filesCommand() *cobra.Command {
	f := &filesFlags{environment: task.Production}
	cmd := &cobra.Command{
		Use:   "files",
		Short: "List, upload, download and remove a workspace's files on a server",
		Example: `  tieout files put bank-20261130.csv in/ --server https://tieout.example.com
  tieout files list in
  tieout files get in/bank-20261130.csv -`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	flags := cmd.PersistentFlags()
	f.addServer(flags, "the server's `URL`, with a token in $TIEOUT_TOKEN (default: $TIEOUT_SERVER)")
	flags.StringVar(&f.workspace, "workspace", "", "work in the workspace `NAME` (default: $TIEOUT_WORKSPACE, or default)")
	flags.Var((*siteFlag)(&f.environment), "env", "the files of `NAME`: production or development")
	var recursive bool
	list := f.command("list [FOLDER]", "List a folder, or the top one", someOf(0, 1), f.list)
	put := f.command("put FILE [PATH]", "Upload a file, or - for standard input, to a path or into a folder/", someOf(1, 2), f.put)
	get := f.command("get PATH [FILE]", "Download a file, or with - print it", someOf(1, 2), f.get)
	remove := f.command("remove PATH", "Delete a file or a folder, for good", someOf(1, 1), func(r *remote) (worded, error) {
		return relay(r, files.Delete, &files.DeleteInput{Place: f.place(r.args[0]), Recursive: recursive})
	})
	for _, writing := range []*cobra.Command{put, get} {
		writing.Flags().BoolVar(&f.replace, "replace", false, "replace a file that is there")
	}
	for _, answering := range []*cobra.Command{list, put, remove} {
		answering.Flags().Bool("json", false, "print the answer as JSON")
	}
	remove.Flags().BoolVar(&recursive, "recursive", false, "delete a folder with all that it holds")
	cmd.AddCommand(list, put, get, remove)
	return cmd
}

func (f *filesFlags) command(use, short string, args cobra.PositionalArgs, work remoteWork) *cobra.Command {
	return f.remotely(&cobra.Command{Use: use, Short: short, Args: args, RunE: func(cmd *cobra.Command, _ []string) error {
		if f.url == "" && os.Getenv("TIEOUT_SERVER") == "" {
			return errors.New("no server was named; give --server URL, or set TIEOUT_SERVER")
		}
		return f.onServer(cmd, f.workspace)
	}}, work)
}

func (f *filesFlags) place(name string) files.Place {
	return files.Place{Environment: string(f.environment), Path: strings.TrimPrefix(name, onServerPrefix)}
}

type folderListing struct {
	Entries []homes.Entry `json:"entries"`
}

func (l folderListing) WriteText(w io.Writer) error {
	var t figures.Text
	var rows [][]string
	for _, e := range l.Entries {
		row := []string{e.Path, report.Count(e.Bytes), e.Modified.UTC().Format(time.RFC3339)}
		if e.Folder {
			row[0], row[1] = e.Path+"/", ""
		}
		rows = append(rows, row)
	}
	if rows == nil {
		t.Line("The folder is empty.")
	} else {
		t.Table([]string{"path", ">bytes", "modified"}, rows)
	}
	_, err := io.WriteString(w, t.String())
	return err
}

func (f *filesFlags) list(r *remote) (worded, error) {
	in := &files.ListInput{Place: f.place(strings.TrimSuffix(r.arg(0), "/"))}
	_, all, err := gather(r, files.List, in, &in.Paging, func(p *homes.Listing) ([]homes.Entry, string) { return p.Entries, p.Next })
	return folderListing{all}, err
}

type storedFile homes.Stored

func (s *storedFile) WriteText(w io.Writer) error {
	what := "Uploaded %s, of %s.\n"
	if !s.Changed {
		what = "The server had %s already, of %s.\n"
	}
	_, err := fmt.Fprintf(w, what, report.Printable(s.Path), report.Counted(s.Bytes, "byte", "bytes"))
	return err
}

func (f *filesFlags) put(r *remote) (worded, error) {
	from, to, content := r.args[0], r.arg(1), r.cmd.InOrStdin()
	if to == "" || strings.HasSuffix(to, "/") {
		if to += filepath.Base(from); from == "-" {
			return nil, errors.New("standard input has no name; give the whole path, as in: tieout files put - in/bank.csv")
		}
	}
	if from != "-" {
		file, err := os.Open(from)
		if err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }() // it was only read
		if info, err := file.Stat(); err == nil && info.IsDir() {
			return nil, fmt.Errorf("%q is a folder; put its files one at a time", from)
		}
		content = file
	}
	return client.Upload[storedFile](r, r.Client, files.Upload, &files.UploadInput{Place: f.place(to), Replace: f.replace}, content)
}

func (f *filesFlags) get(r *remote) (worded, error) {
	in, to := f.place(r.args[0]), r.arg(1)
	if to == "-" {
		_, err := client.Download(r, r.Client, files.Download, &in, r.cmd.OutOrStdout())
		return nil, err
	}
	if info, err := os.Stat(to); to == "" || err == nil && info.IsDir() {
		to = filepath.Join(to, path.Base(in.Path))
	}
	if info, err := os.Lstat(to); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%q is not a plain file; name another, or - for standard output", to)
	} else if err == nil && !f.replace {
		return nil, fmt.Errorf("%q is there already; name another file, or add --replace", to)
	}
	return nil, client.SaveFile(r, r.Client, files.Download, &in, to)
}
