package supervisor

import (
	"context"
	"slices"

	"teams/backends"
	"teams/launcher/supervisor/runner"
	"teams/team"
	"teams/team/store"
)

// findTrustDialogMember returns the member that shows Claude Code's trust dialog for the project: the lead,
// or else the first Claude Code member. It returns nil if member shows no such dialog, or is that member.
func findTrustDialogMember(roster *team.Roster, member team.Member) *team.Member {
	showsDialog := func(candidate team.Member) bool {
		return candidate.Agent == team.Claude && !candidate.StopRequested && !candidate.IsRemote()
	}
	if roster.Run.Mode == backends.Headless || !showsDialog(member) {
		return nil
	}
	first := roster.FindMember(roster.Lead)
	if first == nil || !showsDialog(*first) {
		first = &roster.Members[max(slices.IndexFunc(roster.Members, showsDialog), 0)]
	}
	if first.Name == member.Name {
		return nil
	}
	return first
}

// waitForTrustDialog delays the start in an untrusted project until one other member has
// passed the trust dialog or has exited. Claude Code records the answer for all members.
func (s *session) waitForTrustDialog(ctx context.Context) error {
	first := findTrustDialogMember(s.startRoster, s.member)
	if first == nil || s.isProjectTrusted == nil || s.isProjectTrusted() {
		return nil
	}
	changes, stop, err := s.store.Watch(store.TopicStatus)
	if err != nil {
		return err
	}
	defer stop()
	reportedReason := ""
	for {
		status := s.store.ReadStatus(first.Name)
		isCurrent := status.RunID == s.startRoster.Run.ID && status.Generation >= first.Generation
		hasStarted := status.Ready && status.State != team.Waiting // a startup dialog also sets Ready
		isDone := isCurrent && (hasStarted || !status.State.IsRunning()) || s.isProjectTrusted()
		reason := ""
		if !isDone && isCurrent && status.State == team.Waiting {
			reason = "it starts after the dialog in the pane of " + first.Name
		}
		if reason != reportedReason {
			reportedReason = reason
			err = s.ReportEvent(ctx, runner.AgentEvent{Kind: runner.Blocked, Reason: reason})
		}
		if isDone || err != nil {
			return err
		}
		select {
		case <-changes:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
