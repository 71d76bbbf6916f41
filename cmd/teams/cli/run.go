package cli

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"teams/internal/errkind"
	"teams/internal/logging"
	"teams/launcher"
	"teams/settings"
	"teams/team"
)

// stdinPollTimeout is how long `teams run` with a team file waits for an implicit goal on stdin.
const stdinPollTimeout = time.Second

func (a *app) newRunCommand() *cobra.Command {
	var options startFlags
	cmd := &cobra.Command{
		Use:   "run [GOAL] [-- AGENT-ARGS]",
		Short: "Run a team headless to completion, for scripts and CI",
		Long: `Runs a team until no work remains. Progress goes to stderr, and the lead's final
message to stdout. With --json, stdout has one event per line and then a result.
It exits 0 only if every task is completed and the lead has given its final answer.
After a call was denied for lack of an approver, the lead must also confirm the goal.

The goal can be given on stdin. If there is no goal and the team file has no lead,
no lead is started.`,
		Example: `  teams run "Review the last commit" --preset review --timeout 20m > review.md
  echo "Explain the build" | teams run`,
		RunE: func(cmd *cobra.Command, args []string) error {
			request, err := a.buildStartRequest(cmd, args, options.request)
			if err != nil {
				return err
			}
			if request.Detach {
				return errkind.Usage.Errorf("`teams run` cannot detach; use `teams up --teammate-mode headless --detach`")
			}
			request.ExitWhenDone = true
			if request.Goal == "" && shouldReadGoalFromStdin(request) {
				request.Goal = "-"
			}
			return a.startTeam(cmd.Context(), request, options.dryRun)
		},
	}
	options.register(cmd)
	cmd.Flags().StringVar(&options.request.OutputSchema, "output-schema", "", "JSON Schema `FILE` that the lead's answer must match")
	cmd.Flags().Lookup("detach").Hidden = true
	return cmd
}

// shouldReadGoalFromStdin reports whether to read the goal from stdin although no "-" was given.
// With a team file the goal is optional, so the wait on a pipe that CI left open is bounded.
func shouldReadGoalFromStdin(request launcher.Request) bool {
	if isTerminal(os.Stdin) {
		return false
	}
	if request.File == "" && (request.Preset != "" || settings.FindTeamFile(request.Dir, team.FindProjectRoot(request.Dir)) == "") {
		return true
	}
	for {
		readyCount, err := unix.Poll([]unix.PollFd{{Fd: int32(unix.Stdin), Events: unix.POLLIN}}, int(stdinPollTimeout.Milliseconds()))
		if errors.Is(err, unix.EINTR) {
			continue
		}
		logging.WarnOnError(err, "poll stdin")
		if err == nil && readyCount == 0 {
			printWarning(fmt.Sprintf("stdin had no data within %s, so no goal is read from it; give - as the goal to wait", stdinPollTimeout))
		}
		return readyCount > 0
	}
}
