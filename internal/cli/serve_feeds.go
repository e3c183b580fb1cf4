package cli

import (
	"github.com/spf13/cobra"

	"github.com/tieout/tieout/internal/server/feeds"
)

func addFeedFlags(cmd *cobra.Command, o *feeds.Options) {
	flags := cmd.Flags()
	flags.Var((*feedsFlag)(&o.Watches), "watch", "show the watch in `[WORKSPACE=]FILE`; may be repeated")
	flags.Var((*feedsFlag)(&o.Captures), "capture", "show the capture in `[WORKSPACE=]FILE`; may be repeated")
	flags.Var((*setFlag)(&o.Set), "watch-set", "give the watches' {name} and :name a value, as `name=value`; may be repeated")
	flags.BoolVar(&o.Run, "run-feeds", false, "run those watches and captures in this process, and record the findings in these books")
	flags.Var((*sizeFlag)(&o.Memory), "watch-memory", "with --run-feeds, give each watch a budget of `SIZE` (default: 256MiB)")
}

type feedsFlag []feeds.Given

func (f *feedsFlag) Type() string   { return "feed" }
func (f *feedsFlag) String() string { return "" }

func (f *feedsFlag) Set(text string) error {
	given, err := feeds.Parse(text)
	*f = append(*f, given)
	return err
}
