package cli

import "github.com/spf13/cobra"

func schedulerCommands() []*cobra.Command { return nil }
