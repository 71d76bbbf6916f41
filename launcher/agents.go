package launcher

import (
	"cmp"
	"fmt"
	"os"

	"teams/internal/agent"
	"teams/internal/agent/acp"
	"teams/internal/agent/claude"
	"teams/internal/agent/codex"
	"teams/internal/agent/opencode"
	"teams/internal/errkind"
	"teams/launcher/remote"
	"teams/team"
)

// GetAdapter returns the adapter for a kind of agent, or nil for a command member.
func GetAdapter(kind team.Agent) agent.Adapter {
	switch kind {
	case team.Claude:
		return claude.Adapter{}
	case team.Codex:
		return codex.Adapter{}
	case team.OpenCode:
		return opencode.Adapter{}
	case team.Gemini, team.ACP:
		return acp.Adapter{}
	default:
		return nil
	}
}

// validateMember refuses a member that could not start, or not with its settings.
func validateMember(roster *team.Roster, member *team.Member) error {
	expanded := *member // the roster must keep the references
	var err error
	expanded.Env, err = member.ExpandEnv(os.LookupEnv)
	if err := cmp.Or(err, validateProgram(roster, &expanded), validateFallbacks(roster, expanded)); err != nil {
		return fmt.Errorf("member %s: %w", member.Name, err)
	}
	return nil
}

func validateProgram(roster *team.Roster, member *team.Member) error {
	if err := checkCostReporting(roster, member); err != nil {
		return err
	}
	var err error
	switch adapter := GetAdapter(member.Agent); {
	case member.IsRemote(): // its host checks its programs
		err = cmp.Or(remote.Validate(roster, *member), member.CheckRoleFields(), checkMemberTrust(roster, *member))
	case adapter != nil:
		err = cmp.Or(adapter.Validate(*member), member.CheckRoleFields(), checkMemberTrust(roster, *member))
	case len(member.Command) == 0:
		err = errkind.Usage.Errorf("its command is empty")
	default:
		err = agent.Program{Name: member.Command[0]}.CheckInstalled(*member)
	}
	return err
}
