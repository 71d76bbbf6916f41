package cli

import (
	"cmp"
	"context"
	"os"
	"strings"
	"time"

	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/internal/logging"
	"teams/internal/service"
	"teams/team"
	"teams/team/store"
)

// listTeamsFunc is store.ListAll or store.ListOpen.
type listTeamsFunc func() ([]*store.Store, error)

// setTeamFromArgs applies the optional TEAM argument of a command.
func (a *app) setTeamFromArgs(args []string) error {
	if len(args) == 0 {
		return nil
	}
	if a.teamName != "" && !strings.EqualFold(a.teamName, args[0]) {
		return errkind.Usage.Errorf("the argument %.80q conflicts with --team %.80q", args[0], a.teamName)
	}
	a.teamName = args[0]
	return nil
}

// getExplicitTeamName returns the team that the command line or the environment names, or "".
func (a *app) getExplicitTeamName() string { return cmp.Or(a.teamName, os.Getenv(team.TeamVar)) }

// findTeam returns the explicitly named team, else the team of the member that is an
// ancestor of this process, else the only live team of the working directory's project.
func (a *app) findTeam(ctx context.Context) (*store.Store, error) {
	name := a.getExplicitTeamName()
	if name == "" {
		name, _ = identity.FindAncestorMember()
	}
	if err := checkForwardedTeam(name); err != nil {
		return nil, err
	}
	if name != "" {
		return store.Open(name)
	}
	workingDirectory, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	return store.FindLive(ctx, workingDirectory)
}

// findLatestEndedTeam returns this project's most recently started team that is not live, or nil.
func findLatestEndedTeam(ctx context.Context, listTeams listTeamsFunc) (*store.Store, error) {
	workingDirectory, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	teamStores, err := listTeams()
	if err != nil {
		return nil, err
	}
	var latest *store.Store
	var latestStart time.Time
	for _, teamStore := range store.FilterByProject(teamStores, workingDirectory) {
		if teamStore.IsLive(ctx) {
			continue
		}
		roster, err := teamStore.ReadRoster()
		logging.WarnOnError(err, "read roster", "team", teamStore.Name)
		if err == nil && (latest == nil || roster.Run.StartedAt.After(latestStart)) {
			latest = teamStore
			latestStart = roster.Run.StartedAt
		}
	}
	return latest, nil
}

// findTeamOrLatest is findTeam, but if no team is named or live, it falls back to
// findLatestEndedTeam, and sets isFallback.
func (a *app) findTeamOrLatest(ctx context.Context, listTeams listTeamsFunc) (teamStore *store.Store, isFallback bool, err error) {
	teamStore, err = a.findTeam(ctx)
	if errkind.KindOf(err) != errkind.NotFound || a.getExplicitTeamName() != "" {
		return teamStore, false, err
	}
	latest, listErr := findLatestEndedTeam(ctx, listTeams)
	if latest == nil {
		return nil, false, cmp.Or(listErr, err)
	}
	return latest, true, nil
}

// resolveTeam returns the service of findTeam's team. If the project has only ended teams,
// the error says how to resume the latest.
func (a *app) resolveTeam(ctx context.Context) (*service.Service, error) {
	teamStore, isFallback, err := a.findTeamOrLatest(ctx, store.ListAll)
	if err != nil {
		return nil, err
	}
	if isFallback {
		return nil, errkind.NotFound.Errorf(
			"no team is running in this project; team %s has ended: continue it with `teams resume`, or start a new one with `teams up`",
			teamStore.Name)
	}
	return newService(teamStore), nil
}

// resolveTeamOrLatest returns the service of findTeamOrLatest's team.
func (a *app) resolveTeamOrLatest(ctx context.Context, listTeams listTeamsFunc) (*service.Service, error) {
	teamStore, _, err := a.findTeamOrLatest(ctx, listTeams)
	if err != nil {
		return nil, err
	}
	return newService(teamStore), nil
}

// resolveTeamAndCaller returns resolveTeam's service, and this process's identity in that team.
func (a *app) resolveTeamAndCaller(ctx context.Context) (*service.Service, identity.Caller, error) {
	svc, err := a.resolveTeam(ctx)
	if err != nil {
		return nil, identity.Caller{}, err
	}
	caller, err := identity.Resolve(svc.Name())
	return svc, caller, err
}

// newService also directs the team's warnings to stderr, and this process's log to the team's log directory.
func newService(teamStore *store.Store) *service.Service {
	teamStore.OnWarning = printWarning
	useTeamLog(teamStore)
	return service.New(teamStore)
}

func useTeamLog(teamStore *store.Store) { logging.UseDirectory(teamStore.LogDir(), "cli") }
