package cli

import (
	"slices"

	"github.com/spf13/cobra"
)

// flowCommands are those that work on flows, and on the workspaces that govern them.
func flowCommands() []*cobra.Command {
	flags := new(booksFlags)
	flow := &cobra.Command{Use: "flow", Short: "Check, release and run graphs of tasks"}
	flags.add(flow)
	flow.AddCommand(slices.Concat(flowReleaseCommands(flags), flowRunCommands(flags))...)
	return slices.Concat([]*cobra.Command{flow}, schedulerCommands(), lineageCommands(), qualityCommands(), workspaceCommands())
}
