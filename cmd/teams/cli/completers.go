package cli

import (
	"context"

	"github.com/spf13/cobra"

	"teams/internal/identity"
	"teams/internal/logging"
	"teams/internal/sanitize"
	"teams/internal/service"
	"teams/team"
	"teams/team/store"
)

// completer returns the candidates for an argument or a flag value.
type completer func(ctx context.Context) ([]string, error)

func (c completer) complete(cmd *cobra.Command, _ []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	candidates, err := c(cmd.Context())
	logging.DebugOnError(err, "list completions")
	return candidates, cobra.ShellCompDirectiveNoFileComp
}

func registerFlagCompletion(cmd *cobra.Command, flagName string, listCandidates completer) {
	logging.WarnOnError(cmd.RegisterFlagCompletionFunc(flagName, listCandidates.complete), "register flag completion")
}

func completeFirstArg(listCandidates completer) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return listCandidates.complete(cmd, args, prefix)
	}
}

func newStaticCompleter(candidates ...string) completer {
	return func(context.Context) ([]string, error) { return candidates, nil }
}

func newAgentCompleter() completer {
	return newStaticCompleter("claude", "codex", "opencode", "gemini")
}

func newPermissionCompleter() completer {
	return newStaticCompleter("plan", "default", "acceptEdits", "auto", "dontAsk", "bypassPermissions")
}

func listTeamNames(context.Context) ([]string, error) {
	teamStores, err := store.ListAll()
	var names []string
	for _, teamStore := range teamStores {
		names = append(names, teamStore.Name)
	}
	return names, err
}

func (a *app) listMemberNames(ctx context.Context) ([]string, error) {
	teamStore, err := a.findTeam(ctx)
	if err != nil {
		return nil, err
	}
	roster, err := teamStore.ReadRoster()
	if err != nil {
		return nil, err
	}
	var names []string
	for _, member := range roster.Members {
		names = append(names, member.Name)
	}
	return names, nil
}

func (a *app) listRecipients(ctx context.Context) ([]string, error) {
	names, err := a.listMemberNames(ctx)
	if err != nil {
		return nil, err
	}
	return append(names, team.LeadAlias, team.Everyone), nil
}

func (a *app) listTaskIDs(ctx context.Context) ([]string, error) {
	teamStore, err := a.findTeam(ctx)
	if err != nil {
		return nil, err
	}
	tasks, err := service.New(teamStore).ListTasks(ctx, identity.ResolveWithoutTeam())
	var candidates []string
	for _, task := range tasks {
		candidates = append(candidates, cobra.CompletionWithDesc(task.ID, sanitize.Line(task.Subject, 60)))
	}
	return candidates, err
}

func (a *app) listApprovalIDs(ctx context.Context) ([]string, error) {
	teamStore, err := a.findTeam(ctx)
	if err != nil {
		return nil, err
	}
	var candidates []string
	for _, request := range service.New(teamStore).ListApprovals(ctx, identity.ResolveWithoutTeam()) {
		candidates = append(candidates, cobra.CompletionWithDesc(request.ID, sanitize.Line(request.Member+": "+request.Text, 60)))
	}
	return candidates, nil
}
