package cli

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/internal/service"
	"teams/launcher"
	"teams/team"
)

type spawnFlags struct {
	request         launcher.SpawnRequest
	shellCommand    string
	envAssignments  []string
	claim           bool
	skipPermissions bool
}

func (a *app) newSpawnCommand() *cobra.Command {
	var options spawnFlags
	cmd := &cobra.Command{
		Use:   "spawn NAME [BRIEF] [-- COMMAND]",
		Short: "Add a teammate to the running team",
		Long: `Starts a teammate, and returns once it is ready. It inherits the lead's current
permission mode. If NAME is a stopped member, that member is restarted with its agent
session; if it has no session, it can be redefined. A BRIEF of - is read from stdin.`,
		Example: `  teams spawn docs "Document each task that is completed"
  teams spawn second --agent codex "Review the others' work"
  teams spawn watcher -- ./scripts/watch.sh`,
		Args:              rangeArgs(1, unlimitedArgs),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			request, err := options.buildRequest(cmd, args)
			if err != nil {
				return err
			}
			return a.spawnMember(cmd.Context(), request)
		},
	}
	member := &options.request.Member
	flags := cmd.Flags()
	flags.StringVar(&options.request.Agent, "agent", "", "claude, codex, opencode, gemini, or acp with a command (default: the team's)")
	flags.StringVar(&member.Model, "model", "", "model name")
	flags.StringVar(&member.Role.Name, "role", "", "name of a Claude Code agent definition, such as Explore or kit:critic")
	flags.StringVar(&member.Dir, "dir", "", "working directory")
	flags.StringArrayVar(&options.envAssignments, "env", nil, "environment variable, as `KEY=value`; repeatable")
	flags.StringVar(&options.shellCommand, "command", "", "shell command to run instead of an agent")
	flags.StringVar(&options.request.Permission, "permission-mode", "", "permission mode (default: the lead's)")
	flags.BoolVar(&options.skipPermissions, "dangerously-skip-permissions", false, "bypass all permission prompts")
	bindPlacement(flags, &member.Placement, "`HOST` (default: the team's with the fewest members)")
	flags.BoolVar(&member.Worktree, "worktree", false, "run in a separate git worktree")
	flags.BoolVar(&member.MaySpawn, "may-spawn", false, "allow the teammate to spawn helpers")
	flags.BoolVar(&member.Fork, "fork", false, "start from a copy of the lead's conversation, which is read from the prompt cache")
	flags.StringVar((*string)(&member.Context), "context", "", "auto, keep or fresh: when a task starts a new context (default: the team's)")
	flags.BoolVar(&options.claim, "claim", true, "allow the teammate to claim unassigned tasks")
	registerFlagCompletion(cmd, "agent", newAgentCompleter())
	registerFlagCompletion(cmd, "permission-mode", newPermissionCompleter())
	return cmd
}

func (s *spawnFlags) buildRequest(cmd *cobra.Command, args []string) (launcher.SpawnRequest, error) {
	request := s.request
	member := &request.Member
	if err := rejectEmptyFlags(cmd, "command"); err != nil {
		return request, err
	}
	if dashIndex := cmd.ArgsLenAtDash(); dashIndex > 0 && dashIndex < len(args) {
		member.Command = args[dashIndex:]
		args = args[:dashIndex]
	}
	if s.shellCommand != "" {
		if member.Command != nil {
			return request, errkind.Usage.Errorf("--command conflicts with the command after --; give one of them")
		}
		member.Command = []string{"sh", "-c", s.shellCommand}
	}
	member.Name = args[0]
	member.AssignedOnly = !s.claim
	var err error
	request.Permission, err = s.resolvePermission()
	if err != nil {
		return request, err
	}
	if member.PodTemplate != "" {
		member.PodTemplate, err = filepath.Abs(member.PodTemplate)
		if err != nil {
			return request, err
		}
	}
	member.Env, err = parseEnvAssignments(s.envAssignments)
	if err != nil {
		return request, err
	}
	member.Brief, err = readTextArg("the brief", strings.Join(args[1:], " "))
	if err != nil || member.Dir == "" {
		return request, err
	}
	member.Dir, err = filepath.Abs(member.Dir)
	return request, err
}

// resolvePermission combines --permission-mode and --dangerously-skip-permissions.
func (s *spawnFlags) resolvePermission() (string, error) {
	if !s.skipPermissions {
		return s.request.Permission, nil
	}
	permission, err := team.ParsePermissionMode(cmp.Or(s.request.Permission, string(team.Bypass)))
	if err == nil && permission != team.Bypass {
		return "", errkind.Usage.Errorf("--dangerously-skip-permissions contradicts --permission-mode %s", permission)
	}
	return string(permission), err
}

// parseEnvAssignments returns nil if assignments is empty.
func parseEnvAssignments(assignments []string) (map[string]string, error) {
	if len(assignments) == 0 {
		return nil, nil
	}
	variables := map[string]string{}
	for _, assignment := range assignments {
		name, value, found := strings.Cut(assignment, "=")
		if !found || name == "" {
			return nil, errkind.Usage.Errorf("--env takes KEY=value, not %.40q", assignment)
		}
		variables[name] = value
	}
	return variables, nil
}

func (a *app) spawnMember(ctx context.Context, request launcher.SpawnRequest) error {
	svc, caller, err := a.resolveTeamAndCaller(ctx)
	if err != nil {
		return err
	}
	spawnedMembers, err := launcher.Spawn(ctx, svc, caller, []launcher.SpawnRequest{request})
	if err != nil {
		return err
	}
	if err := launcher.WaitForStart(ctx, svc, spawnedMembers); err != nil {
		return err
	}
	return a.printMember(ctx, svc, caller, spawnedMembers[0].Name, "has joined team "+svc.Name()+".")
}

// printMember prints the view of the member with name, or a sentence that ends with predicate.
func (a *app) printMember(ctx context.Context, svc *service.Service, caller identity.Caller, name, predicate string) error {
	view, err := svc.GetView(ctx, caller)
	if err != nil {
		return err
	}
	for _, member := range view.Members {
		if member.Name == name {
			return a.printResult(member, strings.TrimSpace(fmt.Sprintf("%s %s %s", name, predicate, member.Detail)))
		}
	}
	return errkind.NotFound.Errorf("%s is no longer on the roster", name)
}
