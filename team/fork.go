package team

import (
	"cmp"
	"slices"

	"teams/internal/errkind"
)

// prepareFork returns request with the lead's agent, model and directory as its defaults. It
// returns an error if request cannot start from the lead's conversation.
func (r *Roster) prepareFork(actor string, request Member, statuses Statuses) (Member, error) {
	lead := r.FindMember(r.Lead)
	status := statuses[r.Lead]
	choice := cmp.Or(status.Choice, lead.GetChoice(0))
	switch {
	case !r.IsPrivileged(actor):
		return request, errkind.Denied.Errorf("only the lead and the user can fork the lead's conversation; omit fork")
	case !slices.Contains([]Agent{Claude, Codex, OpenCode}, choice.Agent):
		return request, errkind.Usage.Errorf("fork needs a lead that runs claude, codex or opencode, not %s; omit fork", choice.Agent)
	case cmp.Or(request.Agent, choice.Agent) != choice.Agent:
		return request, errkind.Usage.Errorf("a fork runs the lead's agent, %s, not %s; omit the agent or fork", choice.Agent, request.Agent)
	case actor != r.Lead && status.TurnCount == 0:
		return request, errkind.Usage.Errorf("the lead has no conversation to fork yet; send it a message first, or omit fork")
	}
	request.Agent = choice.Agent
	request.Model = cmp.Or(request.Model, choice.Model)
	request.Role.IsSystemPrompt = false // a fork keeps the lead's
	if !lead.Worktree {
		request.Dir = cmp.Or(request.Dir, lead.Dir)
	}
	return request, nil
}

// checkForkPlacement returns an error if member is a fork that cannot read the lead's transcript.
func (r *Roster) checkForkPlacement(member *Member) error {
	if member.Fork && (member.IsRemote() || r.IsRemote(r.Lead)) {
		return errkind.Usage.Errorf("%s cannot be a fork, because it or the lead runs on another host; omit fork", member.Name)
	}
	return nil
}
