package launcher

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/internal/service"
	"teams/launcher/supervisor"
	"teams/team"
)

// RestartAndWait is service.Service.RestartAgent, and returns once the member is ready again.
func RestartAndWait(
	ctx context.Context, svc *service.Service, caller identity.Caller, name string, options team.RestartOptions,
) (team.Member, error) {
	member, err := svc.RestartAgent(ctx, caller, name, options, validateMember)
	if err != nil {
		return member, err
	}
	if err := WaitForStart(ctx, svc, []team.Member{member}); err != nil {
		return member, err
	}
	if err := svc.WaitForRestart(ctx, member); err != nil {
		return member, err
	}
	if status := svc.Store().Statuses().Observe(member); status.State == team.Failed {
		return member, &supervisor.StartError{Member: member.Name, Reason: status.Detail, Output: status.Output}
	}
	return member, nil
}

// listMembersToRetry returns the running members whose last turn failed on an API error.
func listMembersToRetry(svc *service.Service, roster *team.Roster) (names []string) {
	for index, status := range svc.Store().Statuses().ObserveAll(roster) {
		member := roster.Members[index]
		if status.CanRestartAgent(member) && (status.State == team.Failed || status.State == team.Retrying) {
			names = append(names, member.Name)
		}
	}
	return names
}

// validateFallbacks refuses a fallback that could not start, or that would have wider permissions than member.
func validateFallbacks(roster *team.Roster, member team.Member) error {
	if len(member.Fallbacks) > team.MaxFallbacks {
		return errkind.Usage.Errorf("%d fallbacks exceed the limit of %d", len(member.Fallbacks), team.MaxFallbacks)
	}
	for index := range member.Fallbacks {
		choice := member.GetChoice(index + 1)
		if choice.Agent != member.Agent && slices.ContainsFunc(member.Args, isRestrictingArg) {
			return errkind.Usage.Errorf("fallback %s cannot enforce the restrictions in the arguments of %s; put them in a role",
				choice, member.Agent)
		}
		fallback := member.WithChoice(choice)
		if err := validateProgram(roster, &fallback); err != nil {
			return fmt.Errorf("fallback %s: %w", choice, err)
		}
	}
	return nil
}

// isRestrictingArg reports whether arg is a flag with which an agent limits its own tools.
func isRestrictingArg(arg string) bool {
	flag, _, _ := strings.Cut(arg, "=")
	return slices.Contains([]string{"--tools", "--disallowedTools", "--disallowed-tools", "--permission-mode", "--sandbox", "--policy"}, flag)
}
