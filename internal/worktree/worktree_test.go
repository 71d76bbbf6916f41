package worktree

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"teams/internal/errkind"
)

func TestCheckProject(t *testing.T) {
	f := newFixture(t)
	if warnings, err := CheckProject(t.Context(), f.Project); len(warnings) != 0 || err != nil {
		t.Fatal(warnings, err)
	}
	f.runScript("", "touch -d yesterday README.md; echo x >new")
	index := f.ReadFile(".git/index")
	if warnings, err := CheckProject(t.Context(), f.Project); len(warnings) != 1 || !strings.Contains(warnings[0], "HEAD") || err != nil {
		t.Fatal(warnings, err)
	}
	if f.ReadFile(".git/index") != index {
		t.Fatal("the index was written")
	}
	_, err := CheckProject(t.Context(), f.Home)
	f.assertError(err, errkind.Usage, "git init")
	f.MustRun("git", "init", "-q", f.Home)
	_, err = CheckProject(t.Context(), f.Home)
	f.assertError(err, errkind.Usage, "no commit")
}

func TestOnlyMergeModifiesUserCheckout(t *testing.T) {
	f := newFixture(t)
	ctx := t.Context()
	f.assertError(f.mergeIntoProject(), errkind.NotFound, "nothing")
	f.addWorktrees("a", "b")
	f.runAndIntegrate("a", "echo a >a")
	f.runScript("b", "echo b >b")
	f.RequireNoError(f.repo.Sync(ctx, "b"))
	f.assertOutput("b", "cat a; git status --porcelain", "a\n?? b")
	commit, err := f.integrateWithMessage("b", "#2 Second")
	f.RequireNoError(err)
	f.assertOutput("", "git log -1 --format='%H %s %an' "+f.repo.IntegrationBranch(), commit+" #2 Second Test")
	f.assertRemoveDeletes("a")
	f.assertRemoveDeletes("b")
	f.assertRemoveDeletes("b")
	f.RequireNoError(f.repo.DeleteBranches(ctx))
	if commitCount, err := f.repo.CountUnmergedCommits(ctx); commitCount != 2 || err != nil {
		t.Fatal(commitCount, err)
	}
	f.assertOutput("", "ls", "README.md")

	f.runScript("", "echo mine >mine; git add mine; git commit -qm Mine; echo draft >>README.md")
	summary, err := f.repo.Merge(ctx, MergeOptions{})
	if err != nil || !strings.Contains(summary, "2 commits") || !strings.Contains(summary, "into main: 2 files changed") {
		t.Fatal(summary, err)
	}
	f.assertOutput("", "cat a b mine; git status --porcelain", "a\nb\nmine\n M README.md")
	f.assertError(f.mergeIntoProject(), errkind.NotFound, "nothing")
	f.RequireNoError(f.repo.DeleteBranches(ctx))
	f.RequireNoError(f.repo.DeleteBranches(ctx))
	f.assertOutput("", "git branch; git worktree list | wc -l; ls -A '"+f.repo.Root+"'", "* main\n1")
}

func TestMemberNamesMapToDistinctBranches(t *testing.T) {
	f := newFixture(t)
	f.repo.BranchPrefix = "teams/a..b.lock"
	names := []string{"integration", "member", "a..b", "x.lock", "x.", "x%2e", "head", "设计", "..", "a/b", "-f"}
	for index, name := range names {
		f.addWorktrees(name)
		f.runAndIntegrate(name, fmt.Sprintf("touch f%d", index))
		if filepath.Dir(f.repo.WorktreeDir(name)) != f.repo.Root {
			t.Fatal(f.repo.WorktreeDir(name))
		}
	}
	f.assertOutput("", "git branch | wc -l", fmt.Sprint(len(names)+2))
	for _, name := range names {
		f.assertRemoveDeletes(name)
	}
}

