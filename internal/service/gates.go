package service

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"teams/internal/hookexec"
	"teams/internal/logging"
	"teams/internal/pathutil"
	"teams/internal/worktree"
	"teams/team"
	"teams/team/store"
)

// refusalError is the verdict of a gate against a completion. Any other error is a failure to get a verdict.
type refusalError struct {
	reason string
	// isFromReviewer marks a completion that the reviewer sent back.
	isFromReviewer bool
}

func (e *refusalError) Error() string { return e.reason }

// newRefusal returns err if it is not nil, and otherwise a *refusalError of prefix and failure unless failure is "".
func newRefusal(prefix, failure string, err error) error {
	if err != nil || failure == "" {
		return err
	}
	return &refusalError{reason: prefix + failure}
}

// gateTarget selects the files on which a gate runs, and on whose behalf.
type gateTarget struct {
	roster *team.Roster
	owner  string
	// commit is tested in a clean checkout. If it is "", the gate runs in the owner's own directory.
	commit string
	// isLocal runs the gate on this machine even if the owner is remote.
	isLocal bool
}

// forTeamCheck returns the target with the project's top-level directory and without the
// owner's env, so that the team's check has one verdict for every member.
func (t gateTarget) forTeamCheck() gateTarget {
	t.roster = new(*t.roster)
	t.roster.Members = slices.Clone(t.roster.Members)
	if member := t.roster.FindMember(t.owner); member != nil {
		member.Dir = t.roster.Project
		member.Env = nil
	}
	return t
}

// gateSite is a prepared directory in which a gate can run.
type gateSite struct {
	command  hookexec.Command // has the working directory and the environment
	checkout gateCheckout     // nil if the gate runs in the owner's own directory
	run      func(context.Context, hookexec.Command) hookexec.Result
}

