package service

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"teams/internal/hookexec"
	"teams/internal/identity"
	"teams/internal/logging"
	"teams/internal/pathutil"
	"teams/internal/shell"
	"teams/team"
)

const (
	blockingExitCode = 2
	noReason         = "(it gave no reason)"
)

// hookEvent is one occurrence of a team hook event.
type hookEvent struct {
	name   string
	hooks  []team.Hook
	member string
	task   *team.Task // nil for TeammateIdle
	// site, if set, replaces the working directory and environment of member.
	site *gateSite
}

// hookInput is the JSON that Claude Code passes to its team hooks on stdin.
type hookInput struct {
	SessionID       string              `json:"session_id"`
	TranscriptPath  string              `json:"transcript_path"`
	Cwd             string              `json:"cwd"`
	PermissionMode  team.PermissionMode `json:"permission_mode"`
	EventName       string              `json:"hook_event_name"`
	TeamName        string              `json:"team_name"`
	TeammateName    string              `json:"teammate_name"`
	TaskID          string              `json:"task_id,omitzero"`
	TaskSubject     string              `json:"task_subject,omitzero"`
	TaskDescription *string             `json:"task_description,omitzero"`
}

// hookOutput is the JSON that a hook may print when it exits 0.
type hookOutput struct {
	Continue   *bool  `json:"continue"`
	StopReason string `json:"stopReason"`
	Decision   string `json:"decision"`
	Reason     string `json:"reason"`
}

// runHooks returns the reason of the first hook that blocks event, or "". It also
// returns "" if ctx ends, which the caller must check.
func (s *Service) runHooks(ctx context.Context, roster *team.Roster, event hookEvent) string {
	if len(event.hooks) == 0 {
		return ""
	}
	command := s.buildMemberCommand(roster, event.member)
	run := hookexec.Run
	if event.site != nil {
		command = event.site.command
		run = event.site.run
	} else if roster.IsRemote(event.member) {
		return s.runRemoteHooks(ctx, roster, event)
	}
	input, err := json.Marshal(s.buildHookInput(event, command.Dir), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return "cannot encode its input: " + err.Error()
	}
	command.Stdin = append(input, '\n')
	memberEnv := command.Env
	for _, hook := range event.hooks {
		command.Env = hook.AppendEnv(memberEnv)
		command.Line = s.resolveHookCommand(roster, event.member, hook)
		command.Args = hook.Args
		command.Timeout = time.Duration(hook.Timeout * float64(time.Second))
		result := run(ctx, command)
		if ctx.Err() != nil {
			return ""
		}
		if reason := s.interpretHookResult(ctx, roster, event, hook, result); reason != "" {
			return reason
		}
	}
	return ""
}

func (s *Service) buildHookInput(event hookEvent, workDir string) hookInput {
	status := s.store.Statuses().Read(event.member)
	input := hookInput{
		SessionID:      status.SessionID,
		TranscriptPath: s.store.FindTranscript(status.SessionID),
		Cwd:            workDir,
		PermissionMode: cmp.Or(status.Permission, team.Manual),
		EventName:      event.name,
		TeamName:       s.Name(),
		TeammateName:   event.member,
	}
	if event.task != nil {
		input.TaskID = event.task.ID
		input.TaskSubject = event.task.Subject
		input.TaskDescription = &event.task.Description
	}
	return input
}

// interpretHookResult returns the reason if result blocks event, by Claude Code's rules.
func (s *Service) interpretHookResult(
	ctx context.Context, roster *team.Roster, event hookEvent, hook team.Hook, result hookexec.Result,
) string {
	stderr := strings.TrimSpace(result.Stderr)
	if result.ExitCode == blockingExitCode {
		return cmp.Or(stderr, strings.TrimSpace(result.Stdout), noReason)
	}
	// A hook that gave no verdict must not let a task be completed unchecked.
	if result.Err != nil && event.name == "TaskCompleted" {
		return strings.TrimSpace(fmt.Sprintf("%v\n%s", result.Err, stderr))
	}
	if result.Err != nil || result.ExitCode != 0 {
		s.store.ReportWarning(ctx, fmt.Sprintf("the %s hook `%s` failed and did not block: %v %s",
			event.name, hook.Command, getFailure(result), team.Truncate(stderr, 500)))
		return ""
	}
	var output hookOutput
	if json.Unmarshal([]byte(result.Stdout), &output) != nil {
		return "" // plain text is valid output, and has no effect
	}
	if output.Continue != nil && !*output.Continue {
		reason := cmp.Or(output.StopReason, noReason)
		s.stopMemberForHook(ctx, roster, event, reason)
		return reason
	}
	if output.Decision == "block" {
		return cmp.Or(output.Reason, noReason)
	}
	return ""
}

func (s *Service) stopMemberForHook(ctx context.Context, roster *team.Roster, event hookEvent, reason string) {
	if roster.FindMember(event.member) == nil || event.member == roster.Lead {
		return
	}
	s.notify(ctx, roster.EscalationTarget(event.member), fmt.Sprintf("A %s hook stopped %s: %s", event.name, event.member, reason))
	_, err := s.RequestStop(ctx, identity.System(), event.member)
	logging.WarnOnError(err, "stop member for hook", "member", event.member)
}

// resolveHookCommand makes a relative program path, such as ./scripts/lint.sh,
// absolute. It searches from the member's directory up to the project's root, in
// the worktree and then in the checkout, which also has uncommitted scripts.
func (s *Service) resolveHookCommand(roster *team.Roster, memberName string, hook team.Hook) string {
	program := hook.Command
	if hook.Args == nil {
		program = program[:strings.IndexAny(program+" ", " \t\n;|&<>")]
	}
	member := roster.FindMember(memberName)
	if member == nil || member.IsRemote() || !strings.Contains(program, "/") || filepath.IsAbs(program) {
		return hook.Command
	}
	for _, inWorktree := range []bool{member.Worktree, false} {
		for _, directory := range listDirectoriesUpTo(member.Dir, roster.Project) {
			base := s.store.WorkDir(roster, team.Member{Name: member.Name, Dir: directory, Worktree: inWorktree})
			if !pathutil.Exists(filepath.Join(base, program)) {
				continue
			}
			if hook.Args == nil {
				base = shell.Quote(base)
			}
			return base + "/" + hook.Command
		}
	}
	return hook.Command
}

// listDirectoriesUpTo returns directory, its ancestors inside project, and project.
func listDirectoriesUpTo(directory, project string) []string {
	directories := []string{directory}
	for directory != project && directory != "/" && pathutil.IsWithin(project, directory) {
		directory = filepath.Dir(directory)
		directories = append(directories, directory)
	}
	return append(directories, project)
}
