package team

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"teams/internal/errkind"
)

const (
	// MaxFallbacks is the limit on the length of a member's fallback list.
	MaxFallbacks = 8
	// FailoverDelay is how long a transient outage lasts before a fallback takes over.
	FailoverDelay = 2 * time.Minute
	// defaultReturnDelay replaces the reset time of a first choice whose API named none.
	defaultReturnDelay = 5 * time.Minute
)

// AgentChoice is an agent and its model. An empty Agent is the member's own, and an empty Model is the agent's default.
type AgentChoice struct {
	Agent Agent  `json:"agent,omitzero"`
	Model string `json:"model,omitzero"`
}

// ParseFallback parses MODEL, AGENT or AGENT:MODEL. A model's own name may contain a colon.
func ParseFallback(text string) (AgentChoice, error) {
	agentName, model, hasModel := strings.Cut(strings.TrimSpace(text), ":")
	if agentName == "" || hasModel && strings.TrimSpace(model) == "" {
		return AgentChoice{}, errkind.Usage.Errorf("fallback %.80q is not of the form MODEL, AGENT or AGENT:MODEL", text)
	}
	if agent, err := ParseAgent(agentName); err == nil {
		return AgentChoice{Agent: agent, Model: strings.TrimSpace(model)}, nil
	}
	return AgentChoice{Model: strings.TrimSpace(text)}, nil
}

// String returns AGENT or AGENT:MODEL.
func (c AgentChoice) String() string { return strings.TrimSuffix(string(c.Agent)+":"+c.Model, ":") }

// GetChoice returns the member's first choice for index 0, and otherwise its fallback with that number.
func (m Member) GetChoice(index int) AgentChoice {
	if index < 1 || index > len(m.Fallbacks) {
		return AgentChoice{Agent: m.Agent, Model: m.Model}
	}
	fallback := m.Fallbacks[index-1]
	return AgentChoice{Agent: cmp.Or(fallback.Agent, m.Agent), Model: fallback.Model}
}

// WithChoice returns m with the agent and model of choice. The command and arguments of another agent are removed.
func (m Member) WithChoice(choice AgentChoice) Member {
	if choice.Agent != "" && choice.Agent != m.Agent {
		m.Agent = choice.Agent
		m.Args = nil
		m.Command = nil
		m.Permission = cmp.Or(m.Permission, Manual) // the other agent's default could be more permissive
	}
	m.Model = choice.Model
	return m
}

// GetEndpoint returns a value that is equal for members that use the same API, account and model.
func (m Member) GetEndpoint() string {
	return fmt.Sprintf("%.6x", sha256.Sum256(fmt.Append(nil, m.GetChoice(0), m.Host, m.Command, m.Args, m.Env)))
}

// inheritFallbacks returns the team's fallbacks that apply to member. A bare model is one of the template's agent.
func (r *Roster) inheritFallbacks(member Member) []AgentChoice {
	return slices.DeleteFunc(slices.Clone(r.Template.Fallbacks), func(fallback AgentChoice) bool {
		isForeignModel := fallback.Agent == "" && member.Agent != r.Template.Agent
		isFirstChoice := cmp.Or(fallback.Agent, member.Agent) == member.Agent && fallback.Model == member.Model
		return member.Agent == Command || isForeignModel || isFirstChoice
	})
}

// Failover records that a member runs one of its fallbacks. The zero value means its first choice.
type Failover struct {
	Index int `json:"index"` // for Member.GetChoice
	// ReturnAt is when the first choice is expected to be available again.
	ReturnAt time.Time `json:"returnAt"`
}

// IsReturnDue reports whether the member returns to its first choice at its next task boundary.
func (f Failover) IsReturnDue(now time.Time) bool { return f.Index > 0 && !now.Before(f.ReturnAt) }

// PlanFailover returns the choice that takes over from the one in status, which has an outage,
// and the time at which it does. ok is false if member has no other choice.
func PlanFailover(member Member, status Status) (next Failover, dueAt time.Time, ok bool) {
	outage := status.Outage
	dueAt = getLaterTime(outage.Since, status.LastSwitch.At).Add(FailoverDelay)
	if outage.Class == FailureUsageLimit && !outage.FailedAt.IsZero() {
		dueAt = outage.FailedAt
	}
	switch current := status.Failover; {
	case len(member.Fallbacks) == 0:
		return Failover{}, time.Time{}, false
	case current.Index >= len(member.Fallbacks):
		return Failover{}, getLaterTime(dueAt, current.ReturnAt), true
	case current.Index > 0:
		return Failover{Index: current.Index + 1, ReturnAt: current.ReturnAt}, dueAt, true
	case outage.HasResetTime:
		return Failover{Index: 1, ReturnAt: outage.RetryAt}, dueAt, true
	}
	return Failover{Index: 1, ReturnAt: dueAt.Add(defaultReturnDelay)}, dueAt, true
}

func getLaterTime(first, second time.Time) time.Time {
	if second.After(first) {
		return second
	}
	return first
}

// AgentSwitch is one change of a member's agent or model.
type AgentSwitch struct {
	At     time.Time   `json:"at"`
	From   AgentChoice `json:"from"`
	To     AgentChoice `json:"to"`
	Reason string      `json:"reason"`
}

// String describes the switch without its time.
func (s AgentSwitch) String() string {
	return fmt.Sprintf("from %s to %s (%s)", s.From, s.To, s.Reason)
}

// SuspendedSession is the session of an agent that another has replaced. It is resumed if the member returns to that agent.
type SuspendedSession struct {
	Agent             Agent  `json:"agent"`
	ID                string `json:"id"`
	InitialPromptHash string `json:"promptHash,omitzero"`
}

// RestartAgent asks the running supervisor of the member that input names to restart its agent.
// options.Choice, unless it is zero, becomes the member's first choice. It returns the member as stored.
func (r *Roster) RestartAgent(actor, input string, options RestartOptions, validate MemberValidator) (Member, error) {
	member, err := r.ResolveMember(input)
	switch {
	case err != nil:
		return Member{}, err
	case actor != User:
		return Member{}, errkind.Denied.Errorf("only the user can restart the agent of %s", member.Name)
	case member.Agent == Command && options != RestartOptions{}:
		return Member{}, errkind.Usage.Errorf("%s runs a command, and has no model or session", member.Name)
	case options.Fresh:
		member.FreshSessionCount++
	}
	choice := options.Choice
	member.RestartRequestCount++
	if choice == (AgentChoice{}) {
		return *member, nil
	}
	previousAgent := member.Agent
	*member = member.WithChoice(choice)
	for index := range member.Fallbacks {
		member.Fallbacks[index].Agent = cmp.Or(member.Fallbacks[index].Agent, previousAgent)
	}
	return *member, validate(r, member)
}
