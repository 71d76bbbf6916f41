package team

import "teams/internal/errkind"

// Control is what the user has asked of a running agent. The roster holds the request, and
// Status.Control is the part of it that has taken effect.
type Control struct {
	IsPaused       bool `json:"paused,omitzero"`
	InterruptCount int  `json:"interrupts,omitzero"`
}

// RestartOptions are the changes that a restart applies to a member.
type RestartOptions struct {
	// Choice, unless it is zero, replaces the member's agent or model.
	Choice AgentChoice
	// Fresh discards the agent's session.
	Fresh bool
}

// GetControl returns the current request to member.
func (r *Roster) GetControl(member Member) Control {
	return Control{IsPaused: r.Run.IsPaused, InterruptCount: member.InterruptCount}
}

// Interrupt asks the supervisors of the members that input names to end their agents' turns, and
// returns those members as stored. "all" names every running agent.
func (r *Roster) Interrupt(input string, statuses Statuses) (interrupted []Member, err error) {
	names, err := r.ResolveRecipients(User, input)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		member := r.FindMember(name)
		switch {
		case member != nil && member.Agent != Command && statuses[name].CanRestartAgent(*member):
			member.InterruptCount++
			interrupted = append(interrupted, *member)
		case matchesName(input, Everyone):
		case member == nil:
			return nil, errkind.Usage.Errorf("%s is not a member", name)
		case member.Agent == Command:
			return nil, errkind.Usage.Errorf("%s runs a command, and has no turn to interrupt; "+
				"use `teams restart %[1]s` or `teams stop %[1]s`",
				name)
		default:
			return nil, errkind.NotFound.Errorf("%s is not running; `teams restart %[1]s` starts it", name)
		}
	}
	return interrupted, nil
}
