package cli

import "github.com/spf13/cobra"

func flowRunCommands(*booksFlags) []*cobra.Command { return nil }
