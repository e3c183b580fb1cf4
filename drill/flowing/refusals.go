//go:build integration

package flowing

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tieout/tieout/bench/rig"
)

// refusals submits flows that must not reach a reviewer, and returns their names.
func (d *Drill) refusals(ctx context.Context) (string, error) {
	desk := &rig.Desk{Program: d.Tieout, Dir: filepath.Join(d.Work, "refusals")}
	build := func(query, into string) string { return fmt.Sprintf("{sql: {query: %q, into: %s}}\n", query, into) }
	if err := errors.Join(desk.Write("good.yaml", "flow: good\ntasks:\n  a: "+build("select 1 as n", "dw.a")), desk.Do(ctx, "books init",
		"workspace members add admin --actor admin", "workspace members add developer --role developer,approver --actor admin",
		"workspace grant read,write dw.* --to developer --actor admin", "flow run good.yaml --date "+dateOf(0), "flow submit good.yaml")); err != nil {
		return "", err
	}
	var names []string
	for _, c := range []struct{ name, text, command, want string }{
		{"a cycle", "  a: " + build("select n from dw.y", "dw.x") + "  b: " + build("select n from dw.x", "dw.y"), "flow submit bad.yaml", `bad.yaml:4:\d+: .*circle`},
		{"an unknown table", "  a: " + build("select n from dw.nowhere", "dw.x"), "flow submit bad.yaml", `bad.yaml:3:\d+: .*dw.nowhere`},
		{"a missing grant", "  a: " + build("select 1 as n", "hr.pay"), "flow submit bad.yaml", `bad.yaml:3:\d+: .*hr.pay.*grant`},
		{"a bad cron line", "  a: " + build("select 1 as n", "dw.x") + "schedule: \"61 1 * * *\"\n", "flow submit bad.yaml", `bad.yaml:4:\d+: .*cron`},
		{"a self-review", "", "flow approve good 1", `second person|someone else|own`},
	} {
		if err := desk.Write("bad.yaml", "flow: bad\ntasks:\n"+c.text); err != nil {
			return "", err
		}
		if err := desk.Do(ctx, c.command); err == nil || !regexp.MustCompile(c.want).MatchString(err.Error()) {
			return "", errors.Join(fmt.Errorf("%s was not refused as %s", c.name, c.want), err)
		}
		names = append(names, c.name)
	}
	return strings.Join(names, ", "), nil
}
