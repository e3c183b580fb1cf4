package cli

import (
	"context"
	"encoding/json"
	"errors"
	"io"

	"github.com/spf13/cobra"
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
