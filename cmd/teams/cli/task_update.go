package cli

import (
	"github.com/spf13/cobra"

	"teams/internal/errkind"
	"teams/team"
)

func (a *app) newTaskUpdateCommand() *cobra.Command {
	var spec team.TaskSpec
	var status string
	cmd := &cobra.Command{
		Use:        "update ID",
		SuggestFor: []string{"edit", "assign"},
		Short:      "Update a task",
		Long: `Updates the fields that the flags set. --after replaces the prerequisites, and an empty
--owner unassigns the task. Only its owner, the lead or the user may update a task.`,
		Example:           "  teams task update 3 --owner tests --after 1,2",
		Args:              rangeArgs(1, 1),
		ValidArgsFunction: completeFirstArg(a.listTaskIDs),
		RunE: func(cmd *cobra.Command, args []string) error {
			patch, err := buildTaskPatch(cmd, status, spec)
			if err != nil {
				return err
			}
			return a.updateTask(cmd.Context(), args[0], patch)
		},
	}
	cmd.Flags().String("subject", "", "one-line summary of the task")
	a.addTaskFlags(cmd, &spec)
	cmd.Flags().String("result", "", "the task's result; - reads stdin")
	cmd.Flags().StringVar(&status, "status", "", "pending, in_progress, completed, failed or deleted")
	registerFlagCompletion(cmd, "status", newStaticCompleter("pending", "in_progress", "completed", "failed"))
	return cmd
}

func buildTaskPatch(cmd *cobra.Command, status string, spec team.TaskSpec) (team.TaskPatch, error) {
	patch := team.TaskPatch{
		Subject: getChangedFlag(cmd, "subject"), Check: getChangedFlag(cmd, "check"), Owner: getChangedFlag(cmd, "owner"), Status: status,
		Reviewer: getChangedFlag(cmd, "reviewer"),
	}
	if cmd.Flags().Changed("after") {
		patch.After = new(splitTaskIDs(spec.After))
	}
	if cmd.Flags().Changed("priority") {
		patch.Priority = &spec.Priority
	}
	if err := rejectEmptyFlags(cmd, "status"); err != nil {
		return patch, err
	}
	if cmd.Flag("description").Value.String() == "-" && cmd.Flag("result").Value.String() == "-" {
		return patch, errkind.Usage.Errorf("only one of --description and --result can read stdin")
	}
	var err error
	patch.Description, err = readTextFlag(cmd, "description")
	if err != nil {
		return patch, err
	}
	patch.Result, err = readTextFlag(cmd, "result")
	if err != nil {
		return patch, err
	}
	if patch == (team.TaskPatch{}) {
		return patch, errkind.Usage.Errorf("no field to update; see `teams task update --help` for the flags")
	}
	return patch, nil
}
