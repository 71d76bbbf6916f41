package worktree

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"teams/internal/errkind"
	"teams/internal/testenv"
)

// fixture is a Repo for the project of a test environment, whose HOME the test process uses.
type fixture struct {
	*testenv.Env
	t    *testing.T
	repo Repo
}

func newFixture(t *testing.T) fixture {
	env := testenv.New(t)
	t.Setenv("HOME", env.Home)
	t.Setenv("XDG_CONFIG_HOME", env.Home+"/.config")
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	return fixture{env, t, Repo{Project: env.Project, Root: env.Root + "/the trees", BranchPrefix: "teams/api-k3f9"}}
}

// runScript runs script in member's worktree, or in the project if member is "", and returns its output.
func (f fixture) runScript(member, script string) string {
	f.t.Helper()
	dir := f.Project
	if member != "" {
		dir = f.repo.WorktreeDir(member)
	}
	return f.MustRun("sh", "-ec", `cd "$0"; `+script, dir)
}

func (f fixture) assertOutput(member, script, expected string) {
	f.t.Helper()
	if actual := f.runScript(member, script); actual != expected {
		f.t.Fatalf("%s: got %q, expected %q", script, actual, expected)
	}
}

func (f fixture) addWorktrees(members ...string) {
	f.t.Helper()
	for _, member := range members {
		f.RequireNoError(f.repo.Add(f.t.Context(), member))
	}
}

func (f fixture) integrateMember(member string) error {
	_, err := f.integrateWithMessage(member, "#1 Work")
	return err
}

// integrateWithMessage takes member's work to the integration branch as the merge queue does, without gates.
func (f fixture) integrateWithMessage(member, message string) (commit string, err error) {
	ctx := f.t.Context()
	for {
		snapshot, err := f.repo.Snapshot(ctx, member, message)
		if err != nil {
			return "", err
		}
		commit, err := f.repo.CommitTree(ctx, snapshot.Commit, snapshot.Base, member, message)
		if err == nil {
			err = f.repo.Advance(ctx, snapshot.Base, commit)
		}
		if err == nil {
			return commit, f.repo.Reset(ctx, member, snapshot.Commit, commit)
		}
		if !errors.Is(err, ErrTipMoved) {
			return "", err
		}
	}
}

func (f fixture) runAndIntegrate(member, script string) {
	f.t.Helper()
	f.runScript(member, script)
	f.RequireNoError(f.integrateMember(member))
}

func (f fixture) assertConflict(err error, expectedFiles ...string) {
	f.t.Helper()
	conflictErr, ok := errors.AsType[*ConflictError](err)
	if !ok || !slices.Equal(conflictErr.Files, expectedFiles) {
		f.t.Fatalf("got %v, expected a conflict in %q", err, expectedFiles)
	}
}

func (f fixture) assertError(err error, kind errkind.Kind, substring string) {
	f.t.Helper()
	if errkind.KindOf(err) != kind || !strings.Contains(err.Error(), substring) {
		f.t.Fatalf("got %v (kind %d), expected kind %d with %q", err, errkind.KindOf(err), kind, substring)
	}
}

func (f fixture) assertRemoveDeletes(member string) {
	f.t.Helper()
	unmergedWork, err := f.repo.Remove(f.t.Context(), member)
	if unmergedWork != "" || err != nil || mayExist(f.repo.WorktreeDir(member)) {
		f.t.Fatalf("the worktree of %s was not removed: %q, %v", member, unmergedWork, err)
	}
}

func (f fixture) assertRemoveRetains(member, reason string) {
	f.t.Helper()
	unmergedWork, err := f.repo.Remove(f.t.Context(), member)
	if !strings.Contains(unmergedWork, reason) || err != nil {
		f.t.Fatalf("Remove returned %q, %v; expected %q", unmergedWork, err, reason)
	}
}

func (f fixture) mergeIntoProject() error {
	_, err := f.repo.Merge(f.t.Context(), MergeOptions{})
	return err
}

// snapshotProject returns the refs, index and files, which a denied operation must not modify.
func (f fixture) snapshotProject() string {
	return f.runScript("", "git for-each-ref; git status --porcelain --ignored; git ls-files -s; ls .git; "+
		"find . -maxdepth 1 -type f | sort | xargs cat")
}
