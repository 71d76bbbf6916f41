package supervisor

import (
	"cmp"
	"context"
	"strings"
	"time"

	"teams/internal/logging"
	"teams/internal/prompt"
	"teams/team"
)

// handoffEventCount is the number of messages and completed tasks in a handoff notice.
const handoffEventCount = 20

// The events of a restart of the agent in its pane.
type (
	// RestartRequested restarts the agent with its session. An unfinished turn is continued.
	RestartRequested struct{}
	// RestartCountRead carries the member's RestartRequestCount from the roster.
	RestartCountRead struct{ Count int }
	// FailoverStarted restarts the agent with the choice in Failover.
	FailoverStarted struct {
		Failover team.Failover
		Reason   string
	}
	// AgentSelected names the agent and model of the next attempt. Handoff is set if the agent changes.
	AgentSelected struct {
		Choice            team.AgentChoice
		Endpoint, Handoff string
		Time              time.Time
	}
	// RestartAgent is the effect that makes WaitForRestart return.
	RestartAgent struct{}
)

func (RestartRequested) isEvent() {}
func (RestartCountRead) isEvent() {}
func (FailoverStarted) isEvent()  {}
func (AgentSelected) isEvent()    {}
func (RestartAgent) isEffect()    {}

func (s *MemberState) requestRestart() []Effect {
	s.IsSuspended = false
	s.RestartPending = true
	return []Effect{RestartAgent{}}
}

// handleRestartCount restarts the member with its first choice if count includes a new request.
func (s *MemberState) handleRestartCount(count int) []Effect {
	if count <= s.Record.RestartRequestCount {
		return nil
	}
	s.Record.RestartRequestCount = count
	s.Record.Outage = team.Outage{}
	if s.Turn == TurnInterrupted {
		s.Turn = TurnAborted
	}
	return s.startFailover(FailoverStarted{})
}

func (s *MemberState) startFailover(event FailoverStarted) []Effect {
	if s.Record.Failover.Index == 0 && event.Failover.Index > 0 {
		s.Record.SuspendedSession = team.SuspendedSession{} // the first choice's session replaces it
	}
	s.Record.Failover = event.Failover
	s.SwitchReason = event.Reason
	s.Record.Outage = team.Outage{Since: s.Record.Outage.Since} // the retry timeout is not reset until a model responds
	s.continueTurn()
	return s.requestRestart()
}

func (s *MemberState) selectAgent(event AgentSelected) {
	previous := s.Record.Choice
	reason := cmp.Or(s.SwitchReason, "on request")
	s.Record.Choice = event.Choice
	s.Record.Endpoint = event.Endpoint
	s.SwitchReason = ""
	if previous == (team.AgentChoice{}) || previous == event.Choice {
		return
	}
	s.Record.LastSwitch = team.AgentSwitch{At: event.Time, From: previous, To: event.Choice, Reason: reason}
	if previous.Agent == event.Choice.Agent {
		return
	}
	s.Agent = event.Choice.Agent
	s.Record.PendingNotice = event.Handoff
	s.Record.DroppedText = ""
	var restored team.SuspendedSession
	switch suspended := &s.Record.SuspendedSession; suspended.Agent {
	case event.Choice.Agent:
		restored, *suspended = *suspended, team.SuspendedSession{}
	case "":
		*suspended = team.SuspendedSession{Agent: previous.Agent, ID: s.Record.SessionID, InitialPromptHash: s.Record.InitialPromptHash}
	default:
	}
	if restored.ID == "" {
		s.forgetSession()
		return
	}
	s.Record.SessionID = restored.ID
	s.Record.InitialPromptHash = restored.InitialPromptHash
}

// WaitForRestart implements runner.MemberSession.
func (s *session) WaitForRestart(ctx context.Context) error {
	for !s.machine.getState().RestartPending {
		select {
		case <-s.machine.restartRequested:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// selectAgent determines the agent and model of the attempt from roster and the failover state, and returns the new state.
func (s *session) selectAgent(ctx context.Context, roster *team.Roster) MemberState {
	stored := cmp.Or(roster.FindMember(s.member.Name), &s.member)
	s.machine.apply(FreshSessionCountRead{stored.FreshSessionCount})
	state := s.machine.getState()
	selected := stored.WithChoice(stored.GetChoice(state.Record.Failover.Index))
	s.member.Agent = selected.Agent
	s.member.Model = selected.Model
	s.member.Permission = selected.Permission
	s.member.Brief = selected.Brief
	s.member.AddedBy = selected.AddedBy
	event := AgentSelected{Choice: selected.GetChoice(0), Endpoint: selected.GetEndpoint(), Time: time.Now()}
	previous := state.Record.Choice
	if previous.Agent != "" && previous.Agent != selected.Agent {
		event.Handoff = prompt.HandoffNotice(previous.Agent, s.service.ListRecentEvents(ctx, s.caller, handoffEventCount), state.WorkLog)
	}
	s.machine.apply(event)
	if previous.Agent != "" && previous != event.Choice { // a status holds only one switch
		logging.WarnOnError(s.machine.flushStatus(), "write status")
	}
	return s.machine.getState()
}

// appendPendingNotice adds the notice that waits for the agent, if there is one.
func (c *content) appendPendingNotice(state MemberState) {
	if state.Record.PendingNotice != "" {
		c.text = strings.TrimLeft(c.text+"\n", "\n") + prompt.FormatNotice(state.Record.PendingNotice)
		c.receipt.HasNotice = true
	}
}

// prependPendingNotice puts that notice before the text of c, unless c is empty.
func (c *content) prependPendingNotice(state MemberState) {
	if rest := c.text; rest != "" {
		c.text = ""
		c.appendPendingNotice(state)
		c.text += rest
	}
}
