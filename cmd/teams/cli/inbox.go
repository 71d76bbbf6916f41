package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/internal/remotecmd"
	"teams/team"
	"teams/team/store"
)

func (a *app) newInboxCommand() *cobra.Command {
	var wait waitFlags
	cmd := &cobra.Command{
		Use:   "inbox",
		Short: "Print and acknowledge your pending messages",
		Long: `Prints and acknowledges the pending messages of the caller: the member in which the
command runs, or else the user. It exits 5 if there are none.`,
		Example: "  teams inbox\n  teams inbox --wait --timeout 30s --json",
		Args:    rangeArgs(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, cancel, err := wait.newContext(cmd)
			if err != nil {
				return err
			}
			defer cancel()
			// --timeout bounds only the wait: with --timeout 0, the team must still be found.
			svc, err := a.resolveTeamOrLatest(cmd.Context(), store.ListAll)
			if err != nil {
				return err
			}
			caller, err := identity.Resolve(svc.Name())
			if err != nil {
				return err
			}
			if wait.enabled {
				return svc.WaitForMessages(ctx, caller, a.printMessages)
			}
			received, err := svc.ReceiveMessages(ctx, caller, a.printMessages)
			if received || err != nil {
				return err
			}
			return errors.Join(errkind.NotFound.Errorf("no messages for %s", caller.Name), a.printMessages(nil))
		},
	}
	wait.register(cmd, "a message arrives")
	return cmd
}

func (a *app) printMessages(messages []team.Message) error {
	var lines []string
	for _, message := range messages {
		lines = append(lines, fmt.Sprintf("%s: %s", message.From, indentContinuationLines(message.Text)))
	}
	if err := a.printResult(messages, lines...); err != nil || len(messages) == 0 {
		return err
	}
	return remotecmd.ConfirmOutput() // before the messages are acknowledged
}
