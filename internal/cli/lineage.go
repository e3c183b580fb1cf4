package cli

import "github.com/spf13/cobra"

func lineageCommands() []*cobra.Command { return nil }
