package cli

import "github.com/spf13/cobra"

func breaksCommand() *cobra.Command { return &cobra.Command{Use: "breaks", Hidden: true} }
