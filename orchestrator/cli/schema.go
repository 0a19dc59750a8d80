package cli

import (
	"github.com/spf13/cobra"

	"github.com/junban-run/junban/orchestrator/internal/project"
)

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:       "schema [workflow|project]",
		Short:     "Print the JSON Schema of a workflow file or of junban.yaml, for editors",
		Example:   "  junban schema > workflow.schema.json\n  junban schema project > junban.schema.json",
		ValidArgs: []string{"workflow", "project"},
		Args:      cobra.MatchAll(cobra.MaximumNArgs(1), cobra.OnlyValidArgs),
		RunE: func(_ *cobra.Command, args []string) error {
			workflowFile, projectFile, err := project.Schemas(a.kinds)
			if err != nil {
				return err
			}
			if len(args) == 1 && args[0] == "project" {
				return a.printJSON(projectFile)
			}
			return a.printJSON(workflowFile)
		},
	}
}
