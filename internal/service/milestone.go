package service

import (
	"context"
	"slices"

	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/team"
)

// Milestone is a state of the team that a script can wait for.
type Milestone string

// The milestones.
const (
	MilestoneDone     Milestone = "done"     // the work is finished
	MilestoneQuestion Milestone = "question" // a member waits for the user
	MilestoneIdle     Milestone = "idle"     // no member can continue, whatever the result
)

// CheckMilestone returns the text that describes milestone if the team has reached it, or ""
// if it still can. It returns an error if it cannot without the user. Only the user may call
// it: a member that waits keeps the team busy.
func (s *Service) CheckMilestone(ctx context.Context, caller identity.Caller, milestone Milestone) (string, error) {
	if err := caller.RequireUser("wait for the team"); err != nil {
		return "", err
	}
	notified := s.store.ReadNotificationState()
	isLive := s.store.IsLive(ctx)
	roster, err := s.store.ReadRoster()
	if err != nil {
		return "", err
	}
	var quiescence *team.Quiescence
	if isLive && milestone != MilestoneQuestion {
		if roster.Run.Outcome != nil || roster.Run.ExitWhenDone && milestone == MilestoneDone { // only its end gives the result
			return "", nil
		}
		quiescence, err = s.DetectQuiescence(ctx, identity.System(), roster)
		if err != nil || quiescence == nil || !quiescence.IsSettled(roster, notified) {
			return "", err
		}
	}
	view, err := s.GetView(ctx, caller)
	if err != nil {
		return "", err
	}
	var result team.Notification
	switch {
	case milestone == MilestoneQuestion && !isLive:
		return "", team.NewEndedError(s.Name())
	case milestone == MilestoneQuestion:
		return describeQuestion(view), nil
	case isLive && view.Tasks != quiescence.Counts: // another change notification follows
		return "", nil
	case isLive:
		result = quiescence.DescribeSettledWork(roster, view)
	case roster.Run.Outcome == nil:
		return "", errkind.Failed.Errorf("the processes of team %s were killed; `teams resume --team %[1]s` restarts it", s.Name())
	default:
		result = team.DescribeEnd(roster, view, *roster.Run.Outcome, notified)
	}
	switch {
	case result.Kind == team.NotifyDone || milestone == MilestoneIdle:
		return result.Text, nil
	case result.Kind == team.NotifyBudget:
		return "", errkind.Limit.Errorf("%s", result.Text)
	}
	return "", errkind.Failed.Errorf("%s", result.Text)
}

func describeQuestion(view *team.View) string {
	if len(view.Approvals) > 0 {
		return view.Approvals[0].Member + " needs your approval: " + view.Approvals[0].Text
	}
	if index := slices.IndexFunc(view.Members, func(member team.MemberView) bool { return member.State == team.Waiting }); index >= 0 {
		return view.Members[index].Name + " is waiting for you: " + view.Members[index].Detail
	}
	return ""
}
