package team

import (
	"fmt"
	"strings"
	"time"

	"teams/internal/sanitize"
)

// EventKind is the type of a journal event.
type EventKind string

// The kinds of event.
const (
	TeamStarted         EventKind = "team.started"
	TeamResumed         EventKind = "team.resumed"
	TeamPaused          EventKind = "team.paused"
	TeamContinued       EventKind = "team.continued"
	TeamEnding          EventKind = "team.ending"
	TeamEnded           EventKind = "team.ended"
	MemberJoined        EventKind = "member.joined"
	MemberStopRequested EventKind = "member.dismissed"
	StateChanged        EventKind = "member.state"
	LeadChanged         EventKind = "member.lead"
	AgentSwitched       EventKind = "member.switched"
	RestartRequested    EventKind = "member.restarted"
	MemberInterrupted   EventKind = "member.interrupted"
	MessageSent         EventKind = "message.sent"
	MessageDelivered    EventKind = "message.delivered"
	TaskCreated         EventKind = "task.created"
	TaskClaimed         EventKind = "task.claimed"
	TaskCompleted       EventKind = "task.completed"
	TaskReleased        EventKind = "task.released"
	TaskFailedEvent     EventKind = "task.failed"
	TaskRetried         EventKind = "task.retried"
	TaskUpdated         EventKind = "task.updated"
	TaskRemoved         EventKind = "task.removed"
	TaskReverted        EventKind = "task.reverted"
	TaskReviewed        EventKind = "task.reviewed"
	ApprovalRequested   EventKind = "question.asked"
	ApprovalAnswered    EventKind = "question.answered"
	ApprovalTimedOut    EventKind = "question.expired"
	GoalMet             EventKind = "goal.met"
	GoalFailed          EventKind = "goal.failed"
	RuleAdded           EventKind = "rule.added"
	RuleRemoved         EventKind = "rule.removed"
	GateFailed          EventKind = "gate.refused"
	Warning             EventKind = "warning"
)

// Event is one line of the journal. It contains whole tasks and messages, so that
// their files can be restored after another program damages or deletes them.
type Event struct {
	At       time.Time        `json:"at"`
	Kind     EventKind        `json:"kind"`
	By       string           `json:"by"`
	Member   string           `json:"member,omitzero"` // the subject, or the recipient
	State    State            `json:"state,omitzero"`
	Text     string           `json:"text,omitzero"`
	Task     *Task            `json:"task,omitzero"`
	Message  *Message         `json:"message,omitzero"`
	IDs      []string         `json:"ids,omitempty"` // of delivered messages
	Approval *ApprovalRequest `json:"question,omitzero"`
}

// String describes the event on one line that is safe to print to a terminal.
func (e Event) String() string {
	line := e.summarize()
	if e.Text != "" {
		line += ": " + e.Text
	}
	return sanitize.Line(line, 300)
}

func (e Event) summarize() string {
	_, verb, _ := strings.Cut(string(e.Kind), ".")
	switch {
	case e.Message != nil:
		return fmt.Sprintf("%s → %s: %s", e.By, e.Member, e.Message.Text)
	case e.Kind == MessageDelivered:
		return fmt.Sprintf("%s received %d message(s)", e.Member, len(e.IDs))
	case e.Kind == GateFailed:
		return "a gate refused " + e.By
	case e.Task != nil:
		return fmt.Sprintf("%s %s #%s %s", e.By, verb, e.Task.ID, e.Task.Subject)
	case e.Kind == ApprovalRequested && e.Approval != nil:
		return fmt.Sprintf("%s asks (%s): %s", e.Member, e.Approval.ID, e.Approval.Text)
	case e.Kind == ApprovalAnswered:
		return "the approval request of " + e.Member + " is closed"
	case e.Kind == StateChanged && !e.State.IsRunning():
		return fmt.Sprintf("%s has %s", e.Member, e.State)
	case e.Kind == StateChanged:
		return fmt.Sprintf("%s is %s", e.Member, e.State)
	case e.Kind == LeadChanged:
		return e.Member + " is the lead"
	case e.Kind == MemberStopRequested:
		return fmt.Sprintf("%s stopped %s", e.By, e.Member)
	case e.Kind == ApprovalTimedOut:
		return "no user answered " + e.Member
	case e.Kind == GoalMet || e.Kind == GoalFailed:
		return fmt.Sprintf("%s reported the goal as %s", e.By, verb)
	case e.Kind == RuleAdded || e.Kind == RuleRemoved:
		return "allow rule " + verb
	case e.Kind == Warning:
		return "warning"
	case e.Member != "":
		return e.Member + " " + verb
	}
	return "team " + verb
}
