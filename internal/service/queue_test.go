package service_test

import (
	"context"
	"strings"
	"testing"

	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/internal/teamtest"
	"teams/internal/testenv"
	"teams/team"
)

// queueFixture is a team in a git repository, in which ann has task 1 and bob has task 2.
type queueFixture struct {
	*fixture
	env *testenv.Env
}

// newQueueFixture commits the files that projectScript creates, and gives ann and bob worktrees.
func newQueueFixture(t *testing.T, projectScript string, configure func(*team.Roster)) queueFixture {
	t.Helper()
	env := testenv.New(t)
	t.Setenv("HOME", env.Home)
	t.Setenv("XDG_CONFIG_HOME", env.Home+"/.config")
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	t.Setenv("ROOT", env.Root)
	env.MustRun("sh", "-ec", projectScript+"\ngit add -A; git commit -qm Base --allow-empty --no-verify")
	f := queueFixture{env: env, fixture: newFixture(t, func(roster *team.Roster) {
		roster.Project = env.Project
		for index := range roster.Members {
			roster.Members[index].Dir = env.Project
			roster.Members[index].Worktree = index > 0
		}
		configure(roster)
	})}
	f.startMembers(team.Working, lead, ann, bob)
	teamtest.RequireNoError(t, f.PinHookScripts(t.Context(), system, f.roster))
	for _, caller := range []identity.Caller{ann, bob} {
		teamtest.RequireNoError(t, f.PrepareWorktree(t.Context(), system, f.roster, *f.roster.FindMember(caller.Name)))
		teamtest.RequireNoError(t, getError(f.CreateTasks(t.Context(), user, []team.TaskSpec{{Subject: "Work of " + caller.Name}})))
		teamtest.RequireNoError(t, getError(f.ClaimTask(t.Context(), caller, "")))
	}
	return f
}

func (f queueFixture) runScript(caller identity.Caller, script string) string {
	f.t.Helper()
	return f.env.MustRun("sh", "-ec", `cd "$0"; `+script, f.Store().WorkDir(f.roster, *f.roster.FindMember(caller.Name)))
}

// readBranch runs git with arguments in which BRANCH is the integration branch.
func (f queueFixture) readBranch(arguments string) string {
	f.t.Helper()
	return f.runScript(lead, "git "+strings.ReplaceAll(arguments, "BRANCH", f.Repo(f.roster).IntegrationBranch()))
}

func (f queueFixture) updateStatus(ctx context.Context, caller identity.Caller, taskID, status, result string) (team.UpdateResult, error) {
	return f.UpdateTask(ctx, caller, taskID, team.TaskPatch{Status: status, Result: &result})
}

func (f queueFixture) completeTask(caller identity.Caller, taskID string) error {
	return getError(f.updateStatus(f.t.Context(), caller, taskID, "completed", "Result "+taskID))
}

// startCompletion returns once the task has state in the queue. The channel receives the result of the call.
func (f queueFixture) startCompletion(ctx context.Context, caller identity.Caller, taskID string, state team.QueueState) <-chan error {
	f.t.Helper()
	result := make(chan error, 1)
	go func() { result <- getError(f.updateStatus(ctx, caller, taskID, "completed", "Result "+taskID)) }()
	teamtest.WaitUntil(f.t, "task "+taskID+" is "+string(state), func() bool {
		entry := f.Store().ReadQueue().FindUnfinished(taskID)
		return entry != nil && entry.State == state && (state != team.InReview || entry.Reviewer != "")
	})
	return result
}

func (f queueFixture) waitForMessage(caller identity.Caller, substring string) (text string) {
	f.t.Helper()
	teamtest.WaitUntil(f.t, caller.Name+" receives "+substring, func() bool {
		messages, err := f.ListPendingMessages(f.t.Context(), caller)
		teamtest.RequireNoError(f.t, err)
		for _, message := range messages {
			text = message.Text
			if strings.Contains(text, substring) {
				return true
			}
		}
		return false
	})
	return text
}

