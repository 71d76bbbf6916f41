package team

import (
	"fmt"
	"time"

	"teams/internal/errkind"
)

// NotificationKind is the reason why the user is notified.
type NotificationKind string

// The kinds of Notification.
const (
	NotifyQuestion NotificationKind = "question" // a member waits for the user
	NotifyDone     NotificationKind = "done"
	NotifyFailed   NotificationKind = "failed"
	NotifyRetrying NotificationKind = "retrying"
	NotifyBudget   NotificationKind = "budget"
)

// The reasons of a run that ended by itself.
const (
	WorkDoneReason   = "the work is done" // only for an ExitWhenDone run
	AllStoppedReason = "every member has stopped"
)

// Notification is an event that the user should know of without watching the team.
// A notify command receives it as JSON.
type Notification struct {
	Kind       NotificationKind `json:"kind"`
	Team       string           `json:"team"`
	Project    string           `json:"project"`
	Member     string           `json:"member,omitzero"`
	ApprovalID string           `json:"approvalId,omitzero"`
	Text       string           `json:"text"`
	Tasks      TaskCounts       `json:"tasks"`
	Time       time.Time        `json:"time"`
}

// IsSettled reports whether the team stays quiescent until the user acts: the lead is idle
// and has read the controller's last notice. notified must have been read before q was detected.
func (q *Quiescence) IsSettled(roster *Roster, notified NotificationState) bool {
	if !roster.IsAgent(roster.Lead) {
		return q.Counts.Total > 0 || !q.CommandMemberActive
	}
	isReported := notified.CompletedCount == q.Counts.Completed && notified.DeadlockReason == q.DeadlockReason
	return q.LeadIdle && (q.OwnerStalled || isReported && (q.DeadlockReason != "" || !q.HasDeferredReports))
}

// DescribeSettledWork returns NotifyDone or NotifyFailed for a team whose quiescence IsSettled.
func (q *Quiescence) DescribeSettledWork(roster *Roster, view *View) Notification {
	if q.DeadlockReason != "" {
		text := fmt.Sprintf("%d of %d task(s) are completed, and no member can continue:\n%s",
			q.Counts.Completed, q.Counts.Total, q.DeadlockReason)
		return Notification{Kind: NotifyFailed, Text: text}
	}
	return describeCompletedWork(roster, view)
}

// describeCompletedWork describes a team that has no incomplete task.
func describeCompletedWork(roster *Roster, view *View) Notification {
	if roster.Acceptance.IsGoalFailed() {
		return Notification{Kind: NotifyFailed, Member: roster.Lead, Text: "the lead reports that the goal was not met"}
	}
	for _, member := range view.Members {
		if member.State == Failed && (member.Name == roster.Lead || view.Tasks.Total == 0) {
			return DescribeMemberFailure(member)
		}
	}
	if view.Tasks.Total == 0 {
		return Notification{Kind: NotifyDone, Text: WorkDoneReason}
	}
	return Notification{Kind: NotifyDone, Text: fmt.Sprintf("all %d task(s) are completed", view.Tasks.Total)}
}

// DescribeMemberFailure returns the notification of a member in the state Failed.
func DescribeMemberFailure(member MemberView) Notification {
	return Notification{Kind: NotifyFailed, Member: member.Name, Text: member.Name + " failed: " + member.Detail}
}

// DescribeEnd returns the result of a run that ended with outcome. It is NotifyDone only if
// the work is known to be complete.
func DescribeEnd(roster *Roster, view *View, outcome Outcome, notified NotificationState) Notification {
	counts := view.Tasks
	isEndOfWork := roster.Run.ExitWhenDone && !outcome.ByUser && outcome.Reason != AllStoppedReason
	switch {
	case outcome.Code == errkind.Limit:
		return Notification{Kind: NotifyBudget, Text: outcome.Reason}
	case outcome.Code != 0:
		return Notification{Kind: NotifyFailed, Text: outcome.Reason}
	case counts.Completed < counts.Total:
		text := fmt.Sprintf("the team ended with %d of %d task(s) completed: %s", counts.Completed, counts.Total, outcome.Reason)
		return Notification{Kind: NotifyFailed, Text: text}
	case counts.Total == 0 && !isEndOfWork && notified.WorkResult != FormatWorkResult(NotifyDone, counts):
		return Notification{Kind: NotifyFailed, Text: "the team ended before its work was done: " + outcome.Reason}
	}
	return describeCompletedWork(roster, view)
}

// FormatWorkResult returns a value of NotificationState.WorkResult.
func FormatWorkResult(kind NotificationKind, counts TaskCounts) string {
	return fmt.Sprintf("%s %d/%d", kind, counts.Completed, counts.Total)
}
