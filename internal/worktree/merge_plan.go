package worktree

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"teams/internal/errkind"
)

// maxSquashCandidates bounds the commits that are searched for a squash merge by another program.
const maxSquashCandidates = 20

// mergePlan is the part of the integration branch that the commit head lacks.
type mergePlan struct {
	appliedChange // of start..tip, to head

	head, start, tip string
	commits          []loggedCommit
	// sharesHistory means that start is the merge base of head and tip, so an ordinary merge applies only start..tip.
	sharesHistory bool
	// isEmpty means that head has every change.
	isEmpty bool
}

func (r Repo) planMerge(ctx context.Context, head string) (mergePlan, error) {
	history, err := r.ResolveHistory(ctx)
	if errkind.KindOf(err) == errkind.NotFound {
		return mergePlan{isEmpty: true}, nil
	}
	if err != nil {
		return mergePlan{}, err
	}
	git := r.projectGit()
	mergeBase, err := git.readOutput(ctx, "merge-base", head, history.Tip)
	if err != nil && !hasExitCode(err, 1) {
		return mergePlan{}, err
	}
	plan := mergePlan{head: head, tip: history.Tip}
	plan.start, err = r.findMergeStart(ctx, history, head, mergeBase)
	if err != nil {
		return mergePlan{}, err
	}
	plan.sharesHistory = plan.start == mergeBase
	plan.commits, err = git.logCommits(ctx, plan.start, plan.tip)
	if len(plan.commits) == 0 || err != nil {
		return mergePlan{isEmpty: true}, err
	}
	plan.appliedChange, plan.isEmpty, err = git.applyUnlessContained(ctx, Change{From: plan.start, To: plan.tip}, head)
	return plan, err
}

// applyUnlessContained is applyChange, and also reports whether onto already has the change.
func (g gitClient) applyUnlessContained(ctx context.Context, change Change, onto string) (appliedChange, bool, error) {
	applied, err := g.applyChange(ctx, change, onto)
	if err != nil {
		return appliedChange{}, false, err
	}
	tree, err := g.readOutput(ctx, "rev-parse", onto+"^{tree}")
	return applied, applied.tree == tree && len(applied.conflicts) == 0, err
}

// findMergeStart returns the latest commit of history whose changes head has received: the
// base, mergeBase, or the tip at an earlier Merge whose result head contains.
func (r Repo) findMergeStart(ctx context.Context, history History, head, mergeBase string) (string, error) {
	git := r.projectGit()
	deliveredTips, err := git.readOutput(ctx, "for-each-ref", "--merged="+head, "--format=%(refname:lstrip=-2)", r.getDeliveryRefPrefix())
	if err != nil {
		return "", err
	}
	start := history.Base
	for _, name := range strings.Fields(mergeBase + " " + deliveredTips) {
		candidate, _, _ := strings.Cut(name, "/")
		isLater, err := git.isAncestor(ctx, start, candidate)
		if err != nil {
			return "", err
		}
		if isLater {
			start = candidate
		}
	}
	return start, nil
}

// getDeliveryRefPrefix starts the refs TIP/RESULT, each of which records that Merge applied the changes up to TIP as the commit RESULT.
func (r Repo) getDeliveryRefPrefix() string { return r.getPrivateRefPrefix() + "merged/" }

func (r Repo) recordDelivery(ctx context.Context, tip, result string) error {
	return r.projectGit().run(ctx, "update-ref", r.getDeliveryRefPrefix()+tip+"/"+result, result)
}

// CountUnmergedCommits counts the integration branch's commits whose changes the user has not
// received: by any kind of merge into HEAD, or by Merge into another branch.
func (r Repo) CountUnmergedCommits(ctx context.Context) (commitCount int, err error) {
	commitCount, err = r.countUnreachableCommits(ctx, r.integrationRef())
	if commitCount == 0 {
		return 0, err
	}
	plan, err := r.planMerge(ctx, "HEAD")
	if err != nil {
		return commitCount, err
	}
	if plan.isEmpty {
		return 0, nil
	}
	isDelivered, err := r.isOnOtherBranch(ctx, plan)
	if !isDelivered && err == nil {
		isDelivered, err = r.isSquashedIntoHead(ctx, plan)
	}
	if isDelivered {
		return 0, err
	}
	return len(plan.commits), err
}

// isOnOtherBranch reports whether a branch that is not the team's contains the result of merging plan.tip.
func (r Repo) isOnOtherBranch(ctx context.Context, plan mergePlan) (bool, error) {
	git := r.projectGit()
	conditions, err := git.readOutput(ctx, "for-each-ref", "--format=--contains=%(objectname)", r.getDeliveryRefPrefix()+plan.tip)
	if conditions == "" || err != nil {
		return false, err
	}
	args := slices.Concat([]string{"for-each-ref", "--format=%(refname)"}, strings.Fields(conditions), []string{"refs/heads", "refs/remotes"})
	refs, err := git.readOutput(ctx, args...)
	isUserRef := func(ref string) bool { return !strings.HasPrefix(ref, branchRefPrefix+r.escapedPrefix()+"/") }
	return slices.ContainsFunc(strings.Fields(refs), isUserRef), err
}

// isSquashedIntoHead reports whether an ancestor of HEAD has the changes of plan, as after
// `git merge --squash` and later edits to the same files.
func (r Repo) isSquashedIntoHead(ctx context.Context, plan mergePlan) (bool, error) {
	git := r.projectGit()
	files, err := git.listChangedFiles(ctx, plan.start, plan.tip)
	if len(files) == 0 || err != nil {
		return false, err
	}
	output, err := git.readOutput(ctx, "rev-list", "--reverse", "HEAD", "^"+plan.start, "--", ":(top,literal)"+files[0])
	if err != nil {
		return false, err
	}
	candidates := strings.Fields(output)
	for _, candidate := range candidates[:min(len(candidates), maxSquashCandidates)] {
		_, isContained, err := git.applyUnlessContained(ctx, Change{From: plan.start, To: plan.tip}, candidate)
		if isContained || err != nil {
			return isContained, err
		}
	}
	return false, nil
}

// countUnreachableCommits counts the commits of revision that are reachable neither from
// the user's HEAD nor from otherRefs. A ref that does not exist has no commits.
func (r Repo) countUnreachableCommits(ctx context.Context, revision string, otherRefs ...string) (int, error) {
	args := slices.Concat([]string{"rev-list", "--count", "--ignore-missing", revision, "--not", "HEAD"}, otherRefs, []string{"--"})
	output, err := r.projectGit().readOutput(ctx, args...)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(output)
}

// DeleteBranches deletes the integration branch and the team's other refs if the user has all of its
// changes. Otherwise it retains them and returns nil; CountUnmergedCommits distinguishes the two.
func (r Repo) DeleteBranches(ctx context.Context) error {
	return r.withRepositoryLock(ctx, func(string) error {
		commitCount, err := r.CountUnmergedCommits(ctx)
		if commitCount > 0 || err != nil {
			return err
		}
		if err := r.deleteBranch(ctx, r.IntegrationBranch()); err != nil {
			return err
		}
		git := r.projectGit()
		commands, err := git.readOutput(ctx, "for-each-ref", "--format=delete %(refname)", r.getPrivateRefPrefix())
		if commands == "" || err != nil {
			return err
		}
		return git.withStdin(commands+"\n").run(ctx, "update-ref", "--stdin")
	})
}
