package outside

import (
	"slices"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/flow/task/tasktest"
)

func TestAValueIsNeverCode(t *testing.T) {
	for before, isCode := range map[string]bool{
		"": true, "sh": true, "sh, -c": true, `timeout, "60", sh, -c`: true, "bash, -o, errexit, -c": true, "python3, -W, ignore, -c": true, "env": true, "env, A=1, nice": true,
		"echo": false, "python3, score.py": false, "timeout, 5s, python3, score.py, --date": false, "grep, -e": false,
	} {
		run := strings.TrimPrefix(before+`, "{date}"`, ", ")
		f, err := tasktest.Load(t, Kinds, "flow: f\ntasks: {t: {command: {run: ["+run+"]}}}", "score.py", "")
		if isCode != (err != nil) || isCode && !strings.Contains(err.Error(), "would be run as a program") {
			t.Errorf("%s: %v", run, err)
		} else if strings.Contains(run, "score.py") && !slices.Contains(f.Files, "score.py") {
			t.Errorf("%s: the version lacks the script", run)
		}
	}
}

func TestAVersionHasTheScriptAndNotItsData(t *testing.T) {
	f, err := tasktest.Load(t, Kinds, `flow: f
tasks: {t: {command: {run: [sh, m.sh, -date, "{date}", in.csv, ./out.csv], reads: [in.csv, m.sh], writes: out.csv}}}`, "m.sh", "", "in.csv", "", "out.csv", "")
	if err != nil || !slices.Contains(f.Files, "m.sh") || slices.Contains(f.Files, "in.csv") || slices.Contains(f.Files, "out.csv") {
		t.Error(f, err)
	}
}
