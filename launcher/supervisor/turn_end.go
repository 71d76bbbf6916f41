package supervisor

import (
	"context"
	"fmt"
	"strings"
	"time"

	"teams/internal/agent"
	"teams/internal/identity"
	"teams/internal/logging"
	"teams/internal/prompt"
	"teams/team"
)

// handleTurnEnd forwards the final message or the failure of a turn.
func (d *dispatcher) handleTurnEnd(ctx context.Context, roster *team.Roster, end agent.TurnEnd) {
	ctx, cancel := withCommitGracePeriod(ctx)
	defer cancel()
	d.progress.idleHooksDue = true
	d.progress.turnFeedback = end.Feedback
	wasAsked := d.answerUser(ctx, end)
	if end.Failure != "" && end.Cause.Class != team.FailurePermanent {
		return // advanceRecovery continues the turn
	}
	report := d.service.ConsumeTurnReport(ctx, d.caller)
	finalMessage := team.Truncate(strings.TrimSpace(end.Text), team.MaxTextBytes)
	switch {
	case end.Failure != "":
		d.reportTurnFailure(ctx, roster, "its model's API failed: "+describeFailure(end))
	case d.member.Name == roster.Lead:
		if finalMessage != "" || !end.Interrupted { // an earlier turn's message is not the answer
			d.machine.apply(LeadAnswered{finalMessage})
		}
	case end.Interrupted || prompt.IsAcknowledgement(finalMessage) || finalMessage == strings.TrimSpace(report.Text):
	case wasAsked && (!d.progress.replyExpected || roster.EscalationTarget(d.member.Name) == team.User): // the user has it
	default:
		isOnlyReply := (d.progress.replyExpected || d.member.Parent != "") && !report.Reported
		d.forwardFinalMessage(ctx, roster.EscalationTarget(d.member.Name), finalMessage, isOnlyReply)
	}
}

func (d *dispatcher) reportTurnFailure(ctx context.Context, roster *team.Roster, failure string) {
	name := d.member.Name
	notice := fmt.Sprintf("%s has failed: %s. A message or `teams resume` makes it retry.", name, failure)
	respondedAt := d.machine.getState().Record.RespondedAt
	if name == roster.Lead && !d.progress.failureReportedAt.IsZero() && !respondedAt.After(d.progress.failureReportedAt) {
		return // its teammates' notices of the same failure have woken it
	}
	d.progress.failureReportedAt = time.Now()
	if name != roster.Lead {
		taskIDs, err := d.service.ReleaseMemberTasks(ctx, identity.System(), name)
		logging.WarnOnError(err, "release tasks after a failed turn")
		notice += DescribeReleasedTasks(taskIDs)
		if len(taskIDs) > 0 {
			d.machine.apply(NoticeQueued{prompt.ReleaseNotice(taskIDs)})
		}
	}
	logging.WarnOnError(d.service.SendNotice(ctx, identity.System(), roster.EscalationTarget(name), notice), "report failed turn")
}

// forwardFinalMessage wakes recipient only if it is waiting for a reply and text is the only one.
func (d *dispatcher) forwardFinalMessage(ctx context.Context, recipient, text string, isOnlyReply bool) {
	if isOnlyReply {
		_, err := d.service.SendMessage(ctx, d.caller, recipient, text)
		if err == nil {
			return
		}
		logging.DebugOnError(err, "send final message") // such as at the reply limit, which deferred messages do not have
	}
	if err := d.service.SendDeferredMessage(ctx, d.caller, recipient, text); err != nil {
		d.reportWarning(ctx, "the final message of %s was not forwarded (%v): %s", d.member.Name, err, text)
	}
}
