package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"teams/internal/identity"
	"teams/internal/sanitize"
	"teams/internal/service"
	"teams/team"
)

func (a *app) newSendCommand() *cobra.Command {
	var wait waitFlags
	var interrupt bool
	cmd := &cobra.Command{
		Use:   "send TO TEXT|-",
		Short: "Send a message to a member",
		Long: `Sends a message to a member, "lead", "all" or "human" (the user). An idle agent
receives it immediately, and a busy one at its next tool call. A TEXT of - is read
from stdin. An agent's answer to the user goes to ` + "`teams inbox`" + `, or is printed by --wait.`,
		Example: `  teams send security "Look at the token refresh too"
  teams send security --interrupt "Stop; review only the API"
  teams send security --wait "Which algorithm signs the tokens?"
  git diff | teams send lead -`,
		Args:              rangeArgs(2, unlimitedArgs),
		ValidArgsFunction: completeFirstArg(a.listRecipients),
		RunE: func(cmd *cobra.Command, args []string) error {
			waitCtx, cancel, err := wait.newContext(cmd)
			if err != nil {
				return err
			}
			defer cancel()
			svc, caller, err := a.resolveTeamAndCaller(cmd.Context())
			if err != nil {
				return err
			}
			text, err := readTextArg("the message", strings.Join(args[1:], " "))
			if err != nil {
				return err
			}
			if interrupt {
				if err := svc.InterruptBeforeMessage(cmd.Context(), caller, args[0], text); err != nil {
					return err
				}
			}
			if wait.enabled {
				return svc.SendAndWait(waitCtx, caller, args[0], text, func(answer team.Message) error { return a.printAnswer(args[0], answer) })
			}
			return a.sendMessage(cmd.Context(), svc, caller, args[0], text)
		},
	}
	cmd.Flags().BoolVar(&interrupt, "interrupt", false, "first end the member's turn and its running command")
	wait.register(cmd, "the member answers, and print the answer")
	return cmd
}

func (a *app) sendMessage(ctx context.Context, svc *service.Service, caller identity.Caller, to, text string) error {
	// A broadcast can succeed for some recipients and fail for others.
	receipts, sendErr := svc.SendMessage(ctx, caller, to, text)
	if len(receipts) == 0 {
		return sendErr
	}
	var lines []string
	for _, receipt := range receipts {
		lines = append(lines, receipt.String())
	}
	return errors.Join(sendErr, a.printResult(receipts, lines...))
}

// printAnswer names the sender only for a broadcast, so that a script gets the bare answer.
func (a *app) printAnswer(to string, answer team.Message) error {
	if strings.EqualFold(to, team.Everyone) {
		return a.printResult(answer, answer.From+": "+indentContinuationLines(answer.Text))
	}
	return a.printResult(answer, sanitize.Text(answer.Text))
}
