package cli

import "github.com/spf13/cobra"

func flowReleaseCommands(*booksFlags) []*cobra.Command { return nil }
