package rig

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Desk is a folder in which commands work on flows, with some books.
type Desk struct {
	Program, Dir, Books string
	Env                 []string
}

func (d *Desk) env() []string {
	return append([]string{"TIEOUT_BOOKS=" + cmp.Or(d.Books, filepath.Join(d.Dir, "books")), "TIEOUT_ACTOR=developer", "XDG_DATA_HOME=" + filepath.Join(d.Dir, "data")}, d.Env...)
}

// Write puts files in the folder, by name and content in turn.
func (d *Desk) Write(files ...string) (err error) {
	for ; len(files) > 0 && err == nil; files = files[2:] {
		path := filepath.Join(d.Dir, files[0])
		err = cmp.Or(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(files[1]), 0o666))
	}
	return err
}

// Ask returns what a command prints. Its error has all that a failed one said.
func (d *Desk) Ask(ctx context.Context, args ...string) ([]byte, error) {
	var said bytes.Buffer
	cmd := exec.CommandContext(ctx, d.Program, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = d.Dir, append(os.Environ(), d.env()...), &said
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("tieout %s: %w\n%s%s", strings.Join(args, " "), err, said.Bytes()[max(said.Len()-4<<10, 0):], out[:min(len(out), 8<<10)])
	}
	return out, err
}

// Do runs commands whose words have no spaces, until one fails.
func (d *Desk) Do(ctx context.Context, lines ...string) (err error) {
	for i := 0; i < len(lines) && err == nil; i++ {
		_, err = d.Ask(ctx, strings.Fields(lines[i])...)
	}
	return err
}

// Release takes the first version of the flow in NAME.yaml through a trial and a review to production.
func (d *Desk) Release(ctx context.Context, name, trialDate string) error {
	return d.Do(ctx, "flow run "+name+".yaml --date "+trialDate, "flow submit "+name+".yaml", "flow approve "+name+" 1 --actor reviewer", "flow release "+name)
}

// Scheduler returns one that has not been started.
func (d *Desk) Scheduler(flags ...string) *Service {
	return &Service{Program: d.Program, Command: "scheduler", Flags: flags, Env: d.env(), Dir: d.Dir}
}