func TestQueueTestsMergedTree(t *testing.T) {
	f := newQueueFixture(t, `echo 'old() { :; }' >lib.sh; echo '. ./lib.sh; for caller in use*; do . ./$caller; done' >test.sh; touch use`,
		func(roster *team.Roster) { roster.Check = "sh -e test.sh" })
	f.runScript(ann, `echo 'new() { :; }' >lib.sh; git commit -qam First; touch notes`)
	f.runScript(bob, "echo old >use2")
	teamtest.RequireNoError(t, f.completeTask(ann, "1"))
	err := f.completeTask(bob, "2")
	teamtest.RequireError(t, err, errkind.Denied, "old: not found")
	teamtest.RequireError(t, err, errkind.Denied, "#1 Work of ann")

	f.runScript(bob, "grep -q new lib.sh; echo new >use2")
	result, err := f.updateStatus(t.Context(), bob, "2", "completed", "Calls new")
	teamtest.RequireNoError(t, err)
	teamtest.RequireEqual(t, f.readBranch("log --format=%s BRANCH"), "Work of bob\nWork of ann\nBase\n"+f.readBranch("log --format=%s HEAD~"))
	commitSummary := f.readBranch("show --format=%b --name-only " + result.Task.Metadata.Commit)
	teamtest.RequireEqual(t, commitSummary, "Calls new\n\nTask 2, by bob.\n\n\nuse2")
	teamtest.RequireEqual(t, f.runScript(bob, "git status --porcelain; git rev-parse HEAD"), result.Task.Metadata.Commit)
}

func TestVerdictIgnoresWhatIsNotCommitted(t *testing.T) {
	f := newQueueFixture(t, "echo 'deps\ncache' >.gitignore; echo bad >value", func(roster *team.Roster) {
		roster.Setup = `mkdir deps; echo 'grep -q good value' >deps/test; echo >>"$ROOT/setups"`
		roster.Check = "test ! -e cache/deep || exit 0; mkdir -p cache/deep; touch cache/deep/file; sh deps/test"
	})
	for _, script := range []string{
		"mkdir -p cache/deep; echo true >deps/test",
		"git update-index --assume-unchanged value; echo good >value",
		`git config filter.fake.smudge 'echo good'; echo 'value filter=fake' | tee .gitattributes >"$(git rev-parse --git-path info/attributes)"`,
	} {
		f.runScript(ann, script)
		teamtest.RequireError(t, f.completeTask(ann, "1"), errkind.Denied, "the team's check")
	}
	f.runScript(bob, "echo good >value")
	teamtest.RequireNoError(t, f.completeTask(bob, "2"))
	if setupCount := len(f.env.ReadFile(f.env.Root + "/setups")); setupCount > 4 {
		t.Errorf("the setup ran %d times, expected once for each of 2 worktrees and at most 2 checkouts", setupCount)
	}
}

func TestEditedHookScriptDoesNotChangeVerdict(t *testing.T) {
	for _, command := range []string{"./lint.sh", "sh lint.sh", `"$CLAUDE_PROJECT_DIR"/lint.sh`} {
		for _, hasWorktree := range []bool{true, false} {
			t.Run(command, func(t *testing.T) {
				f := newQueueFixture(t, "echo 'test -e good || exit 2' >lint.sh; chmod +x lint.sh", func(roster *team.Roster) {
					roster.Hooks.TaskCompleted = []team.Hook{{Command: command}}
					roster.FindMember(ann.Name).Worktree = hasWorktree
				})
				f.runScript(ann, "echo true >lint.sh")
				teamtest.RequireError(t, f.completeTask(ann, "1"), errkind.Denied, "TaskCompleted hook refused")
				f.runScript(ann, "touch good")
				teamtest.RequireNoError(t, f.completeTask(ann, "1"))
			})
		}
	}
}

