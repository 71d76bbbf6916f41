package supervisor

import (
	"context"

	"teams/internal/logging"
	"teams/internal/prompt"
	"teams/launcher/supervisor/runner"
	"teams/team"
)

// FreshSessionRequested restarts the agent without its session. It serves an agent that cannot reset its context.
type FreshSessionRequested struct{}

func (FreshSessionRequested) isEvent() {}

// startContext records that the agent has replaced its session by the empty one with sessionID.
func (s *MemberState) startContext(sessionID string) {
	s.forgetSession()
	s.Record.SessionID = sessionID
}

// applyContextPolicy decides whether next, which has a newly claimed task, starts a new context.
func (d *dispatcher) applyContextPolicy(ctx context.Context, roster *team.Roster, next *batch) error {
	status := d.machine.getState().Status()
	if status.MidTurn { // an aborted turn continues in its context
		return nil
	}
	isNeeded, err := d.service.NeedsFreshContext(ctx, d.caller, roster, status, next.receipt.TaskID)
	switch {
	case err != nil || !isNeeded:
	case status.Context.CanReset && status.State != team.Suspended:
		next.resetsContext = true
	default:
		d.machine.apply(FreshSessionRequested{})
	}
	return err
}

// introduce puts the member's identity and brief, and what carries over from its earlier contexts, before target's text.
func (d *dispatcher) introduce(ctx context.Context, roster *team.Roster, target *content) {
	if d.member.Name != roster.Lead {
		carryOver, err := d.service.GetCarryOver(ctx, d.caller)
		logging.WarnOnError(err, "read carry-over")
		target.text = prompt.FormatCarryOver(carryOver) + target.text
	}
	target.text = prompt.InitialPrompt(d.teamName, roster, d.member) + target.text
	if d.member.Fork && d.member.Name != roster.Lead {
		target.text = prompt.FormatForkNotice(d.member) + target.text
	}
	target.receipt.PromptHash = hashBrief(d.member)
}

// recordReceivedMessages keeps messages for the later contexts of a teammate.
func (d *dispatcher) recordReceivedMessages(ctx context.Context, messages []team.Message) {
	if d.machine.getState().Record.InitialPromptHash != leadPromptHash {
		logging.WarnOnError(d.service.RecordReceivedMessages(ctx, d.caller, messages), "record received messages")
	}
}

// handleContextEvent applies the effects of event, which the state already includes, on the team's files.
func (d *dispatcher) handleContextEvent(ctx context.Context, event runner.AgentEvent) {
	switch event.Kind {
	case runner.UserPrompted:
		d.recordReceivedMessages(ctx, []team.Message{{From: team.User, Text: event.Prompt}})
	case runner.ContextSampled:
		if event.Sample.PromptTokens == 0 { // it precedes a task update, which reads the status
			logging.WarnOnError(d.machine.flushStatus(), "write status")
		} else {
			d.cacheWrite.finish()
		}
	case runner.ModelResponded, runner.TurnEnded:
		d.cacheWrite.finish()
	default:
	}
}
