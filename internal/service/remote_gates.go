package service

import (
	"context"
	"path/filepath"
	"slices"

	"teams/internal/hookexec"
	"teams/internal/pathutil"
	"teams/internal/remoteclone"
	"teams/team"
)

// gateCheckout is a clean checkout, on this machine or on the host of a remote member.
type gateCheckout interface {
	Dir() string
	ReplaceFile(relativePath string) error
	StageSince(ctx context.Context, parent string) error
	ExportIndex(ctx context.Context, commit string) (string, error)
}

type remoteCheckout struct {
	remoteclone.Checkout
	replaceFile func(relativePath string) error
}

func (c remoteCheckout) ReplaceFile(relativePath string) error { return c.replaceFile(relativePath) }

// withRemoteSite calls run with a site on the host of target's owner, so that none of the owner's code runs on this machine.
func (s *Service) withRemoteSite(ctx context.Context, target gateTarget, slotIndex int, run func(gateSite) error) error {
	return s.withClone(target.roster, target.owner, func(clone *remoteclone.Client) error {
		var site gateSite
		var rootDir string
		var err error
		if target.commit == "" {
			rootDir, err = clone.GetWorktreeDir(ctx)
		} else {
			site.checkout, err = prepareRemoteCheckout(ctx, clone, target, slotIndex)
			rootDir = site.checkout.Dir()
		}
		if err != nil {
			return err
		}
		member := target.roster.FindMember(target.owner)
		site.command.Dir = filepath.Join(rootDir, getProjectPath(target.roster, member.Dir))
		site.run = func(ctx context.Context, command hookexec.Command) hookexec.Result {
			return clone.RunCommand(ctx, remoteclone.Command{
				Line: command.Line, Args: command.Args, Dir: command.Dir, ProjectDir: rootDir, Stdin: command.Stdin,
				TimeoutMillis: command.Timeout.Milliseconds(), OmitMemberEnv: member.Env == nil,
				Script: findLocalScript(target.roster.Project, member.Dir, command),
			})
		}
		err = run(site)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return err
	})
}

func prepareRemoteCheckout(ctx context.Context, clone *remoteclone.Client, target gateTarget, slotIndex int) (remoteCheckout, error) {
	checkout, setupFailure, err := clone.PrepareCheckout(ctx, slotIndex, target.commit)
	replaceFile := func(relativePath string) error {
		return checkout.CopyScript(ctx, relativePath, filepath.Join(target.roster.Project, relativePath))
	}
	return remoteCheckout{Checkout: checkout, replaceFile: replaceFile}, newRefusal("in a clean checkout, ", setupFailure, err)
}

// installHook returns the path at which the site has the git hook at hookPath.
func (g gateSite) installHook(ctx context.Context, project, hookPath string) (string, error) {
	checkout, isRemote := g.checkout.(remoteCheckout)
	if !isRemote {
		return hookPath, nil
	}
	relativePath := ".git/hooks/pre-commit"
	if pathutil.IsWithin(project, hookPath) && !pathutil.IsWithin(filepath.Join(project, ".git"), hookPath) {
		relativePath = getProjectPath(&team.Roster{Project: project}, hookPath) // it can depend on its location
	}
	return filepath.Join(checkout.Dir(), relativePath), checkout.CopyScript(ctx, relativePath, hookPath)
}

// runRemoteHooks is runHooks in the worktree of a remote member.
func (s *Service) runRemoteHooks(ctx context.Context, roster *team.Roster, event hookEvent) (reason string) {
	err := s.withRemoteSite(ctx, gateTarget{roster: roster, owner: event.member}, 0, func(site gateSite) error {
		event.site = &site
		reason = s.runHooks(ctx, roster, event)
		return nil
	})
	if err != nil && ctx.Err() == nil {
		s.store.ReportWarning(ctx, "the "+event.name+" hooks did not run: "+err.Error())
	}
	return reason
}

// selectCheckOwner returns the member on whose host the team's check of jobs runs: a remote one, if there is one.
func selectCheckOwner(jobs []*completionJob) string {
	index := slices.IndexFunc(jobs, func(job *completionJob) bool { return job.request.roster.IsRemote(job.entry.Owner) })
	return jobs[max(index, 0)].entry.Owner
}
