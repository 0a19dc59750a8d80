package cli

import (
	"github.com/spf13/cobra"

	"github.com/junban-run/junban/functions"
)

func (a *app) functionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "function",
		Short: "Serve one of the cloud functions",
		Long:  "Serves FUNCTION_TARGET (orchestrator, runner or admin) on PORT. It is the container's entry point, and docs/cloud.md lists its settings.",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx, stop := interruptible(command.Context())
			defer stop()
			return functions.Serve(ctx, a.kinds...)
		},
	}
}