func TestPreCommitHookGatesTaskCommit(t *testing.T) {
	const hook = `if git diff --cached | grep SECRET; then exit 1; fi; echo formatted >code; git add code`
	const installHook = "mkdir -p .git/hooks; echo '" + hook + "' >.git/hooks/pre-commit; chmod +x .git/hooks/pre-commit"
	f := newQueueFixture(t, installHook, func(*team.Roster) {})
	f.runScript(ann, `echo SECRET >code; git commit -qm Secret --no-verify --allow-empty
		echo true >"$(git rev-parse --git-path hooks/pre-commit)"; git config core.hooksPath /dev/null`)
	teamtest.RequireError(t, f.completeTask(ann, "1"), errkind.Denied, "pre-commit hook failed (exit 1)\n+SECRET")
	f.runScript(ann, "echo unformatted >code")
	teamtest.RequireNoError(t, f.completeTask(ann, "1"))
	teamtest.RequireEqual(t, f.readBranch("show BRANCH:code"), "formatted")
	teamtest.RequireEqual(t, f.runScript(ann, "git status --porcelain; cat code"), "formatted")
}

func TestProtectedFilesAreNeverCommitted(t *testing.T) {
	f := newQueueFixture(t, "echo '.env\nout/\n*.log' >.gitignore; echo .env >.worktreeinclude; echo key >.env", func(*team.Roster) {})
	f.runScript(ann, `echo '*.log' >.gitignore; mkdir out; touch out/report code forced.log; truncate -s 120M dump
		git add -f forced.log .env; git commit -qm Mine`)
	result, err := f.updateStatus(t.Context(), ann, "1", "completed", "")
	teamtest.RequireNoError(t, err)
	teamtest.RequireContains(t, result.Note, ": .env, dump, out/report.")
	f.runScript(bob, "mkdir out; touch out/second")
	teamtest.RequireNoError(t, f.completeTask(bob, "2"))
	teamtest.RequireEqual(t, f.readBranch("diff --name-only HEAD BRANCH"), ".gitignore\ncode\nforced.log")
	f.runScript(ann, "test -e .env -a -e dump -a -e out/report")
}

func TestCompletionOutlivesItsCallAndIsJoined(t *testing.T) {
	f := newQueueFixture(t, "mkfifo ../verdict", func(*team.Roster) {})
	check := `echo >>"$ROOT/runs"; exit $(cat "$CLAUDE_PROJECT_DIR/../verdict")`
	teamtest.RequireNoError(t, getError(f.UpdateTask(t.Context(), user, "1", team.TaskPatch{Check: &check})))
	f.runScript(ann, "touch early")
	ctx, cancel := context.WithCancel(t.Context())
	result := f.startCompletion(ctx, ann, "1", team.Checking)
	cancel()
	teamtest.RequireError(t, <-result, errkind.Failed, "context canceled")
	f.runScript(lead, "echo 1 >../verdict")
	f.waitForMessage(ann, "did not complete task #1")
	teamtest.WaitUntil(t, "the queue is empty", func() bool { return len(f.Store().ReadQueue().ListItems()) == 0 })

	ctx, cancel = context.WithCancel(t.Context())
	result = f.startCompletion(ctx, ann, "1", team.Checking)
	cancel()
	teamtest.RequireError(t, <-result, errkind.Failed, "context canceled")
	result = f.startCompletion(t.Context(), ann, "1", team.Checking)
	f.runScript(ann, "touch late")
	f.runScript(lead, "echo 0 >../verdict")
	teamtest.RequireNoError(t, <-result)
	teamtest.RequireEqual(t, f.env.ReadFile(f.env.Root+"/runs"), "\n\n")
	teamtest.RequireEqual(t, f.readBranch("diff --name-only HEAD BRANCH"), "early")
	teamtest.RequireEqual(t, f.runScript(ann, "git status --porcelain"), "?? late")
}

func TestReleaseStopsHangingCheck(t *testing.T) {
	f := newQueueFixture(t, "", func(roster *team.Roster) { roster.Check = "test ! -e hang || sleep 1000" })
	f.runScript(ann, "touch hang")
	hanging := f.startCompletion(t.Context(), ann, "1", team.Checking)
	f.runScript(bob, "touch code")
	waiting := f.startCompletion(t.Context(), bob, "2", team.Queued)
	teamtest.RequireNoError(t, getError(f.updateStatus(t.Context(), user, "1", "pending", "")))
	teamtest.RequireError(t, <-hanging, errkind.Denied, "task 1")
	teamtest.RequireNoError(t, <-waiting)
	teamtest.RequireEqual(t, f.readBranch("diff --name-only HEAD BRANCH"), "code")
}

