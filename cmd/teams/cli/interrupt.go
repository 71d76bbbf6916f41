package cli

import (
	"strings"

	"github.com/spf13/cobra"
)

func (a *app) newInterruptCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "interrupt MEMBER",
		Short: "End a member's turn and its running command",
		Long: `Ends the current turn of a member, or of "all", and kills the command that it is
running. The member keeps its task and its session, and is idle until it receives a
message. ` + "`teams send --interrupt`" + ` interrupts and sends in one step.`,
		Example:           "  teams interrupt docs",
		Args:              rangeArgs(1, 1),
		ValidArgsFunction: completeFirstArg(a.listMemberNames),
		RunE: func(cmd *cobra.Command, args []string) error {
			svc, caller, err := a.resolveTeamAndCaller(cmd.Context())
			if err != nil {
				return err
			}
			names, err := svc.Interrupt(cmd.Context(), caller, args[0])
			if err != nil {
				return err
			}
			summary := "No agent is running."
			if len(names) > 0 {
				summary = "Interrupted " + strings.Join(names, ", ") + ". Continue with `teams send`."
			}
			return a.printResult(struct {
				Names []string `json:"interrupted"`
			}{names}, summary)
		},
	}
}
