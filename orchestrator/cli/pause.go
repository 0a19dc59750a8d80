package cli

import (
	"context"

	"github.com/spf13/cobra"
)

func (a *app) pauseCommand() *cobra.Command {
	return a.pausing(true, "%s is paused. Started runs go on, its slots are passed over, and other starts queue.",
		&cobra.Command{Use: "pause WORKFLOW", Short: "Keep a workflow from starting runs"})
}

func (a *app) resumeCommand() *cobra.Command {
	return a.pausing(false, "%s is resumed. Queued runs start; junban backfill runs the slots that were passed over.",
		&cobra.Command{Use: "resume WORKFLOW", Short: "Let a paused workflow start runs again"})
}

func (a *app) pausing(paused bool, told string, command *cobra.Command) *cobra.Command {
	command.Args = arguments(1, 1)
	return a.calling(command, func(ctx context.Context, r *remote, args []string) error {
		w, err := r.SetPaused(ctx, args[0], paused)
		if err != nil {
			return err
		}
		return r.answer(w, func() { r.screen.Say(told, w.Name) })
	})
}
