package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/tieout/tieout"
)

// present prints an answer for a person, or for a program.
func present(w io.Writer, answer interface{ WriteText(io.Writer) error }, asJSON bool) error {
	if !asJSON {
		return answer.WriteText(w)
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(answer)
}

// conclude reports a command's error, if it had one, and gives its exit status.
func conclude(cmd *cobra.Command, err error, finding bool) error {
	if errors.Is(err, context.Canceled) {
		err = errors.New("stopped")
	}
	switch {
	case err != nil:
		printError(cmd.ErrOrStderr(), err)
		return exitStatus(exitFailed)
	case finding:
		return exitStatus(exitBreaks)
	}
	return nil
}

func addSpillFlags(cmd *cobra.Command, memory *int64, scratch *string) {
	cmd.Flags().Var((*sizeFlag)(memory), "memory", "spill to disk past `SIZE`, such as 512MiB (default: fits the machine)")
	cmd.Flags().Var((*folderFlag)(scratch), "scratch", "spill into `DIR` (default: the system's temporary folder)")
}

// keepTo settles a memory budget, and holds the process to it until the returned function is called.
func keepTo(memory *int64) func() {
	*memory = cmp.Or(*memory, tieout.DefaultMemory(1))
	earlier := debug.SetMemoryLimit(max(*memory, leastMemoryLimit))
	return func() { debug.SetMemoryLimit(earlier) }
}
