package service

import (
	"context"
	"fmt"

	"teams/internal/identity"
	"teams/internal/logging"
	"teams/team"
)

// maxIdleHookBlocks is the number of consecutive times that TeammateIdle hooks can keep one teammate working.
const maxIdleHookBlocks = 3

// RunIdleHooks runs the TeammateIdle hooks for a caller that has no work. It
// returns their feedback, or "" if the caller may become idle.
func (s *Service) RunIdleHooks(ctx context.Context, caller identity.Caller, roster *team.Roster) (feedback string) {
	hooks := roster.GetHooks(caller.Name).TeammateIdle
	if len(hooks) == 0 || roster.IsPrivileged(caller.Name) {
		return ""
	}
	reason := s.runHooks(ctx, roster, hookEvent{name: "TeammateIdle", hooks: hooks, member: caller.Name})
	if ctx.Err() != nil {
		return "" // no result, so the count is unchanged
	}
	if reason == "" {
		s.ResetIdleHooks(ctx, caller)
		return ""
	}
	blockCount, err := s.store.RunState().IncrementIdleHookBlocks(ctx, caller.Name)
	logging.WarnOnError(err, "count TeammateIdle block", "member", caller.Name)
	if blockCount == maxIdleHookBlocks+1 {
		s.notify(ctx, roster.EscalationTarget(caller.Name), fmt.Sprintf(
			"%s is stuck: a TeammateIdle hook sent it back to work %d times and still refuses: %s", caller.Name, maxIdleHookBlocks, reason))
	}
	if blockCount > maxIdleHookBlocks {
		return ""
	}
	s.store.Journal().Append(team.Event{Kind: team.GateFailed, By: caller.Name, Text: reason})
	return "A TeammateIdle hook sent you back to work: " + reason
}

// ResetIdleHooks restarts the count of consecutive blocks, for a caller that has new work.
func (s *Service) ResetIdleHooks(_ context.Context, caller identity.Caller) {
	s.store.RunState().ResetIdleHookBlocks(caller.Name)
}
