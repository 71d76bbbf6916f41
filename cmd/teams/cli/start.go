package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"teams/backends"
	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/internal/sanitize"
	"teams/launcher"
	"teams/settings"
	"teams/team"
)

// startFlags are the flags of `teams up` and `teams run`.
type startFlags struct {
	request launcher.Request
	dryRun  bool
}

// plannedTeam is the result of --dry-run.
type plannedTeam struct {
	Name      string          `json:"name"`
	Mode      backends.Mode   `json:"mode"`
	Reason    string          `json:"reason"`
	Lead      string          `json:"lead"`
	Goal      string          `json:"goal"`
	Members   []plannedMember `json:"members"`
	TaskCount int             `json:"tasks"`
}

type plannedMember struct {
	Name    string     `json:"name"`
	Agent   team.Agent `json:"agent"`
	Model   string     `json:"model,omitzero"`
	Command []string   `json:"command,omitempty"`
	Dir     string     `json:"dir"`
	team.Placement
	Permission team.PermissionMode `json:"permissionMode,omitzero"`
	Worktree   bool                `json:"worktree,omitzero"`
	Brief      string              `json:"brief,omitzero"`
}

func (s *startFlags) register(cmd *cobra.Command) {
	request := &s.request
	flags := cmd.Flags()
	flags.StringVar(&request.Preset, "preset", "", "built-in team: review, debug, explore or build")
	flags.StringVarP(&request.File, "file", "f", "", "team file (default: the project's teams.yaml, if any)")
	flags.StringArrayVar(&request.Members, "member", nil, "teammate, as `NAME[=BRIEF]`; repeatable")
	flags.BoolVar(&request.Continue, "continue", false, "start the lead from a copy of this directory's latest Claude Code conversation")
	flags.StringVar(&request.FromSession, "from-session", "", "start the lead from a copy of the Claude Code conversation `ID`")
	flags.StringVar(&request.Name, "name", "", "team name (default: derived from the project's name)")
	flags.StringVar(&request.Agent, "agent", "", "claude (default), codex, opencode or gemini")
	flags.StringVar(&request.Model, "model", "", "default model of the members")
	flags.StringArrayVar(&request.Fallbacks, "fallback", nil,
		"`MODEL|AGENT[:MODEL]` that takes over at a usage limit, or after an outage of 2 minutes; repeatable")
	flags.StringVar(&request.Permission, "permission-mode", "", "the lead's permission mode, which teammates inherit")
	flags.BoolVar(&request.SkipPermissions, "dangerously-skip-permissions", false, "bypass all permission prompts for every member")
	flags.StringArrayVar(&request.Allow, "allow", nil, "allow `RULE`, such as 'Bash(npm test *)', for every member; repeatable")
	flags.BoolVar(&request.Worktrees, "worktrees", false, "run each teammate in its own git worktree")
	flags.StringVar(&request.Setup, "setup", "", "shell command that runs in each new worktree before its member starts")
	flags.StringVar(&request.Check, "check", "", "shell command that must exit 0 before any task can be completed")
	flags.StringVar(&request.Reviewer, "reviewer", "", "member, or human, that approves each task before it is merged")
	flags.IntVar(&request.MaxMembers, "max-members", 0, "team size up to which agents may spawn, including the lead (default 8, at most 256)")
	bindHostOptions(flags, &request.HostOptions)
	bindRunOptions(cmd, &request.RunOptions)
	flags.BoolVar(&s.dryRun, "dry-run", false, "validate and print the team without starting it")
	registerFlagCompletion(cmd, "preset", newStaticCompleter(settings.ListPresets()...))
	registerFlagCompletion(cmd, "agent", newAgentCompleter())
	registerFlagCompletion(cmd, "permission-mode", newPermissionCompleter())
	cmd.ValidArgsFunction = cobra.NoFileCompletions
}

// buildStartRequest completes request, which holds the flags, with the arguments and the working directory.
func (a *app) buildStartRequest(cmd *cobra.Command, args []string, request launcher.Request) (launcher.Request, error) {
	emptyFlagErr := rejectEmptyFlags(cmd, "preset", "file", "setup", "check", "reviewer", "from-session")
	if err := cmp.Or(rejectZeroFlags(cmd, "max-members"), emptyFlagErr); err != nil {
		return request, err
	}
	if dashIndex := cmd.ArgsLenAtDash(); dashIndex >= 0 {
		request.Args = args[dashIndex:]
		args = args[:dashIndex]
	}
	request.Goal = strings.Join(args, " ")
	request.Name = cmp.Or(request.Name, a.teamName)
	workingDirectory, err := os.Getwd()
	request.Dir = workingDirectory
	return request, err
}

func (a *app) startTeam(ctx context.Context, request launcher.Request, dryRun bool) error {
	goal, err := readTextArg("the goal", request.Goal)
	if err != nil {
		return err
	}
	request.Goal = goal
	if !dryRun && isTerminal(os.Stdin) && isTerminal(os.Stderr) {
		request.ConfirmTrust = promptForTrust
	}
	plan, err := launcher.Prepare(ctx, identity.ResolveWithoutTeam(), request)
	if err != nil {
		return err
	}
	for _, warning := range plan.Warnings {
		printWarning(warning)
	}
	if dryRun {
		return a.printPlan(plan)
	}
	printModeReason(plan.Selection)
	return a.launchTeam(ctx, request.Detach, plan.Up)
}

// promptForTrust asks on the terminal, and records the trust if the user agrees.
func promptForTrust(requests []settings.TrustRequest) error {
	fmt.Fprint(os.Stderr, sanitize.Text(launcher.DescribeTrustRequests(requests)), "Trust this, and start the team? [y/N] ")
	line, err := bufio.NewReader(os.Stdin).ReadString('\n')
	if err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("reading the answer to the trust prompt: %w", err)
	}
	if answer := strings.ToLower(strings.TrimSpace(line)); answer != "y" && answer != "yes" {
		return errkind.Denied.Errorf("not trusted, so nothing was started")
	}
	return settings.GrantTrust(requests)
}

func (a *app) printPlan(plan *launcher.Plan) error {
	roster := plan.Spec.Roster
	planned := plannedTeam{
		Name: plan.Name, Mode: plan.Selection.Mode, Reason: plan.Selection.Reason,
		Lead: roster.Lead, Goal: roster.Goal, TaskCount: len(plan.Spec.Tasks),
	}
	lines := []string{
		fmt.Sprintf("Team %s would start with %d task(s), in %s, because %s.", planned.Name, planned.TaskCount, planned.Mode, planned.Reason),
	}
	for _, member := range roster.Members {
		planned.Members = append(planned.Members, plannedMember{
			Name: member.Name, Agent: member.Agent, Model: member.Model, Command: member.Command,
			Dir: member.Dir, Permission: member.Permission, Worktree: member.Worktree, Brief: member.Brief,
			Placement: member.Placement,
		})
		fields := []string{string(member.Agent), member.Model, string(member.Permission), member.Host}
		details := strings.Join(append(fields, member.Command...), " ")
		lines = append(lines, fmt.Sprintf("  %-16s %s", member.Name, strings.Join(strings.Fields(details), " ")))
	}
	return a.printResult(planned, lines...)
}
