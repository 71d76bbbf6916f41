package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"teams/internal/identity"
	"teams/team"
	"teams/team/store"
)

func (a *app) newRulesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rules",
		Short: "List or remove the team's allow rules",
		Long: `Lists the rules that allow calls for every member without a question. They come from
"teams approve --always", --allow and the team file's allow key.`,
		Example: "  teams rules\n  teams rules rm 'Bash(npm test *)'",
		Args:    rangeArgs(0, 0),
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.printRules(cmd.Context()) },
	}
	cmd.AddCommand(&cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List the team's allow rules",
		Example: "  teams rules list --json",
		Args:    cmd.Args,
		RunE:    cmd.RunE,
	}, &cobra.Command{
		Use:               "rm RULE|NUMBER...",
		Aliases:           []string{"remove"},
		Short:             "Remove allow rules; members ask again from their next call",
		Example:           "  teams rules rm 'Bash(npm test *)'\n  teams rules rm 2",
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, args []string) error { return a.removeRules(cmd.Context(), args) },
	})
	return cmd
}

func (a *app) printRules(ctx context.Context) error {
	svc, err := a.resolveTeamOrLatest(ctx, store.ListAll)
	if err != nil {
		return err
	}
	rules, err := svc.ListAllowRules(ctx, identity.ResolveWithoutTeam())
	if err != nil {
		return err
	}
	if len(rules) == 0 && !a.jsonOutput {
		printInfo("Team %s has no allow rules.", svc.Name())
	}
	var lines []string
	for index, rule := range rules {
		lines = append(lines, fmt.Sprintf("%d  %s", index+1, rule))
	}
	return a.printResult(rules, lines...)
}

func (a *app) removeRules(ctx context.Context, selectors []string) error {
	svc, err := a.resolveTeamOrLatest(ctx, store.ListAll)
	if err != nil {
		return err
	}
	removed, err := svc.RemoveAllowRules(ctx, identity.ResolveWithoutTeam(), selectors)
	if err != nil {
		return err
	}
	return a.printResult(removed, "Removed "+strings.Join(removed, ", "))
}

// describeAddedRules returns the lines that confirm the rules of an answered request.
func describeAddedRules(request team.ApprovalRequest) (lines []string) {
	if !request.Response.Always {
		return nil
	}
	for _, rule := range request.Rules {
		lines = append(lines, "Always allowed for this team: "+rule)
	}
	return lines
}
