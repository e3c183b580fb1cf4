// The operator-night example releases a flow, and runs it for four nights of synthetic files, of which one comes short.
package main

import (
	"cmp"
	"embed"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path"

	"github.com/tieout/tieout/examples/internal/shell"
	_ "github.com/tieout/tieout/internal/connect/duck/engine" // the warehouse
)

//go:embed night
var flow embed.FS

func main() {
	dir := flag.String("dir", "operator-night-result", "make the `folder`, and work in it")
	perDay := flag.Int("rows", 1000, "top-ups for each province and day")
	flag.Parse()
	if *perDay < 50 || *perDay > 500_000 || flag.NArg() > 0 {
		fmt.Fprintln(os.Stderr, "give only flags, and -rows from 50 to 500000")
		os.Exit(2)
	}
	err := shell.Prepare(*dir, generate(*perDay).files, flow)
	if err == nil {
		err = cmp.Or(os.Chdir(*dir), os.Setenv("TIEOUT_ACTOR", "developer"))
	}
	if err == nil {
		err = play(os.Stdout)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Printf("\nEverything is in %s.\n", *dir)
}

// play runs the nights in the current folder.
func play(out io.Writer) error {
	const fine, refused = 0, 2
	sh, first, last := &shell.Shell{Out: out}, dates[0], dates[len(dates)-1]
	sh.Script.WriteString("export TIEOUT_ACTOR=developer\n")

	sh.Say("A developer tries the flow in development, and submits it.")
	sh.ShowEnd(fine, "flow run night/night.yaml --date "+first)
	sh.Show(fine, "flow submit night/night.yaml")
	sh.Say("Only someone else can approve it.")
	sh.Show(refused, "flow approve night 1")
	sh.Show(fine, "flow approve night 1 --actor reviewer")
	sh.Show(fine, "flow release night")

	sh.Say("Production runs four nights. A scheduler would stay up, and wait for the files.")
	sh.Show(fine, "flow backfill night --from %s --through %s", first, last)
	sh.Quietly(fine, "scheduler --until-idle")
	sh.Show(fine, "flow runs --env production")
	lastRun := 1 + len(dates)
	sh.Say("On the last night a file came short, with a good checksum. A strong rule kept its rows out, and stopped all that follows.")
	sh.Show(fine, "flow show %d", lastRun)

	sh.Say("The province sends it again. Only the tasks that it touches are run again.")
	short := billingOf(shortIn, last)
	for _, suffix := range []string{"", ".sha256"} {
		sh.Copy("resent/"+path.Base(short)+suffix, short+suffix)
	}
	sh.Quietly(fine, fmt.Sprintf("flow rerun %d arrive --partition %s", lastRun, shortIn))
	sh.Quietly(fine, "scheduler --until-idle")
	sh.Show(fine, "flow runs --env production")

	sh.Say("The report, where its figures come from, and what the provinces owe each other.")
	sh.Show(fine, `query "select * from dw.daily where day = '%s' order by province, product"`, last)
	sh.Show(fine, "lineage dw.daily.billed")
	sh.Show(fine, "settle list")
	return errors.Join(sh.Err, os.WriteFile("commands.sh", []byte(sh.Script.String()), 0o666))
}
