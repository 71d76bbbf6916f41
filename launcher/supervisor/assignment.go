package supervisor

import (
	"context"
	"crypto/sha256"
	"fmt"

	"teams/internal/identity"
	"teams/internal/logging"
	"teams/internal/prompt"
	"teams/internal/sanitize"
	"teams/team"
)

// maxStallReports bounds the number of notices about one stalled task.
const maxStallReports = 3

// content is text for the agent, with the receipt to record once the agent has it. A task
// or an introduction is added only by the methods below, so the two cannot disagree.
type content struct {
	text    string
	receipt Receipt
}

// appendTask adds assignment. stage is AssignmentDelivered, or AssignmentReminded for a reminder.
func (c *content) appendTask(assignment *team.Assignment, stage AssignmentStage) {
	if stage == AssignmentReminded {
		c.text += prompt.FormatNotice(prompt.TaskReminder)
	}
	c.text += prompt.FormatAssignment(assignment)
	c.receipt.TaskID = assignment.Task.ID
	c.receipt.Stage = stage
}

func hashBrief(member team.Member) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(member.Brief)))
}

// claimTask returns the member's task in progress, or else claims the next one. It returns
// nil if there is neither. It is the supervisor's only claim.
func (d *dispatcher) claimTask(ctx context.Context, roster *team.Roster) (*team.Assignment, error) {
	assignment, claimed, err := d.service.GetOrClaimTask(ctx, d.caller, roster)
	switch {
	case err != nil:
		return nil, err
	case assignment == nil:
		d.machine.apply(NoTaskFound{})
	case claimed:
		d.machine.apply(TaskClaimed{assignment.Task.ID})
	}
	return assignment, nil
}

// buildInitialPrompt returns the prompt that a new session starts with, which may be empty.
// It saves a delivery, and gives the lead its goal as the user's own prompt.
func (d *dispatcher) buildInitialPrompt(ctx context.Context, roster *team.Roster) (content, error) {
	if d.member.Name == roster.Lead {
		initial := content{text: roster.Goal, receipt: Receipt{Route: RouteInitialPrompt, PromptHash: leadPromptHash}}
		initial.appendPendingNotice(d.machine.getState())
		return initial, nil
	}
	assignment, err := d.claimTask(ctx, roster)
	if err != nil {
		return content{}, err
	}
	initial := content{receipt: Receipt{Route: RouteInitialPrompt}}
	addedByUser := d.member.AddedBy == "" || d.member.AddedBy == team.User
	switch {
	case assignment != nil:
		initial.appendTask(assignment, AssignmentDelivered)
	case d.machine.getState().Record.Outage.IsActive(): // it takes over a turn that had no task
	case d.member.Brief == "" || !addedByUser:
		// A lead creates tasks just after it spawns their owners. So its brief waits
		// until the agent is ready, when a task can be delivered with it.
		return content{}, nil
	default:
		delay, err := d.scheduleBrief(ctx, roster)
		if err != nil || delay != briefDue {
			return content{}, err
		}
	}
	initial.appendPendingNotice(d.machine.getState())
	d.introduce(ctx, roster, &initial)
	return initial, nil
}

// BuildContextPrompt implements runner.MemberSession.
func (d *dispatcher) BuildContextPrompt(ctx context.Context) (string, error) {
	roster, err := d.store.ReadRoster()
	if err != nil {
		return "", err
	}
	// Recorded before the task is read, which can block: the dispatcher must not send an introduction meanwhile.
	d.machine.apply(TextReceived{Receipt{Route: RouteContextPrompt, PromptHash: hashBrief(d.member)}})
	contextPrompt := content{receipt: Receipt{Route: RouteContextPrompt}}
	d.addContext(ctx, roster, &contextPrompt)
	d.machine.apply(TextReceived{contextPrompt.receipt})
	return contextPrompt.text, nil
}

// needsIntroduction reports whether a teammate's next delivery starts with its identity and brief.
func (d *dispatcher) needsIntroduction(hasOtherText bool, turn Turn) bool {
	record := d.machine.getState().Record
	if record.InitialPromptHash == leadPromptHash || record.InitialPromptHash == hashBrief(d.member) {
		return false
	}
	hasFirstBrief := d.member.Brief != "" && (record.SessionID == "" || record.TurnCount == 0)
	hasChangedBrief := record.InitialPromptHash != ""
	return hasOtherText || turn.acceptsTask() && (hasFirstBrief || hasChangedBrief)
}

// addContext puts the introduction, and the task in progress if target lacks it, before target's text.
func (d *dispatcher) addContext(ctx context.Context, roster *team.Roster, target *content) {
	if target.receipt.TaskID == "" {
		assignment, err := d.service.GetActiveTask(ctx, d.caller)
		logging.WarnOnError(err, "read active task")
		if assignment != nil {
			rest := target.text
			target.text = ""
			target.appendTask(assignment, AssignmentDelivered)
			target.text += rest
		}
	}
	d.introduce(ctx, roster, target)
}

// addWork gives a teammate that is between turns its task, a reminder of it, or the feedback
// of the TeammateIdle hooks. If the reminder has had no effect, it reports the stall.
func (d *dispatcher) addWork(ctx context.Context, roster *team.Roster, next *batch) error {
	assignment, err := d.claimTask(ctx, roster)
	if err != nil {
		return err
	}
	record := d.machine.getState().Assignment
	switch {
	case assignment == nil:
		next.isOutOfWork = true
		if d.progress.idleHookFeedback != "" {
			next.text += prompt.FormatNotice(d.progress.idleHookFeedback)
		}
	case record.Stage == AssignmentNone || record.Stage == AssignmentClaimed:
		next.appendTask(assignment, AssignmentDelivered)
		if record.Stage == AssignmentClaimed {
			return d.applyContextPolicy(ctx, roster, next)
		}
	case next.text != "": // the messages start a turn, which may complete the task
	case record.TaskID != assignment.Task.ID || record.Stage != AssignmentReminded:
		next.appendTask(assignment, AssignmentReminded)
	default:
		return d.reportStall(ctx, next.escalationTarget, assignment.Task, record.StallReportCount)
	}
	return nil
}

// reportStall notifies escalationTarget once, and again each time that its message has had no effect.
func (d *dispatcher) reportStall(ctx context.Context, escalationTarget string, task *team.Task, reportCount int) error {
	var err error
	if reportCount == 0 || d.progress.replyExpected && reportCount < maxStallReports {
		reportCount++
		d.progress.replyExpected = false
		notice := fmt.Sprintf("%s is stuck: it has stopped with task #%s (%s) still in progress, even after a reminder. "+
			"%d task(s) depend on it directly. Send it a message, or reassign the task.",
			d.member.Name, task.ID, sanitize.Line(task.Subject, 80), len(task.Blocks))
		err = d.service.SendNotice(ctx, identity.System(), escalationTarget, notice)
	}
	d.machine.apply(TaskStalled{ReportCount: reportCount})
	return err
}
