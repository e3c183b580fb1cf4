// Package reader opens an input with whichever reader suits it.
package reader

import (
	"io"
	"path/filepath"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/builtin"
	"github.com/tieout/tieout/internal/format/delimited"
	"github.com/tieout/tieout/internal/format/derived"
	"github.com/tieout/tieout/internal/format/fixed"
	"github.com/tieout/tieout/internal/format/jsonl"
	"github.com/tieout/tieout/internal/format/parquet"
	"github.com/tieout/tieout/internal/format/stored"
	"github.com/tieout/tieout/internal/format/xlsx"
)

var containers = map[string]func(format.Input, *stored.File) (format.Table, error){
	format.XLSX: xlsx.Open, format.Fixed: fixed.Open, format.JSONL: jsonl.Open, format.Parquet: parquet.Open,
}

// Open returns the table of an input. If it fails, it closes the input's file.
func Open(in format.Input, tuning delimited.Tuning) (format.Table, error) {
	table, err := derived.Open(in, func(in format.Input) (format.Table, error) { return open(in, tuning) })
	if err != nil {
		stored.Done(in.File)
		return nil, stored.Explain(in.Name, err)
	}
	return table, nil
}

func open(in format.Input, tuning delimited.Tuning) (format.Table, error) {
	if f := builtin.Named(in.Options.Format); f != nil {
		return f.Open(in)
	}
	// A pipe is delimited text unless the side says otherwise, so that it need not be copied.
	info, err := in.File.Stat()
	if name := in.Options.Format; err != nil || name == format.CSV || name == "" && (!info.Mode().IsRegular() || info.Size() == 0) {
		return delimited.Open(in, tuning)
	}
	file, err := stored.Open(in, nil)
	if err != nil {
		return nil, err
	}
	name, err := container(in.Options, file)
	if err == nil && name == format.CSV {
		file.Release()
		return delimited.Open(in, tuning)
	}
	var table format.Table
	if err == nil {
		table, err = containers[name](in, file)
	}
	if err != nil {
		file.Release()
	}
	return table, err
}

// container goes by what the side says, then by the file's first bytes, and then by its name.
func container(o format.Options, file *stored.File) (string, error) {
	if o.Format != "" {
		return o.Format, nil
	}
	content, err := file.Open()
	if err != nil {
		return "", err
	}
	defer stored.Done(content)
	head, err := io.ReadAll(io.LimitReader(content, 8))
	name := format.CSV
	switch extension := strings.ToLower(filepath.Ext(file.Name)); {
	case strings.HasPrefix(string(head), "PK\x03\x04"):
		name = format.XLSX
	case strings.HasPrefix(string(head), parquet.Magic+"\x15") || extension == ".parquet":
		name = format.Parquet
	case extension == ".jsonl" || extension == ".ndjson" || extension == ".json":
		name = format.JSONL
	}
	if setting := o.Unfit(name); err == nil && setting != "" && name != format.CSV && name != format.XLSX {
		err = &fault.Error{Problem: "the file is " + name + ", to which " + setting + ": does not apply", Mend: "remove the setting, or say what the file is with format:"}
	}
	return name, err
}

// Peek returns a sample of an input, and says which container it is.
func Peek(in format.Input) (sample format.Sample, err error) {
	file, err := stored.Open(in, nil)
	if err != nil {
		return sample, err
	}
	defer file.Release()
	name, err := container(in.Options, file)
	switch {
	case err != nil:
	case name == format.XLSX:
		sample, err = xlsx.Peek(in, file)
	case name == format.JSONL:
		sample, err = jsonl.Peek(file, in.Options, true)
	case name == format.Parquet:
		sample, err = parquet.Peek(file)
	default:
		sample, err = delimited.Peek(file, in.Options)
	}
	if sample.Format = name; err != nil {
		return sample, stored.Explain(in.Name, err)
	}
	return sample, nil
}
