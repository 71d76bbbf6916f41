package cli

import (
	"os"

	"github.com/spf13/cobra"

	"teams/team"
	"teams/team/store"
)

func (a *app) newLogCommand() *cobra.Command {
	var follow bool
	var memberName string
	cmd := &cobra.Command{
		Use:     "log",
		Short:   "Print the team's journal",
		Long:    "Prints every event of the team. If no team is running, it uses this project's latest.",
		Example: "  teams log -f\n  teams log --member tester\n  teams log --team api --json",
		Args:    rangeArgs(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			svc, err := a.resolveTeamOrLatest(cmd.Context(), store.ListAll)
			if err != nil {
				return err
			}
			var filter func(team.Event) bool
			if cmd.Flags().Changed("member") {
				_, member, err := resolveMember(svc, memberName)
				if err != nil {
					return err
				}
				filter = func(event team.Event) bool { return event.Involves(member.Name) }
			}
			reader := svc.Store().Journal().NewReader()
			printNewEvents := func() error { return a.printEvents(reader, os.Stdout, filter) }
			if follow {
				return watchWhileLive(cmd.Context(), svc.Store(), printNewEvents)
			}
			return printNewEvents()
		},
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "print new events until the team ends or its processes are killed")
	cmd.Flags().StringVar(&memberName, "member", "", "print only the events that involve this member")
	registerFlagCompletion(cmd, "member", a.listMemberNames)
	return cmd
}