func TestConcurrentAddAndIntegrate(t *testing.T) {
	f := newFixture(t)
	var group sync.WaitGroup
	for index := range 12 {
		group.Go(func() {
			member := fmt.Sprint("m", index/2) // each member is added twice concurrently
			err := f.repo.Add(t.Context(), member)
			if err == nil {
				path := fmt.Sprint(f.repo.WorktreeDir(member), "/f", index)
				err = errors.Join(os.WriteFile(path, []byte("x\n"), 0o600), f.integrateMember(member))
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	f.assertOutput("", "git ls-tree "+f.repo.IntegrationBranch()+" | wc -l", "13")
}

func TestIntegrateRetriesAfterConcurrentBranchUpdate(t *testing.T) {
	f := newFixture(t)
	f.addWorktrees("a", "b")
	f.runScript("b", "touch b; git add b; git commit -qm B")
	// The wrapper updates the branch once, immediately before the first compare-and-swap.
	f.WriteFile(f.Root+"/shim/git", fmt.Sprintf(`#!/bin/sh
case "$*" in *"update-ref -m"*) mkdir %[1]s/once 2>/dev/null && %[2]s/git -C %[3]s branch -f %[4]s %[5]s;; esac
exec %[2]s/git "$@"
`, f.Root, f.BinDir, f.Project, f.repo.IntegrationBranch(), f.repo.memberBranch("b")))
	t.Setenv("PATH", f.Root+"/shim:"+os.Getenv("PATH"))
	f.runAndIntegrate("a", "touch a")
	f.assertOutput("", "git ls-tree --name-only "+f.repo.IntegrationBranch(), "README.md\na\nb")
}

func TestAddRepairsWorktree(t *testing.T) {
	const setGitDir = `a=$(git rev-parse --absolute-git-dir); `
	for name, testCase := range map[string]struct{ script, expectedFiles string }{
		"undamaged":             {"touch draft", "README.md done draft"},
		"deleted directory":     {`rm -rf "$PWD"`, "README.md done"},
		"deleted and pruned":    {setGitDir + `rm -rf "$PWD" "$a"`, "README.md done"},
		"deleted, then written": {`rm -rf .git *; touch draft`, "README.md done draft"},
		"crash in checkout":     {setGitDir + `rm "$a/teams-ready" "$a/index" done; touch "$a/index.lock"`, "README.md done"},
		"crash in copying":      {setGitDir + `rm "$a/teams-ready"; touch "$a/index.lock"; : >README.md`, "README.md done"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.MustRun("ln", "-s", f.Root, f.Root+"/link")
			f.repo.Root = f.Root + "/link/trees"
			f.addWorktrees("a")
			f.runScript("a", "touch done; git add done; git commit -qm Done; "+testCase.script)
			f.addWorktrees("a")
			f.assertOutput("a", "echo *; git status --porcelain -uno", testCase.expectedFiles)
			f.RequireNoError(f.integrateMember("a"))
		})
	}
}

func TestUnmanagedDirectoryIsNotModified(t *testing.T) {
	f := newFixture(t)
	f.WriteFile(f.repo.WorktreeDir("a")+"/notes", "mine")
	f.assertError(f.repo.Add(t.Context(), "a"), errkind.Denied, "move the directory")
	f.assertError(f.integrateMember("a"), errkind.Failed, "missing or incomplete")
	f.assertRemoveRetains("a", "contains files")
	f.assertOutput("a", "cat notes", "mine")
}

func TestAddCopiesIncludedFiles(t *testing.T) {
	f := newFixture(t)
	f.runScript("", `printf '.env*\ncache/\nother\n:odd\n' >.gitignore; git add .; git commit -qm Ignore
		printf '\357\273\277.env*\r\ncache/\r\nloose\r\nsecret\r\n:odd\r\n' >.worktreeinclude; echo secret >>.gitignore
		mkdir -p cache/deep; echo key >.env; ln -s .env .env.link
		touch cache/deep/tool other loose secret :odd; chmod 700 cache/deep/tool`)
	f.addWorktrees("a")
	f.assertOutput("a", "LC_ALL=C ls -A | xargs; cat .env; readlink .env.link; stat -c %a cache/deep/tool",
		".env .env.link .git .gitignore :odd README.md cache\nkey\n.env\n700")
	f.runScript("a", "echo changed >.env")
	f.addWorktrees("a")
	f.assertOutput("a", "cat .env", "changed")
	f.assertRemoveRetains("a", "ignored files: .env;")
	f.repo.DiscardIgnoredFiles = true
	f.assertRemoveDeletes("a")
	f.WriteFile(".worktreeinclude", "")
	f.addWorktrees("b")
	f.assertOutput("b", "ls", "README.md")
}

func TestUserGitConfigAndHooksAreOverridden(t *testing.T) {
	f := newFixture(t)
	const hooks = "post-checkout pre-commit commit-msg post-commit post-merge pre-merge-commit reference-transaction post-index-change"
	for hook := range strings.FieldsSeq(hooks) {
		f.WriteFile(".git/hooks/"+hook, "#!/bin/sh\necho $0 >>"+f.Root+"/ran; exit 1\n")
	}
	// The configuration has no user identity.
	f.WriteFile(f.Home+"/.gitconfig", "[commit]\ngpgSign\n[merge]\nff = only\nverifySignatures\n[status]\nshowUntrackedFiles = no\n")
	t.Setenv("GIT_DIR", f.Root+"/elsewhere")
	f.addWorktrees("a", "b")
	f.runAndIntegrate("a", "touch a")
	f.runScript("b", "touch b")
	f.assertRemoveRetains("b", "uncommitted")
	f.RequireNoError(f.integrateMember("b"))
	f.RequireNoError(f.mergeIntoProject())
	f.assertOutput("", "git log -1 --format=%an; echo *", "b\nREADME.md a b")
	if executedHooks := f.ReadFile(f.Root + "/ran"); executedHooks != "" {
		t.Fatal(executedHooks)
	}
}

func TestIntegrateFailsUntilConflictIsResolved(t *testing.T) {
	f := newFixture(t)
	f.addWorktrees("a", "b")
	f.runAndIntegrate("a", "echo a >README.md; echo a >'é x'")
	tip := f.runScript("a", "git rev-parse HEAD")
	f.runScript("b", "echo b >README.md; echo b >'é x'; echo draft >draft")
	f.assertConflict(f.repo.Sync(t.Context(), "b"), "README.md", "é x")
	f.assertConflict(f.integrateMember("b"), "README.md", "é x")
	f.assertRemoveRetains("b", "uncommitted")
	f.runScript("b", "echo b >README.md")
	f.assertConflict(f.integrateMember("b"), "é x")
	f.runScript("b", "git add -A")
	f.assertConflict(f.integrateMember("b"), "é x")
	f.runScript("b", "git commit -qm Markers; sed -i /^'>>>'/d 'é x'")
	f.assertConflict(f.integrateMember("b"), "é x")
	f.assertOutput("", "git rev-parse "+f.repo.IntegrationBranch(), tip)
	f.runAndIntegrate("b", `printf 'Heading\n=======\ntrailing \n' >'é x'`)
	f.RequireNoError(f.mergeIntoProject())
	f.assertOutput("", "cat README.md draft; head -1 'é x'", "b\ndraft\nHeading")
}

func TestConflictResolvedToMemberVersion(t *testing.T) {
	f := newFixture(t)
	f.addWorktrees("a", "b")
	f.runAndIntegrate("a", "echo a >README.md")
	f.runScript("b", "echo b >README.md")
	f.assertConflict(f.integrateMember("b"), "README.md")
	f.runAndIntegrate("b", "echo b >README.md")
	f.assertOutput("", "git show "+f.repo.IntegrationBranch()+":README.md", "b")
	f.assertRemoveDeletes("b")
}

func TestConflictWithoutMarkersRequiresStaging(t *testing.T) {
	f := newFixture(t)
	f.addWorktrees("a", "b")
	f.runAndIntegrate("a", `rm README.md; printf 'a\0' >image`)
	f.runScript("b", `echo b >README.md; printf 'b\0' >image`)
	f.assertConflict(f.integrateMember("b"), "README.md", "image")
	f.assertConflict(f.integrateMember("b"), "README.md", "image")
	f.runAndIntegrate("b", "rm README.md; git add image")
	f.assertOutput("", "git ls-tree --name-only "+f.repo.IntegrationBranch(), "image")
}

func TestMarkerSizeAttributeAllowsLiteralMarkers(t *testing.T) {
	f := newFixture(t)
	f.addWorktrees("a")
	f.runScript("a", "echo '<<<<<<< ours' >fixture")
	f.assertConflict(f.integrateMember("a"), "fixture")
	f.runAndIntegrate("a", "echo 'fixture conflict-marker-size=32' >.gitattributes")
}

func TestCheckedOutIntegrationBranchIsNotUpdated(t *testing.T) {
	f := newFixture(t)
	f.addWorktrees("a")
	f.runScript("", "git switch -q "+f.repo.IntegrationBranch())
	f.runScript("a", "touch a")
	f.assertError(f.integrateMember("a"), errkind.Denied, "checked out")
	f.assertError(f.repo.DeleteBranches(t.Context()), errkind.Denied, "checked out")
	f.assertOutput("", "git status --porcelain; git switch -q main", "")
	f.RequireNoError(f.integrateMember("a"))
}

func TestRemoveRetainsUnmergedWork(t *testing.T) {
	const commit = "git commit -q --allow-empty -m Work; "
	for name, testCase := range map[string]struct{ script, reason string }{
		"edited":                      {"echo x >README.md", "the trees/a (uncommitted"},
		"untracked":                   {"touch new", "uncommitted"},
		"committed":                   {commit, "1 commit not merged"},
		"detached":                    {"git switch -q --detach; " + commit, "not on the member's branch"},
		"left on the branch":          {commit + "git switch -q --detach HEAD~", "1 commit not merged"},
		"directory deleted":           {commit + `rm -rf "$PWD"`, "branch teams/api-k3f9/member/a"},
		"detached, directory deleted": {"git switch -q --detach; " + commit + `rm -rf "$PWD"`, "not on the member's branch"},
		"locked":                      {"git worktree lock .", "locked"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.addWorktrees("a")
			f.runScript("a", testCase.script)
			const listState = "git worktree list; git branch -v; find '../the trees'"
			before := f.runScript("", listState)
			f.assertRemoveRetains("a", testCase.reason)
			f.assertOutput("", listState, before)
		})
	}
}

func TestDeniedMergeChangesNothing(t *testing.T) {
	for name, testCase := range map[string]struct{ script, reason string }{
		"conflict":  {"echo mine >README.md; git commit -qam Mine", "conflicts with main in README.md"},
		"edited":    {"git config merge.autoStash true; echo mine >README.md", "README.md"},
		"untracked": {"echo mine >new; git commit -q --allow-empty -m Mine", "new"},
		"ignored":   {"echo new >.git/info/exclude; echo mine >new", "new"},
		"detached":  {"git switch -q --detach", "no branch"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.addWorktrees("a")
			f.runAndIntegrate("a", "echo a >README.md; echo a >new")
			f.runScript("", testCase.script+"; git rev-parse HEAD >.git/ORIG_HEAD")
			before := f.snapshotProject()
			f.assertError(f.mergeIntoProject(), errkind.Denied, testCase.reason)
			if after := f.snapshotProject(); after != before {
				t.Fatalf("before:\n%s\nafter:\n%s", before, after)
			}
		})
	}
}

// newSubmoduleFixture adds the submodule lib, which has the submodule inner, and deletes their origins.
func newSubmoduleFixture(t *testing.T) fixture {
	f := newFixture(t)
	f.runScript("", `git() { command git -c protocol.file.allow=always "$@"; }
		for r in inner lib; do git init -q ../$r; echo $r >../$r/file; git -C ../$r add .; git -C ../$r commit -qm Start; done
		git -C ../lib submodule -q add "$PWD/../inner"; git -C ../lib commit -qm Inner
		git submodule -q add "$PWD/../lib"; git submodule -q update --init --recursive; git commit -qm Lib; rm -rf ../lib ../inner`)
	return f
}

func TestSubmoduleCommitsPropagate(t *testing.T) {
	f := newSubmoduleFixture(t)
	f.addWorktrees("a", "b", "c")
	f.assertOutput("a", "cat lib/file lib/inner/file; git status --porcelain", "lib\ninner")
	f.runAndIntegrate("a", "echo a >lib/inner/file")
	f.RequireNoError(f.repo.Sync(t.Context(), "b"))
	f.assertOutput("b", "cat lib/inner/file; git status --porcelain", "a")
	f.runAndIntegrate("c", "touch c")
	f.assertOutput("c", "cat lib/inner/file", "a")
	f.assertOutput("", "cat lib/inner/file; git status --porcelain", "inner")
	for _, member := range []string{"a", "b", "c"} {
		f.assertRemoveDeletes(member)
	}
	if summary, err := f.repo.Merge(t.Context(), MergeOptions{}); err != nil || !strings.Contains(summary, "git submodule update") {
		t.Fatal(summary, err)
	}
	f.assertOutput("", "git submodule -q update --init --recursive; cat lib/inner/file", "a")
}

func TestSubmoduleConflict(t *testing.T) {
	f := newSubmoduleFixture(t)
	f.addWorktrees("a", "b")
	f.runAndIntegrate("a", "touch lib/a")
	f.runScript("b", "touch lib/b")
	f.assertConflict(f.integrateMember("b"), "lib")
	f.assertConflict(f.integrateMember("b"), "lib")
	f.runAndIntegrate("b", "git -C lib merge -q --no-edit $(git rev-parse MERGE_HEAD:lib); git add lib")
	f.addWorktrees("c")
	f.assertOutput("c", "echo lib/*", "lib/a lib/b lib/file lib/inner")
}

func TestRemoveRetainsSubmoduleChanges(t *testing.T) {
	f := newSubmoduleFixture(t)
	for member, script := range map[string]string{
		"untracked": "touch lib/inner/new",
		"branch":    "cd lib/inner; git switch -qc side; git commit -q --allow-empty -m Work; git switch -q --detach HEAD~",
		"stash":     "cd lib; echo x >file; git stash -q",
		"nested":    "git init -q own; git -C own commit -q --allow-empty -m Work",
	} {
		f.addWorktrees(member)
		f.runScript(member, script)
		if member == "nested" {
			f.runScript(member, "git add own 2>/dev/null; git commit -qm Pointer") // commits only a gitlink
		}
		f.assertRemoveRetains(member, "work in the submodule")
	}
}
