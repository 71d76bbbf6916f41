package launcher

import (
	"strings"

	"teams/internal/agent/claude"
	"teams/internal/errkind"
	"teams/team"
)

// ConversationOptions selects an existing Claude Code conversation, a copy of which becomes the lead.
type ConversationOptions struct {
	// Continue selects the most recent conversation in the command's working directory.
	Continue    bool
	FromSession string
}

func (o ConversationOptions) selectsConversation() bool { return o.Continue || o.FromSession != "" }

// applyConversation sets the session that the lead of roster starts as a copy of.
func (r Request) applyConversation(roster *team.Roster) error {
	if !r.selectsConversation() {
		return nil
	}
	if r.Continue && r.FromSession != "" {
		return errkind.Usage.Errorf("give --continue or --from-session, not both")
	}
	lead, err := prepareExistingLead(roster)
	if err != nil {
		return err
	}
	if r.Continue {
		lead.SourceSessionID, err = claude.FindLatestConversation(*lead, r.Dir)
		return err
	}
	lead.SourceSessionID = strings.ToLower(r.FromSession)
	return claude.CheckConversation(*lead, lead.SourceSessionID)
}

// prepareExistingLead returns the lead of roster, or an error if an existing Claude Code conversation cannot be that lead.
func prepareExistingLead(roster *team.Roster) (*team.Member, error) {
	lead := roster.FindMember(roster.Lead)
	switch {
	case lead == nil:
		return nil, errkind.Usage.Errorf("this team has no lead to continue the conversation; give a goal")
	case lead.Agent != team.Claude:
		return nil, errkind.Usage.Errorf(
			"only a Claude Code lead can continue a Claude Code conversation, and the agent of %s is %s", lead.Name, lead.Agent)
	case lead.IsRemote():
		return nil, errkind.Usage.Errorf("%s runs on %s, and the conversation is on this machine; remove its host", lead.Name, lead.Host)
	}
	lead.Role.IsSystemPrompt = false // the conversation keeps its own
	return lead, nil
}
