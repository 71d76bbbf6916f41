package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"teams/internal/identity"
	"teams/internal/prompt"
	"teams/internal/service"
	"teams/team"
	"teams/team/store"
)

func (a *app) newTaskCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "task",
		Aliases: []string{"tasks"},
		Short:   "Manage the shared task list",
		Example: `  id=$(teams task add "Write the limiter" --check "go test ./...")
  teams task add "Document it" --after "$id"
  teams task list`,
		SuggestionsMinimumDistance: 2,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			}
			if suggestions := cmd.SuggestionsFor(args[0]); len(suggestions) > 0 {
				return fmt.Errorf("unknown command %q; did you mean `teams task %s`?", args[0], suggestions[0])
			}
			return fmt.Errorf("unknown command %q for `teams task`", args[0])
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(a.newTaskAddCommand(), a.newTaskImportCommand(), a.newTaskListCommand(), a.newTaskShowCommand(), a.newTaskClaimCommand(),
		a.newTaskDoneCommand(), a.newTaskFailCommand(), a.newTaskRetryCommand(),
		a.newTaskReleaseCommand(), a.newTaskUpdateCommand(), a.newTaskRevertCommand(), a.newTaskRmCommand())
	return cmd
}

// addTaskFlags binds spec to the flags that `task add` and `task update` share.
func (a *app) addTaskFlags(cmd *cobra.Command, spec *team.TaskSpec) {
	flags := cmd.Flags()
	flags.StringSliceVar(&spec.After, "after", nil, "`IDS` of the prerequisite tasks")
	flags.StringVar(&spec.Owner, "owner", "", "member to assign the task to")
	flags.StringVar(&spec.Description, "description", "", "instructions for the owner; - reads stdin")
	flags.StringVar(&spec.Check, "check", "", "shell command that must exit 0 before the task can be completed")
	flags.StringVar(&spec.Reviewer, "reviewer", "", "member, or human, that approves the task before it is merged")
	registerFlagCompletion(cmd, "reviewer", a.listMemberNames)
	flags.IntVar(&spec.Priority, "priority", 0, "tasks with a higher priority are claimed first")
	registerFlagCompletion(cmd, "after", a.listTaskIDs)
	registerFlagCompletion(cmd, "owner", a.listMemberNames)
}

// resolveTeamForTasks is resolveTeamAndCaller, but falls back to the project's latest
// team, whose tasks can be read and edited before it is resumed.
func (a *app) resolveTeamForTasks(ctx context.Context) (*service.Service, identity.Caller, error) {
	svc, err := a.resolveTeamOrLatest(ctx, store.ListAll)
	if err != nil {
		return nil, identity.Caller{}, err
	}
	if !svc.Store().IsOpen() {
		printInfo("Team %s has ended; `teams resume --team %[1]s` continues its tasks.", svc.Name())
	}
	caller, err := identity.Resolve(svc.Name())
	return svc, caller, err
}

// splitTaskIDs splits values, which pflag has split at commas, at white space too.
func splitTaskIDs(values []string) []string { return strings.Fields(strings.Join(values, " ")) }

// getChangedFlag returns the value of the flag, or nil if the command line does not set it.
func getChangedFlag(cmd *cobra.Command, flagName string) *string {
	if !cmd.Flags().Changed(flagName) {
		return nil
	}
	return new(cmd.Flag(flagName).Value.String())
}

// readTextFlag is getChangedFlag, but replaces a value of "-" with the content of stdin.
func readTextFlag(cmd *cobra.Command, flagName string) (*string, error) {
	value := getChangedFlag(cmd, flagName)
	if value == nil {
		return nil, nil
	}
	text, err := readTextArg("the "+flagName, *value)
	return &text, err
}

// updateTask applies patch, and prints the result.
func (a *app) updateTask(ctx context.Context, taskID string, patch team.TaskPatch) error {
	svc, caller, err := a.resolveTeamForTasks(ctx)
	if err != nil {
		return err
	}
	ctx, stopSignals := withInterrupt(ctx) // so that a check or hook does not outlive this process
	defer stopSignals()
	result, err := svc.UpdateTask(ctx, caller, taskID, patch)
	if err != nil {
		return err
	}
	if result.Note != "" {
		printInfo("%s", result.Note)
	}
	if result.Assignment == nil || a.jsonOutput {
		return a.printResult(result.Task)
	}
	return a.printResult(result.Task, prompt.FormatUpdateResult(result, caller.Name))
}
