package supervisor

import (
	"context"
	"slices"
	"time"

	"teams/internal/prompt"
	"teams/launcher/supervisor/runner"
	"teams/team"
	"teams/team/store"
)

// leadSessionTimeout bounds the wait for the ID of the lead's session, which lags behind its first reply.
const leadSessionTimeout = 10 * time.Second

// configureFork keeps a fork out of the lead's files and, at its first start, sets the session to copy.
func (s *session) configureFork(ctx context.Context, roster *team.Roster, state MemberState, config *runner.AttemptConfig) error {
	if state.Record.SessionID == "" && state.Record.TurnCount == 0 && state.Agent == team.Claude {
		config.ForkedSessionID = s.member.SourceSessionID
	}
	lead := roster.FindMember(roster.Lead)
	if !s.member.Fork || config.IsLead || lead == nil {
		return nil
	}
	if s.member.Worktree && config.Policy != nil {
		config.Policy.ProtectedDirs = []string{roster.Project, s.store.WorkDir(roster, *lead)}
	}
	if state.Record.SessionID != "" || state.Record.TurnCount > 0 {
		return nil
	}
	status, err := s.waitForLeadSession(ctx, lead.Name)
	if err != nil {
		return err
	}
	if status.SessionID == "" || status.Choice.Agent != s.member.Agent {
		s.reportWarning(ctx, "%s starts with only its brief, because the lead has no %s session to fork", s.member.Name, s.member.Agent)
		return nil
	}
	config.ForkedSessionID = status.SessionID
	if s.member.Agent != team.Claude { // the prefix includes the lead's system prompt, which names the members at its start
		initialRoster := *roster
		initialRoster.Members = slices.DeleteFunc(slices.Clone(roster.Members), func(member team.Member) bool { return member.AddedBy != "" })
		config.SystemPrompt = prompt.SystemPrompt(s.teamName, &initialRoster, *lead)
	}
	return nil
}

// waitForLeadSession returns the lead's status once it has a session ID, or after leadSessionTimeout.
func (s *session) waitForLeadSession(ctx context.Context, leadName string) (team.Status, error) {
	changes, stop, err := s.store.Watch(store.TopicStatus)
	if err != nil {
		return team.Status{}, err
	}
	defer stop()
	timeout := time.After(leadSessionTimeout)
	for {
		status := s.store.ReadStatus(leadName)
		if status.SessionID != "" {
			return status, nil
		}
		select {
		case <-changes:
		case <-timeout:
			return status, nil
		case <-ctx.Done():
			return status, ctx.Err()
		}
	}
}