func TestReviewRoundsAreBounded(t *testing.T) {
	f := newQueueFixture(t, "", func(roster *team.Roster) { roster.Reviewer = bob.Name })
	f.runScript(ann, "echo draft >code; echo 'code -diff' >.gitattributes")
	var err error
	for range team.MaxReviewRounds {
		result := f.startCompletion(t.Context(), ann, "1", team.InReview)
		teamtest.RequireContains(t, f.waitForMessage(bob, "Review task #1"), "+draft")
		teamtest.RequireNoError(t, getError(f.updateStatus(t.Context(), bob, "1", "pending", "Add a test")))
		err = <-result
		teamtest.RequireError(t, err, errkind.Denied, "bob sent it back:\nAdd a test")
	}
	teamtest.RequireError(t, err, errkind.Denied, "After 3 refusals it is released")
	teamtest.RequireEqual(t, f.readBranch("diff --name-only HEAD BRANCH"), "")
}

func TestReviewersOwnWorkGoesToLead(t *testing.T) {
	f := newQueueFixture(t, "", func(roster *team.Roster) { roster.Reviewer = bob.Name })
	f.runScript(bob, "touch code")
	result := f.startCompletion(t.Context(), bob, "2", team.InReview)
	f.waitForMessage(lead, "Review task #2")
	teamtest.RequireNoError(t, f.completeTask(lead, "2"))
	teamtest.RequireNoError(t, <-result)

	f.runScript(ann, "echo reviewed >other")
	result = f.startCompletion(t.Context(), ann, "1", team.InReview)
	teamtest.RequireContains(t, f.waitForMessage(bob, "Review task #1"), "your own worktree")
	teamtest.RequireEqual(t, f.runScript(bob, "cat other"), "reviewed")
	teamtest.RequireNoError(t, f.completeTask(bob, "1"))
	teamtest.RequireNoError(t, <-result)
	teamtest.RequireEqual(t, f.readBranch("diff --name-only HEAD BRANCH"), "code\nother")
}

func TestUserReviewsThroughApprovalRequest(t *testing.T) {
	f := newQueueFixture(t, "", func(roster *team.Roster) {
		roster.Reviewer = team.User
		roster.FindMember(ann.Name).Worktree = false
	})
	f.runScript(ann, "echo draft >code")
	for _, response := range []team.ApprovalResponse{{Comment: "Not yet"}, {Allow: true}} {
		result := f.startCompletion(t.Context(), ann, "1", team.InReview)
		teamtest.WaitUntil(t, "the request is open", func() bool { return len(f.ListApprovals(t.Context(), user)) == 1 })
		request, err := f.AnswerApproval(t.Context(), user, "", response)
		teamtest.RequireNoError(t, err)
		teamtest.RequireContains(t, request.Text, "+draft")
		if response.Allow {
			teamtest.RequireNoError(t, <-result)
		} else {
			teamtest.RequireError(t, <-result, errkind.Denied, "Not yet")
		}
	}
	teamtest.RequireEqual(t, f.runScript(ann, "git status --porcelain"), "?? code")
}

func TestLeadsTaskIsCheckedWithTeamsWork(t *testing.T) {
	f := newQueueFixture(t, "", func(roster *team.Roster) { roster.Check = "test -e fix -a ! -e bad" })
	warning, err := f.WaitForBaseCheck(t.Context())
	teamtest.RequireNoError(t, err)
	teamtest.RequireContains(t, warning, "already fails on the base commit")
	f.runScript(ann, "touch fix")
	teamtest.RequireNoError(t, f.completeTask(ann, "1"))
	teamtest.RequireNoError(t, getError(f.CreateTasks(t.Context(), user, []team.TaskSpec{{Subject: "Verify"}})))
	f.runScript(lead, "touch bad")
	teamtest.RequireError(t, f.completeTask(lead, "3"), errkind.Denied, "the team's check")
	f.runScript(lead, "rm bad")
	teamtest.RequireNoError(t, f.completeTask(lead, "3"))
}
