package service

import (
	"cmp"
	"fmt"
	"os"

	"teams/internal/hookexec"
	"teams/internal/logging"
	"teams/team"
)

// buildMemberCommand returns a command with the working directory and environment
// of the member name, or of the project if name is not a member.
func (s *Service) buildMemberCommand(roster *team.Roster, name string) hookexec.Command {
	command := hookexec.Command{Dir: roster.Project, Env: os.Environ()}
	if member := roster.FindMember(name); member != nil {
		command.Dir = s.store.WorkDir(roster, *member)
		env, err := member.ExpandEnv(os.LookupEnv)
		logging.DebugOnError(err, "expand member environment", "member", name)
		for key, value := range env {
			command.Env = append(command.Env, key+"="+value)
		}
	}
	command.Env = append(command.Env,
		"CLAUDE_PROJECT_DIR="+roster.Project,
		"PWD="+command.Dir,
		team.TeamVar+"="+s.Name(),
		team.StateDirVar+"="+s.store.Location().StateDir,
	)
	command.Env = append(command.Env, s.buildIndexEnv(roster, name)...)
	return command
}

// getFailure returns the error, or else the exit code, of a command that did not succeed.
func getFailure(result hookexec.Result) error {
	return cmp.Or(result.Err, fmt.Errorf("exit %d", result.ExitCode))
}
