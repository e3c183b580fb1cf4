package cli

import "github.com/spf13/cobra"

func booksCommand() *cobra.Command { return &cobra.Command{Use: "books", Hidden: true} }