// withGateSite calls run while it holds one of the team's checkJobs slots.
func (s *Service) withGateSite(ctx context.Context, target gateTarget, run func(gateSite) error) error {
	slotIndex, lease, err := s.store.Leases().AcquireCheckSlot(ctx, target.roster.GetCheckJobs())
	if err != nil {
		return err
	}
	defer lease.Release()
	if !target.isLocal && target.roster.IsRemote(target.owner) {
		return s.withRemoteSite(ctx, target, slotIndex, run)
	}
	site := gateSite{command: s.buildMemberCommand(target.roster, target.owner), run: hookexec.Run}
	if target.owner != "" {
		token, revoke := s.store.RunState().IssueGateToken(target.owner)
		defer revoke()
		site.command.Env = append(site.command.Env, team.MemberVar+"="+target.owner, store.GateTokenVar+"="+token)
	}
	if target.commit != "" {
		if err := s.prepareCheckout(ctx, target, slotIndex, &site); err != nil {
			return err
		}
	}
	err = run(site)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (s *Service) prepareCheckout(ctx context.Context, target gateTarget, slotIndex int, site *gateSite) error {
	setup := worktree.Setup{Line: target.roster.Setup, Run: func(ctx context.Context, dir string) error {
		if err := s.runSetup(ctx, target.roster, target.owner, dir); err != nil {
			return newRefusal("in a clean checkout, ", err.Error(), ctx.Err())
		}
		return nil
	}}
	checkout, err := s.Repo(target.roster).PrepareCheckout(ctx, slotIndex, target.commit, setup)
	if err != nil {
		return err
	}
	site.checkout = checkout
	site.command.Dir = checkout.Dir()
	if member := target.roster.FindMember(target.owner); member != nil {
		site.command.Dir = filepath.Join(checkout.Dir(), getProjectPath(target.roster, member.Dir))
	}
	site.command.Env = append(site.command.Env, "PWD="+site.command.Dir)
	return os.MkdirAll(site.command.Dir, 0o700)
}

// getProjectPath returns path relative to the project, or "." if it is outside.
func getProjectPath(roster *team.Roster, path string) string {
	relativePath, err := filepath.Rel(roster.Project, path)
	if err != nil || !filepath.IsLocal(relativePath) {
		return "."
	}
	return relativePath
}

// runCheck runs the shell command line on target. failure describes its exit status and output, or is "" if it passed.
func (s *Service) runCheck(ctx context.Context, target gateTarget, line string) (failure string, err error) {
	err = s.withGateSite(ctx, target, func(site gateSite) error {
		site.command.Line = line
		if output := describeFailure(site.run(ctx, site.command)); output != "" {
			failure = fmt.Sprintf("check `%s` %s", line, output)
		}
		return nil
	})
	return failure, err
}

func describeFailure(result hookexec.Result) string {
	if result.Err == nil && result.ExitCode == 0 {
		return ""
	}
	return strings.TrimSpace(fmt.Sprintf("failed (%v)\n%s%s", getFailure(result), result.Stdout, result.Stderr))
}

// runTeamCheck returns a *refusalError if the team's check fails on target.
func (s *Service) runTeamCheck(ctx context.Context, target gateTarget) error {
	if target.roster.Check == "" {
		return nil
	}
	failure, err := s.runCheck(ctx, target.forTeamCheck(), target.roster.Check)
	return newRefusal("the team's ", failure, err)
}

// CheckCommit runs the team's check in a clean checkout of commit. failure describes its
// exit status and output, or is "" if it passed or the team has no check.
func (s *Service) CheckCommit(ctx context.Context, roster *team.Roster, commit string) (failure string, err error) {
	target := gateTarget{roster: roster, commit: commit, isLocal: true}
	if len(roster.Members) > 0 {
		target.owner = roster.Members[0].Name // for its index and ports, and so that the members' code does not act as the user
	}
	err = s.runTeamCheck(ctx, target)
	if refusal, isRefusal := errors.AsType[*refusalError](err); isRefusal {
		return refusal.reason, nil
	}
	return "", err
}

// runTaskGates runs the task's check, then the TaskCompleted hooks, on commit or else in the owner's directory.
func (s *Service) runTaskGates(ctx context.Context, roster *team.Roster, task *team.Task, commit string) error {
	target := gateTarget{roster: roster, owner: task.Owner, commit: commit}
	if line := task.Metadata.Check; line != "" {
		var failure string
		var err error
		if commit == "" {
			failure, err = s.runCheck(ctx, target, line)
		} else {
			failure, err = s.getWorkspace(roster, task.Owner).RunCheck(ctx, commit, line)
		}
		if err := newRefusal("its ", failure, err); err != nil {
			return err
		}
	}
	if len(roster.GetHooks(task.Owner).TaskCompleted) == 0 {
		return nil
	}
	return s.withGateSite(ctx, target, func(site gateSite) error {
		hooks, err := s.resolveHooks(ctx, target, site)
		if err != nil {
			return err
		}
		event := hookEvent{name: "TaskCompleted", hooks: hooks, member: task.Owner, task: task, site: &site}
		return newRefusal("a TaskCompleted hook refused it: ", s.runHooks(ctx, roster, event), nil)
	})
}

// runPreCommitHook runs the repository's pre-commit hook on change.Commit. It returns a
// revision with the tree that the hook has left in the index.
func (s *Service) runPreCommitHook(ctx context.Context, roster *team.Roster, owner string, change team.Change) (string, error) {
	revision := change.Commit
	hookPath, err := s.Repo(roster).FindPreCommitHook(ctx)
	if hookPath == "" || change.Commit == change.Base {
		return revision, err
	}
	target := gateTarget{roster: roster, owner: owner, commit: change.Commit}
	err = s.withGateSite(ctx, target.forTeamCheck(), func(site gateSite) error {
		if err := site.checkout.StageSince(ctx, change.Base); err != nil {
			return err
		}
		hookPath, err := site.installHook(ctx, roster.Project, hookPath)
		if err != nil {
			return err
		}
		site.command.Line = "/bin/sh" // which, like git, also runs a script that has no #! line
		site.command.Args = []string{"-c", `"$0"`, hookPath}
		if failure := describeFailure(site.run(ctx, site.command)); failure != "" {
			return newRefusal("the repository's pre-commit hook ", failure, nil)
		}
		revision, err = site.checkout.ExportIndex(ctx, change.Commit)
		return err
	})
	return revision, err
}

// removeCheckouts deletes the clean checkouts of an ended team, and its copy of the repository's configuration.
func (s *Service) removeCheckouts(roster *team.Roster) {
	if dir := s.Repo(roster).ChecksDir(); pathutil.Exists(dir) {
		logging.WarnOnError(os.RemoveAll(dir), "remove checkouts")
	}
}
