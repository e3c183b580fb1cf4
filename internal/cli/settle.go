package cli

import "github.com/spf13/cobra"

func settleCommand() *cobra.Command { return &cobra.Command{Use: "settle", Hidden: true} }
