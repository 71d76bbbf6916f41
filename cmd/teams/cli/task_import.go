package cli

import (
	"os"

	"github.com/spf13/cobra"

	"teams/internal/errkind"
	"teams/settings"
)

func (a *app) newTaskImportCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "import FILE|-",
		Short: "Add the tasks of a YAML, JSON or JSON Lines file, and print their IDs",
		Long: `Adds a backlog, all of it or none. An entry has the keys of a task in a team file, or
the number, title and body of a GitHub issue. An entry that was imported before is
skipped: it is recognized by its key or issue number, or else by its text.`,
		Example: `  teams task import backlog.yaml
  gh issue list --label ready --json number,title,body | teams task import -`,
		Args: rangeArgs(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			svc, caller, err := a.resolveTeamForTasks(cmd.Context())
			if err != nil {
				return err
			}
			backlog, err := readBacklog(args[0])
			if err != nil {
				return err
			}
			ctx, stopSignals := withInterrupt(cmd.Context()) // so that a hook does not outlive this process
			defer stopSignals()
			tasks, err := svc.CreateTasks(ctx, caller, backlog.Tasks)
			if err != nil {
				return backlog.AnnotateTaskError(err)
			}
			var taskIDs []string
			for _, task := range tasks {
				taskIDs = append(taskIDs, task.ID)
			}
			printInfo("Imported %d task(s), and skipped %d that the team already has.", len(tasks), len(backlog.Tasks)-len(tasks))
			return a.printResult(tasks, taskIDs...)
		},
	}
}

func readBacklog(path string) (*settings.TeamFile, error) {
	if path == "-" {
		return settings.ReadTaskImport(os.Stdin, "stdin")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, errkind.Usage.Errorf("%w", err)
	}
	defer file.Close()
	return settings.ReadTaskImport(file, path)
}
