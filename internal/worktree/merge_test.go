package worktree

import (
	"errors"
	"testing"

	"teams/internal/errkind"
)

// commitToIntegrationBranch runs script in a temporary checkout of the integration branch.
func (f fixture) commitToIntegrationBranch(script string) {
	f.t.Helper()
	_, err := f.repo.ensureIntegrationTip(f.t.Context())
	f.RequireNoError(err)
	f.runScript("", "git worktree add -q ../scratch "+f.repo.IntegrationBranch()+
		"; (cd ../scratch; "+script+"); git worktree remove ../scratch")
}

func (f fixture) assertUnmergedCount(expected int) {
	f.t.Helper()
	if actual, err := f.repo.CountUnmergedCommits(f.t.Context()); actual != expected || err != nil {
		f.t.Fatalf("CountUnmergedCommits returned %d, %v; expected %d", actual, err, expected)
	}
}

func (f fixture) mergeWithOptions(options MergeOptions) {
	f.t.Helper()
	_, err := f.repo.Merge(f.t.Context(), options)
	f.RequireNoError(err)
}

func TestMergeOmitsCommitsThatTheUserDropped(t *testing.T) {
	for name, rewriteScript := range map[string]string{
		"amended":         "git rm -q secret; git commit -q --amend --allow-empty -m Amended",
		"reset":           "git reset -q --hard HEAD~1",
		"other branch":    "git switch -qc release HEAD~1",
		"without the ref": "git reset -q --hard HEAD~1; git update-ref -d refs/teams/teams/api-k3f9/base",
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.runScript("", "echo key >secret; git add secret; git commit -qm Secret")
			f.commitToIntegrationBranch("echo a >new; git add new; git commit -qm Work --author 'Ann <ann@example.invalid>'")
			f.runScript("", rewriteScript)
			f.assertUnmergedCount(1)
			f.mergeWithOptions(MergeOptions{})
			f.assertOutput("", "ls; git log -1 --format='%an %s'; git log --oneline -- secret", "README.md\nnew\nAnn Work")
			f.assertUnmergedCount(0)
		})
	}
}

func TestMergeAfterSquashAppliesOnlyLaterChanges(t *testing.T) {
	f := newFixture(t)
	f.commitToIntegrationBranch("echo a >first; git add .; git commit -qm First")
	f.mergeWithOptions(MergeOptions{Squash: true, Subject: "Goal"})
	f.runScript("", "echo mine >first; git commit -qam Mine")
	f.assertUnmergedCount(0)
	f.commitToIntegrationBranch("echo b >second; git add .; git commit -qm Second")
	f.assertUnmergedCount(1)
	f.mergeWithOptions(MergeOptions{})
	f.assertOutput("", "cat first second; git log -3 --format=%s", "mine\nb\nSecond\nMine\nGoal")

	f.runScript("", "git reset -q --hard HEAD~3")
	f.assertUnmergedCount(2)
}

func TestSquashByGitAndOtherBranchCountAsMerged(t *testing.T) {
	f := newFixture(t)
	f.commitToIntegrationBranch("echo a >first; git add .; git commit -qm First")
	f.mergeWithOptions(MergeOptions{Branch: "proposal"})
	f.assertUnmergedCount(0)
	f.runScript("", "git branch -D proposal")
	f.assertUnmergedCount(1)
	f.runScript("", "git merge --squash "+f.repo.IntegrationBranch()+"; git commit -qm Squash; echo mine >first; git commit -qam Mine")
	f.assertUnmergedCount(0)
}

func TestUnverifiedMergeChangesNothing(t *testing.T) {
	f := newFixture(t)
	f.commitToIntegrationBranch("echo a >first; git add .; git commit -qm First")
	before := f.snapshotProject()
	f.mergeWithOptions(MergeOptions{DryRun: true, Branch: "proposal"})
	_, err := f.repo.Merge(t.Context(), MergeOptions{Verify: func(string) error { return errors.New("check failed") }})
	f.assertError(err, errkind.Failed, "check failed")
	_, err = f.repo.Merge(t.Context(), MergeOptions{Branch: "two..dots"})
	f.assertError(err, errkind.Usage, "not a valid branch name")
	if after := f.snapshotProject(); after != before {
		t.Fatalf("before:\n%s\nafter:\n%s", before, after)
	}

	_, err = f.repo.Merge(t.Context(), MergeOptions{Verify: func(string) error {
		f.runScript("", "git switch -qc other")
		return nil
	}})
	f.assertError(err, errkind.Denied, "changed while the check ran")
}

func TestTaskChangesOfEarlierReleases(t *testing.T) {
	f := newFixture(t)
	f.commitToIntegrationBranch(`git branch bob
		echo a >a1; git add .; git commit -qm "Own commit"
		echo a >a2; git add .; git commit -qm One -m "Task 1, by ann."
		git switch -q bob; echo b >b; git add .; git commit -qm Two -m "Task 2, by bob."
		git merge -q --no-edit ` + f.repo.IntegrationBranch() + "; git branch -f " + f.repo.IntegrationBranch())
	f.runScript("", "git update-ref -d "+f.repo.getBaseRef())
	history, err := f.repo.ResolveHistory(t.Context())
	f.RequireNoError(err)
	changes, err := f.repo.ListTaskChanges(t.Context(), history, map[string]string{history.Tip: "2"})
	f.RequireNoError(err)
	if len(changes) != 2 {
		t.Fatalf("got %+v, expected 2 changes", changes)
	}
	for index, expected := range []string{"1\na1\na2", "2\nb"} {
		change := changes[index]
		f.assertOutput("", "echo "+change.TaskID+"; git diff --name-only "+change.From+" "+change.To, expected)
	}
}
