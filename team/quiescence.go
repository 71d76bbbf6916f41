package team

import (
	"fmt"
	"slices"
	"strings"

	"teams/internal/sanitize"
)

// Quiescence describes a team in which no teammate can make progress.
type Quiescence struct {
	Counts TaskCounts
	// DeadlockReason explains why the remaining tasks cannot be claimed. It is empty if none remain.
	DeadlockReason string
	// OnlyFailuresRemain means that every incomplete task has failed or is blocked, so the cause is not a deadlock.
	OnlyFailuresRemain bool
	// OwnerStalled means that the cause is an idle teammate's own task, which its supervisor has reported.
	OwnerStalled bool
	// HasDeferredReports means that deferred messages wait in the lead's inbox.
	HasDeferredReports bool
	// LeadIdle means that the lead is idle with no waking message, or that there is no lead.
	LeadIdle bool
	// CommandMemberActive means that a command member is running outside a wait, and can still add work.
	CommandMemberActive bool
}

// NotificationState records the notices that the controller has sent to the lead and the user,
// so that the next controller does not repeat them.
type NotificationState struct {
	ReportedTaskIDs  []string `json:"results,omitempty"` // whose results were in a completion summary
	CompletedCount   int      `json:"done,omitzero"`     // at the time of the last notice
	DeadlockReason   string   `json:"stuck,omitzero"`
	WarnedBudget     float64  `json:"budget,omitzero"` // in tokens
	WarnedCostBudget float64  `json:"costBudget,omitzero"`
	ReportedOutages  []Agent  `json:"outages,omitempty"` // the agents whose current outage the user knows of
	// ConditionKeys identify the lasting conditions, such as a question, of which the user has been notified.
	ConditionKeys []string `json:"conditions,omitempty"`
	// WorkResult identifies the last settled state of the work of which the user has been notified.
	WorkResult string `json:"workResult,omitzero"`
}

// MemberActivity is one member's part of the snapshot that DetectQuiescence reads.
type MemberActivity struct {
	ObservedStatus
	Inbox InboxCounts
	// WaitsForMessage and WaitsForTask are set during `inbox --wait` and `task claim --wait`.
	WaitsForMessage, WaitsForTask bool
}

// IsBusy reports whether member, with status s, is starting, working, retrying, waiting for
// the user, or has an exit that the controller has not handled.
func (s ObservedStatus) IsBusy(member Member) bool {
	exitPending := !s.SupervisorRunning && !s.ExitHandled && !member.StopRequested
	isWaiting := s.State == Waiting || s.State == Retrying
	return s.StartPending || s.State == Starting || isWaiting || member.Agent != Command && s.State == Working || exitPending
}

// DetectQuiescence returns nil if the team is paused, or a teammate is busy, has a waking message, or can
// claim a task. The list and activities, by member name, must be one consistent snapshot.
func (l *TaskList) DetectQuiescence(roster *Roster, activities map[string]MemberActivity) (*Quiescence, error) {
	if roster.Run.IsPaused {
		return nil, nil
	}
	quiescence := &Quiescence{Counts: l.Count(), LeadIdle: true}
	for _, member := range roster.Members {
		activity := activities[member.Name]
		isCommand := member.Agent == Command
		commandActive := isCommand && activity.SupervisorRunning && !activity.WaitsForMessage && !activity.WaitsForTask
		readsInbox := activity.SupervisorRunning && (!isCommand || activity.WaitsForMessage)
		active := activity.IsBusy(member) || readsInbox && activity.Inbox.Waking > 0
		if commandActive {
			quiescence.CommandMemberActive = true
		}
		if member.Name == roster.Lead {
			quiescence.LeadIdle = !active && !commandActive
			quiescence.HasDeferredReports = readsInbox && !isCommand && activity.Inbox.Unread > 0 && activity.Inbox.Waking == 0
		} else if active {
			return nil, nil
		}
	}
	if quiescence.Counts.Completed == quiescence.Counts.Total {
		return quiescence, nil
	}
	if len(l.ListInProgressIDs(User)) > 0 && !roster.Run.ExitWhenDone {
		return nil, nil
	}
	for _, member := range roster.Members {
		canProgress, stalled := l.checkProgress(roster, member, activities[member.Name])
		if canProgress {
			return nil, nil
		}
		quiescence.OwnerStalled = quiescence.OwnerStalled || stalled
	}
	quiescence.OnlyFailuresRemain = quiescence.Counts.Failed > 0 && !slices.ContainsFunc(l.Summaries, func(summary TaskSummary) bool {
		return summary.Status != Completed && !summary.Failed && !l.isBlocked(summary)
	})
	reason, err := l.explainDeadlock(activities)
	quiescence.DeadlockReason = reason
	return quiescence, err
}

// checkProgress reports whether member works on a task or is about to claim one,
// and otherwise whether it has stalled on its task.
func (l *TaskList) checkProgress(roster *Roster, member Member, activity MemberActivity) (canProgress, stalled bool) {
	if !activity.SupervisorRunning || activity.State == Failed {
		return false, false
	}
	hasTask := len(l.ListInProgressIDs(member.Name)) > 0
	canClaim := l.findClaimableID(roster, member.Name) != 0
	switch {
	case member.Agent == Command:
		// A command lead is not expected to claim, unless it waits for a task.
		claims := member.Name != roster.Lead || activity.WaitsForTask || roster.Run.ExitWhenDone
		return hasTask && !activity.WaitsForTask || claims && canClaim, false
	case member.Name == roster.Lead:
		return false, false
	case hasTask && activity.Stalled && !activity.Paused: // the user attends to a paused member
		return false, true
	}
	return hasTask || canClaim, false
}

// explainDeadlock lists the unblocked tasks that nobody works on, each with the reason.
func (l *TaskList) explainDeadlock(activities map[string]MemberActivity) (string, error) {
	const maxLines = 10
	var lines []string
	var blockedCount, omittedCount int
	for _, summary := range l.Summaries {
		switch {
		case summary.Status == Completed:
		case summary.Status == Pending && !summary.Failed && l.isBlocked(summary):
			blockedCount++
		case len(lines) == maxLines:
			omittedCount++
		default:
			task, err := l.Get(summary.ID)
			if err != nil {
				return "", err
			}
			lines = append(lines, fmt.Sprintf("#%s (%s) %s", task.ID, sanitize.Line(task.Subject, 80), explainInactiveTask(task, activities)))
		}
	}
	if omittedCount > 0 {
		lines = append(lines, fmt.Sprintf("%d more are like these", omittedCount))
	}
	if blockedCount > 0 {
		lines = append(lines, fmt.Sprintf("%d wait for their prerequisites", blockedCount))
	}
	return strings.Join(lines, "\n"), nil
}

func explainInactiveTask(task *Task, activities map[string]MemberActivity) string {
	const unclaimable = "is open, but no running teammate may take it"
	owner, isMember := activities[task.Owner]
	switch {
	case task.IsFailed():
		return "has failed: " + sanitize.Line(task.Metadata.Failure.Reason, 200)
	case task.Status == InProgress:
		return "is in progress with " + task.Owner + ", who is idle"
	case isMember && !owner.State.IsRunning():
		return fmt.Sprintf("is assigned to %s, who is %s", task.Owner, owner.State)
	case task.Owner != "":
		return "is assigned to " + task.Owner + ", who has not started it"
	case len(task.Metadata.ExcludedOwners) > 0:
		return unclaimable + "; released by " + strings.Join(task.Metadata.ExcludedOwners, ", ")
	}
	return unclaimable
}
