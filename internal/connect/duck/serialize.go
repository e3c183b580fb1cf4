package duck

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"
)

// ParserVariable is in the environment of a process that is to parse SQL. It has no database. For each
// string on its standard input it writes one to its standard output, both as gobs.
const ParserVariable = "TIEOUT_DUCKDB_PARSER"

// How long one statement may take to parse, and how long the process waits for another.
const (
	parsePatience = 30 * time.Second
	parserLinger  = 5 * time.Second
)

// parser is the one process that parses, if there is one now.
var parser struct {
	sync.Mutex
	*parserProcess
}

type parserProcess struct {
	cmd  *exec.Cmd
	out  *gob.Encoder
	in   *gob.Decoder
	idle *time.Timer
}

// Serialize returns what json_serialize_sql makes of some SQL, which is not run: its tree, or its syntax error.
// The error is errors.ErrUnsupported in a program without DuckDB.
func Serialize(sql string) ([]byte, error) {
	if !Linked {
		return nil, fmt.Errorf("this program was built without DuckDB: %w", errors.ErrUnsupported)
	}
	parser.Lock()
	defer parser.Unlock()
	if parser.parserProcess == nil {
		started, err := startParser()
		if err != nil {
			return nil, fmt.Errorf("starting its parser: %w", err)
		}
		parser.parserProcess = started
	}
	p := parser.parserProcess
	late := time.AfterFunc(parsePatience, func() { _ = p.cmd.Process.Kill() })
	var tree []byte
	err := p.out.Encode(sql)
	if err == nil {
		err = p.in.Decode(&tree)
	}
	if !late.Stop() {
		p.end()
		return nil, fmt.Errorf("its parser took more than %v", parsePatience)
	}
	if err != nil {
		p.end()
		return nil, fmt.Errorf("its parser has ended: %v", p.cmd.ProcessState)
	}
	p.idle.Reset(parserLinger)
	return tree, nil
}

func startParser() (*parserProcess, error) {
	program, err := self()
	if err != nil {
		return nil, err
	}
	p := &parserProcess{cmd: exec.Command(program)}
	p.cmd.Args, p.cmd.Env = []string{os.Args[0], "duckdb-parser"}, []string{ParserVariable + "=1"}
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasSuffix(name, "LD_LIBRARY_PATH") || name == "PATH" || name == "SystemRoot" {
			p.cmd.Env = append(p.cmd.Env, entry)
		}
	}
	var to io.Writer
	var from io.Reader
	if to, err = p.cmd.StdinPipe(); err == nil {
		from, err = p.cmd.StdoutPipe()
	}
	if err == nil {
		err = p.cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	p.out, p.in = gob.NewEncoder(to), gob.NewDecoder(from)
	p.idle = time.AfterFunc(parserLinger, func() {
		parser.Lock()
		defer parser.Unlock()
		p.end()
	})
	return p, nil
}

// end is for one who holds the lock.
func (p *parserProcess) end() {
	if parser.parserProcess == p {
		parser.parserProcess = nil
		_ = p.cmd.Process.Kill() // it has nothing to lose
		_ = p.cmd.Wait()
	}
}
