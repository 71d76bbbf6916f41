package cli

import (
	"cmp"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"teams/internal/sanitize"
)

func (a *app) newTaskListCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List the tasks",
		Example: "  teams task list --json",
		Args:    rangeArgs(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			svc, caller, err := a.resolveTeamForTasks(cmd.Context())
			if err != nil {
				return err
			}
			tasks, err := svc.ListTasks(cmd.Context(), caller)
			if err != nil {
				return err
			}
			if a.jsonOutput {
				return writeJSON(os.Stdout, tasks)
			}
			rows := []string{"ID\tSTATUS\tOWNER\tAFTER\tSUBJECT"}
			for _, task := range tasks {
				owner := cmp.Or(sanitize.Line(task.Owner, 64), "-")
				prerequisites := cmp.Or(sanitize.Line(strings.Join(task.BlockedBy, ","), 24), "-")
				cells := []string{task.ID, string(task.GetDisplayStatus()), owner, prerequisites, sanitize.Line(task.Subject, 200)}
				rows = append(rows, strings.Join(cells, "\t"))
			}
			return a.printResult(tasks, formatColumns(rows))
		},
	}
}
