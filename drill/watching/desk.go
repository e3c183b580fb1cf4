//go:build integration

package watching

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tieout/tieout/drill/fleet"
	"github.com/tieout/tieout/integration/servers"
	"github.com/tieout/tieout/internal/watch/gate"
	"github.com/tieout/tieout/internal/watch/status"
)

// machines is how many the watch can run on. Each is a folder with its own copy of the file, and so its own state.
const machines = 3

// desk is how an operator sees a watch: by its commands, from a machine of their own, and over HTTP.
type desk struct {
	*fleet.Fleet
	files, urls []string // by machine
}

func openDesk(d *Drill, text string, fail func(error)) (*desk, error) {
	write := func(folder string) (string, error) {
		path := filepath.Join(d.Work, folder, "live.yaml")
		return path, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644))
	}
	own, err := write("desk")
	k := &desk{Fleet: &fleet.Fleet{Tieout: d.Tieout, File: own, Fail: fail}}
	for machine := range machines {
		file, writeErr := write(fmt.Sprint("machine-", machine))
		port, portErr := servers.FreePort()
		k.files, k.urls, err = append(k.files, file), append(k.urls, fmt.Sprint("http://127.0.0.1:", port)), errors.Join(err, writeErr, portErr)
	}
	return k, err
}

func fileOf(p *fleet.Process) string { return p.Args()[1] }

// join starts a process on the first machine that has none.
func (k *desk) join() (*fleet.Process, error) {
	machine := slices.IndexFunc(k.files, func(file string) bool {
		return !slices.ContainsFunc(k.Processes, func(p *fleet.Process) bool { return fileOf(p) == file })
	})
	if err := k.Start("watch", k.files[machine], "--listen", strings.TrimPrefix(k.urls[machine], "http://")); err != nil {
		return nil, err
	}
	return k.Processes[len(k.Processes)-1], nil
}

func get(ctx context.Context, url string, patience time.Duration, into any) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	return errors.Join(json.NewDecoder(response.Body).Decode(into), response.Body.Close())
}

// status is by the first process that answers.
func (k *desk) status(ctx context.Context) (s *status.Status, err error) {
	for _, url := range k.urls {
		if err = get(ctx, url+"/status", time.Second, &s); err == nil {
			break
		}
	}
	return s, err
}

// awaitStatus returns the first that passes a test.
func (k *desk) awaitStatus(ctx context.Context, what string, passes func(*status.Status) bool) (s *status.Status, err error) {
	err = fleet.Await(ctx, 100*time.Millisecond, func() error {
		if s, err = k.status(ctx); err == nil && !passes(s) {
			return fmt.Errorf("still waiting for %s: %+v", what, *s)
		}
		return err
	})
	return s, err
}

func owns(p *fleet.Process, owners ...string) bool {
	return slices.ContainsFunc(owners, func(owner string) bool { return strings.HasSuffix(owner, ":"+strconv.Itoa(p.Pid)) })
}

// leader returns the place among the processes of the one that leads, once a running one does.
func (k *desk) leader(ctx context.Context) (i int, err error) {
	_, err = k.awaitStatus(ctx, "a leader", func(s *status.Status) bool {
		i = slices.IndexFunc(k.Processes, func(p *fleet.Process) bool { return len(s.Owners) > 0 && owns(p, s.Owners[0]) })
		return i >= 0
	})
	return i, err
}

var exitStatuses = map[gate.Verdict]int{gate.Clean: 0, gate.Broken: 1, gate.Unknown: 3}

// gate runs the command, and returns an error unless it gives a verdict.
func (k *desk) gate(ctx context.Context, through string, wait time.Duration, want gate.Verdict) (a *gate.Answer, err error) {
	out, code, err := k.Ask(ctx, "gate", "FILE", "--through", through, "--wait", wait.String(), "--json")
	if json.Unmarshal(out, &a) != nil || a.Verdict != want || code != exitStatuses[want] {
		return nil, errors.Join(fmt.Errorf("the gate through %s should be %s, and ended with %d: %.3000s", through, want, code, out), err)
	}
	return a, nil
}

// books returns all the breaks and all the quarantine, in any state.
func (k *desk) books(ctx context.Context) (all []booked, err error) {
	for _, command := range [][]string{{"breaks", "list", "--live", "--state", "all", "--json"}, {"quarantine", "list", "FILE", "--all", "--json"}} {
		out, _, err := k.Ask(ctx, command...)
		for line := range bytes.Lines(out) {
			all = append(all, booked{})
			err = errors.Join(err, json.Unmarshal(line, &all[len(all)-1]))
		}
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}
