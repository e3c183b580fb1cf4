package cli

import (
	"flag"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

var update = flag.Bool("update", false, "rewrite the expected output in the scripts")

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"tieout": func() { os.Exit(Main(os.Args[1:], os.Stdout, os.Stderr)) },
	})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:           "testdata",
		UpdateScripts: *update,
		Cmds:          map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "unseal": unseal},
	})
}

// exits runs "exits STATUS COMMAND...", since "! exec" cannot tell 1 from 2.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		exit, ok := err.(interface{ ExitCode() int })
		if !ok {
			ts.Fatalf("%v", err)
		}
		status = exit.ExitCode()
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

// unseal takes from a run's output the line with its seal, which differs every time.
func unseal(ts *testscript.TestScript, _ bool, _ []string) {
	rest, seal, _ := strings.Cut(ts.ReadFile("stdout"), "Seal:   ")
	if len(seal) != 64+len("\n") {
		ts.Fatalf("the output does not end with a seal")
	}
	fmt.Fprint(ts.Stdout(), rest)
}

func TestSizes(t *testing.T) {
	for text, want := range map[string]sizeFlag{
		"512MiB": 512 << 20, "512 mib": 512 << 20, "512Mi": 512 << 20, "512m": 512 << 20, "2g": 2 << 30, "2 G": 2 << 30,
		"2GB": 2e9, "1.5GiB": 3 << 29, "268435456": 256 << 20,
		// These are refused.
		"": 0, "0": 0, "0GB": 0, "512": 0, "-1GB": 0, "1,5GB": 0, "GB": 0, "2x": 0, "lots": 0, "8EiB": 0,
	} {
		var got sizeFlag
		if err := got.Set(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q gives %d and %v, want %d", text, got, err, want)
		}
	}
}

func TestDefaultOut(t *testing.T) {
	for name, want := range map[string]string{
		"shop-vs-bank":           "shop-vs-bank-result",
		"../Shop / bank: daily":  "Shop-bank-daily-result",
		"门店对账":                   "门店对账-result",
		"-..":                    "tieout-result",
		strings.Repeat("账", 200): strings.Repeat("账", 48) + "-result",
	} {
		if got := defaultOut(name); got != want {
			t.Errorf("%q gives %q, want %q", name, got, want)
		}
	}
}

func TestExcerpt(t *testing.T) {
	for _, c := range []struct {
		line   string
		column int
		want   string
	}{
		{"  - set 金额 = prise\r", 14, "    - set 金额 = prise\n                 ^\n"},
		{"a:", 9, "    a:\n      ^\n"},
		{strings.Repeat("a", 90) + "X" + strings.Repeat("b", 90), 91, "    ...aaaaaaaaaaaaaaaaaaaaXbbbbbbbb...\n                           ^\n"},
	} {
		if got := excerpt(c.line, c.column, 40); got != c.want {
			t.Errorf("got\n%swant\n%s", got, c.want)
		}
	}
}
