package transfer

import (
	"bytes"
	"cmp"
	"context"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"fmt"
	"hash"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/connect/location"
	"github.com/tieout/tieout/internal/digest"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/engine"
	"github.com/tieout/tieout/internal/flow/kinds/transfer/encode"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/recon/plan"
)

var (
	csvKeys    = []string{"separator", "encoding", "header", "formulas"}
	layoutKeys = append([]string{"format", "sheet", "checksum", "marker"}, csvKeys...)
	checksums  = map[string]func() hash.Hash{"md5": md5.New, "sha1": sha1.New, "sha256": sha256.New, "sha512": sha512.New}
)

// fileDestination is one file, which is made in scratch and then appears whole.
type fileDestination struct {
	name             task.Text
	connection       string
	options          encode.Options
	checksum, marker task.Text
	newHash          func() hash.Hash
}

func readFile(s *task.Source, name, connection *plan.Node, m keys) *fileDestination {
	d := &fileDestination{
		name: readFileName(s, name, "the file's name"), connection: s.Label(connection, "connection"),
		checksum: s.Text(m.Get("checksum"), "checksum"), marker: s.Text(m.Get("marker"), "marker"),
	}
	if sum := strings.ToLower(d.checksum.Written); checksums[sum] != nil {
		d.checksum.Written = "." + sum
	}
	if sum := strings.TrimSuffix(path.Ext(strings.ToLower(d.checksum.Written)), "sum"); sum != "" || d.checksum.Written != "" {
		if d.newHash = checksums[strings.TrimPrefix(sum, ".")]; d.newHash == nil {
			s.Fail(m.Get("checksum"), "checksum does not say which kind to write", "write md5, sha1, sha256 or sha512, or a name that ends in one, as in checksum: \"*.md5\"")
		}
	}
	if d.name.Written != "" {
		d.options = readLayout(s, name, m, encode.ForName(d.name.Written))
	}
	return d
}

// readFileName reads that of a file to write.
func readFileName(s *task.Source, n *plan.Node, what string) task.Text {
	name := s.Text(n, what)
	switch problem, mend := location.Check(name.Written); {
	case location.HoldsSecret(name.Written):
		s.Fail(n, "the URL holds a password or a token, and a flow may not", "put the server and its credentials in a named connection")
	case problem != "":
		s.Fail(n, problem, mend)
	case strings.HasSuffix(name.Written, "/") || strings.Contains(name.Written, "*"):
		s.Fail(n, fault.Quote(name.Written)+" is not the name of one file", "write it as in out/daily_{date}.csv")
	case s.Each && name.Written != "" && !strings.Contains(name.Written, "{"+task.PartitionValue+"}"):
		s.Fail(n, "the task runs for each partition, and each would replace the same file", "put {partition} in its name")
	}
	return name
}

func readLayout(s *task.Source, name *plan.Node, m keys, o encode.Options) encode.Options {
	if word := s.Choice(m.Get("format"), "format", format.CSV, "tsv", format.JSONL, format.Parquet, format.XLSX); word != "" {
		stated := encode.ForName("." + word)
		o.Format, o.Separator = stated.Format, stated.Separator
	} else if o.Format == "" && m.Get("format") == nil {
		s.Fail(name, "the file's name does not say what format to write", "add format: csv, tsv, jsonl, parquet or xlsx")
	}
	if o.Format != format.CSV && o.Format != "" {
		refuseKeys(s, m, "for "+o.Format, csvKeys...)
	}
	if o.Format != format.XLSX {
		refuseKeys(s, m, "but for xlsx", "sheet")
	}
	o.Separator, o.Encoding, o.Sheet = cmp.Or(s.Separator(m.Get("separator")), o.Separator), s.Label(m.Get("encoding"), "encoding"), s.Label(m.Get("sheet"), "sheet")
	if key, problem, mend := format.CheckOptions(format.Options{Separator: o.Separator, Encoding: o.Encoding}); problem != "" {
		s.Fail(m.Get(key), problem, mend)
	}
	header := s.Choice(m.Get("header"), "header", "true", "false", "yes", "no")
	o.NoHeader, o.KeepFormulas = header == "false" || header == "no", s.Choice(m.Get("formulas"), "formulas", "guard", "keep") == "keep"
	return o
}

