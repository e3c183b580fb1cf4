package cases

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/connect/location"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/builtin"
	"github.com/tieout/tieout/internal/recon/plan"
)

// readSample takes a file's pasted text, or a sample file, to be read as one entry of the side's from would be.
func (r *reader) readSample(g *given, o *plan.Outline) {
	g.isFile, g.text, g.source = true, o, g.side.Sources[0]
	if o.IsMapping {
		if keys := []string{"text", "file", "entry"}; !slices.Contains(keys, o.Items[0].Key.Text) {
			r.fail(o, "the rows of "+g.side.Name+" are not a list", "start each row with a dash or a name, or give text: or file:")
			return
		} else {
			r.mapping(o, "a sample of "+g.side.Name, keys...)
		}
		g.text = get(o, "text")
	}
	if entry := get(o, "entry"); entry != nil {
		if n, _ := strconv.Atoi(r.text(entry)); n >= 1 && n <= len(g.side.Sources) {
			g.source = g.side.Sources[n-1]
		} else {
			r.fail(entry, fmt.Sprintf("the from of %s has no entry %s", g.side.Name, fault.Quote(entry.Text)), fmt.Sprintf("give a number from 1 to %d", len(g.side.Sources)))
		}
	}
	name, wasQuery := fileName(g), g.source.Query != ""
	g.source.Request, g.source.Query = location.Request{Path: name, Place: o.Place}, ""
	switch sample := get(o, "file"); {
	case (sample == nil) == (g.text == nil):
		r.fail(o, "a sample needs either text: or file:", "give one of them")
	case sample != nil:
		g.source.Dir, g.source.Path = filepath.Dir(o.Place.File), r.text(sample)
		if info, err := r.stat(near(o.Place.File, g.source.Path)); err != nil || !info.Mode().IsRegular() {
			r.fail(sample, "there is no file "+fault.Quote(g.source.Path), "give its path from the folder of the cases")
		}
	default:
		r.paste(g, wasQuery)
	}
}

// paste encodes text as the side's files are. What is not text at all is pasted as CSV.
func (r *reader) paste(g *given, wasQuery bool) {
	o := &g.source.Options
	if o.Member = ""; wasQuery || o.Format == format.XLSX || o.Format == format.Parquet || o.Sheet+o.Range != "" {
		o.Format, o.Sheet, o.Range = format.CSV, "", ""
	}
	name := o.Encoding
	if f := builtin.Named(o.Format); f != nil {
		name = cmp.Or(name, f.Encoding)
	}
	r.text(g.text)
	encoding, _ := format.EncodingNamed(name) // the plan has been checked
	var err error
	if g.content, err = encoding.NewEncoder().Bytes([]byte(g.text.Text)); err != nil {
		r.fail(g.text, fmt.Sprintf("this text has a character that %s, the encoding of %s, lacks", name, g.side.Name), "paste only what the real file could hold")
	}
}

// fileName keeps the name of the side's file where it can, since readers go by it.
func fileName(g *given) string {
	name, _, _ := strings.Cut(g.source.Path, "?")
	name = path.Base(filepath.ToSlash(name))
	for slices.Contains([]string{".gz", ".zst", ".zip", ".xlsx", ".xlsm", ".parquet"}, strings.ToLower(path.Ext(name))) {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	if g.source.Query != "" || strings.Trim(name, "./") == "" {
		return "text of " + g.side.Name
	}
	name = strings.NewReplacer("*", "_", "[", "_", "]", "_", ":", "_").Replace(name)
	return strconv.Itoa(g.side.Index+1) + "-" + name // the sides' faults are told apart by it
}
