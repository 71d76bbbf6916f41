package cli

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"teams/internal/errkind"
	"teams/internal/remotecmd"
	"teams/team"
)

// checkForwardedCommand confines a remote member's command, which runs on the launching machine,
// to its team: it must read and write none of that machine's other files. A command that is not
// listed here is refused.
func checkForwardedCommand(cmd *cobra.Command, args []string) error {
	if !remotecmd.IsForwarded() {
		return nil
	}
	switch strings.TrimPrefix(cmd.CommandPath(), "teams ") {
	case "teams", "help", "status", "log", "report", "diff", "peek", "send", "inbox", "approve", "deny",
		"spawn", "stop", "interrupt", "restart", "pause", "wait", "lead", "down", "goal", "rules", "rules list",
		"task", "task add", "task list", "task show", "task claim", "task done", "task fail", "task retry", "task release",
		"task update", "task rm":
	case "task import":
		if len(args) != 1 || args[0] != "-" {
			return errkind.Denied.Errorf("on another host, give the file on stdin: `teams task import - < FILE`")
		}
	default:
		return errkind.Denied.Errorf("`%s` is not available to a member on another host; only the user can run it, on the launching machine",
			cmd.CommandPath())
	}
	for _, name := range []string{"output", "file"} {
		if cmd.Flags().Changed(name) {
			return errkind.Denied.Errorf("--%s is not available to a member on another host; redirect stdin or stdout instead", name)
		}
	}
	return nil
}

// checkForwardedTeam refuses a remote member's access to any team but its own.
func checkForwardedTeam(teamName string) error {
	if ownTeam := os.Getenv(team.TeamVar); remotecmd.IsForwarded() && !strings.EqualFold(teamName, ownTeam) {
		return errkind.Denied.Errorf("this runs inside a member of team %s, which cannot access team %.80q", ownTeam, teamName)
	}
	return nil
}
