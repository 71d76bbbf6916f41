package cli

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"teams/team"
)

func (a *app) newTaskShowCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "show ID",
		Short:             "Show a task, with its prerequisites' results",
		Example:           "  teams task show 3",
		Args:              rangeArgs(1, 1),
		ValidArgsFunction: completeFirstArg(a.listTaskIDs),
		RunE: func(cmd *cobra.Command, args []string) error {
			svc, caller, err := a.resolveTeamForTasks(cmd.Context())
			if err != nil {
				return err
			}
			assignment, err := svc.GetTask(cmd.Context(), caller, args[0])
			if err != nil {
				return err
			}
			return a.printResult(assignment.WithDependencies(), describeTask(assignment)...)
		},
	}
}

func describeTask(assignment *team.Assignment) []string {
	task := assignment.Task
	lines := []string{fmt.Sprintf("#%s %s", task.ID, indentContinuationLines(task.Subject))}
	addField := func(name, value string) {
		if value != "" {
			lines = append(lines, name+": "+indentContinuationLines(value))
		}
	}
	addField("status", string(task.GetDisplayStatus()))
	if task.IsFailed() {
		addField("reason", task.Metadata.Failure.Reason)
	}
	if handoff := task.Metadata.Handoff; handoff != nil {
		addField("note from "+handoff.By, handoff.Reason)
	}
	if task.Metadata.Priority != 0 {
		addField("priority", strconv.Itoa(task.Metadata.Priority))
	}
	addField("owner", task.Owner)
	addField("description", task.Description)
	addField("check", task.Metadata.Check)
	addField("reviewer", task.Metadata.Reviewer)
	for _, prerequisite := range assignment.Prerequisites {
		summary := fmt.Sprintf("%s (%s)\n%s", prerequisite.Subject, prerequisite.GetDisplayStatus(), prerequisite.Metadata.Result)
		addField("after #"+prerequisite.ID, strings.TrimSpace(summary))
	}
	addField("blocks", strings.Join(task.Blocks, ", "))
	addField("result", task.Metadata.Result)
	addField("commit", task.Metadata.Commit)
	return lines
}
