package service

import (
	"context"
	"strings"

	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/internal/logging"
	"teams/team"
)

// ReportGoal stores the lead's verdict on the goal. A goal is not met while a task is incomplete.
func (s *Service) ReportGoal(ctx context.Context, caller identity.Caller, status, reason string) error {
	verdict := team.Verdict{GoalMet: strings.EqualFold(status, "met"), Reason: strings.TrimSpace(reason)}
	switch {
	case !verdict.GoalMet && !strings.EqualFold(status, "failed"):
		return errkind.Usage.Errorf("unknown status %.40q; use met or failed", status)
	case !verdict.GoalMet && verdict.Reason == "":
		return errkind.Usage.Errorf("a failed goal needs a reason")
	}
	if err := team.CheckText("the reason", reason); err != nil {
		return err
	}
	counts, err := s.CountTasks(ctx, caller)
	if err != nil {
		return err
	}
	return s.store.UpdateRoster(ctx, func(roster *team.Roster) ([]team.Event, error) {
		if !roster.IsPrivileged(caller.Name) {
			return nil, errkind.Denied.Errorf("only the lead or the user can report on the goal; fail your task instead")
		}
		if verdict.GoalMet && counts.Completed < counts.Total {
			return nil, errkind.Denied.Errorf("the goal is not met: only %d of %d tasks are completed", counts.Completed, counts.Total)
		}
		roster.Acceptance.Verdict = &verdict
		event := team.Event{Kind: team.GoalFailed, By: caller.Name, Text: verdict.Reason}
		if verdict.GoalMet {
			event.Kind = team.GoalMet
		}
		return []team.Event{event}, nil
	})
}

// recordUnapprovedCall records a request whose approval timeout has expired.
func (s *Service) recordUnapprovedCall(ctx context.Context, request team.ApprovalRequest) {
	err := s.store.UpdateRoster(ctx, func(roster *team.Roster) ([]team.Event, error) {
		roster.Acceptance.AddUnapprovedCall(request)
		return []team.Event{{Kind: team.ApprovalTimedOut, By: team.System, Member: request.Member}}, nil
	})
	logging.WarnOnError(err, "record unapproved call", "member", request.Member)
}