func (d *fileDestination) use() task.Use {
	return task.Use{Thing: task.Thing{Files: d.name.Written}, At: d.name.At}
}

// outfile is a file to write.
type outfile struct {
	*location.Outbox
	name, connection string
	// isAside says that it is in the engine.TrialFolder.
	isAside bool
}

// outbox returns a file to write, and the means to hang up.
func (j *job) outbox(ctx context.Context, name task.Text, connection string) (f outfile, closer func(), err error) {
	session := &location.Session{Resolver: j.Resolver}
	request := &location.Request{Dir: j.Home, Path: name.Fill(j.Run), Pattern: name.Pattern(j.Run), Connection: connection, Place: name.At}
	aside, err := engine.SetAside(ctx, j.Run, request.Path, connection)
	if err != nil {
		return f, session.Close, err
	} else if aside != "" {
		request.Path, request.Pattern, request.Connection, j.aside = aside, location.EscapeGlob(aside), "", append(j.aside, aside)
	}
	o, err := session.Outbox(request)
	return outfile{o, request.Path, request.Connection, aside != ""}, session.Close, err
}

func (d *fileDestination) write(ctx context.Context, j *job, start starter) error {
	to, hangUp, err := j.outbox(ctx, d.name, d.connection)
	defer hangUp()
	if err != nil {
		return err
	}
	for _, companion := range []task.Text{d.checksum, d.marker} {
		if to.isAside && companion.Written != "" && engine.LeavesTrial(to.name, companion.Fill(j.Run)) {
			return task.Final{Err: &fault.Error{Place: companion.At, Problem: "this file would be outside " + engine.TrialFolder + ", where production's is", Mend: "keep it inside the home"}}
		}
	}
	rows, err := start("")
	if err != nil {
		return err
	}
	scratch, err := scratchOf(j.Run)()
	if err != nil {
		return err
	}
	defer scratch.Discard()
	var sum digest.Digest
	var checksum hash.Hash
	out := io.MultiWriter(scratch, &sum)
	if d.newHash != nil {
		checksum = d.newHash()
		out = io.MultiWriter(out, checksum)
	}
	if err := cmp.Or(encode.Write(out, d.options, rows.columns, rows.rows), rows.err); err != nil {
		return err
	}

	type companion struct {
		*location.Outbox
		text []byte
	}
	var companions []companion
	if checksum != nil {
		companions = append(companions, companion{to.Beside(d.checksum.Fill(j.Run)), fmt.Appendf(nil, "%x  %s\n", checksum.Sum(nil), to.Base())})
	}
	if d.marker.Written != "" {
		companions = append(companions, companion{to.Beside(d.marker.Fill(j.Run)), nil})
	}
	// No companion ever stands beside another file than its own, and the marker is the first to go and the last to come.
	for _, c := range slices.Backward(companions) {
		if c.Base() == to.Base() {
			return task.Final{Err: &fault.Error{Place: d.name.At, Problem: "the file has the name of its own checksum or marker", Mend: "change one of them"}}
		} else if err := c.Withdraw(ctx); err != nil {
			return err
		}
	}
	if err := to.Deliver(ctx, scratch, sum.Size()); err != nil {
		return err
	}
	for _, c := range companions {
		if err := c.Deliver(ctx, bytes.NewReader(c.text), int64(len(c.text))); err != nil {
			return err
		}
	}
	j.Result.Files = append(j.Result.Files, task.File{Name: to.name, Connection: to.connection, Bytes: sum.Size(), Digest: sum.Hex()})
	return nil
}
