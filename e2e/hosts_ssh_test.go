//go:build hosts

package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"teams/team"
)

func TestSSHBacklogOnTwoHosts(t *testing.T) {
	f := newFixture(t)
	first, second := f.StartSSHHost("first"), f.StartSSHHost("second")
	f.assertContains(f.runBacklog("--host", first.URL, "--host", second.URL), " 54321 SETUP")
	waitForNoProcesses(first.Env)
	waitForNoProcesses(second.Env)
	for _, rootDir := range []string{first.GetRootDir(), second.GetRootDir()} {
		if paths, err := filepath.Glob(rootDir + "/bin/*/teams"); len(paths) != 1 {
			t.Errorf("%s has the executables %q (%v), expected one", rootDir, paths, err)
		}
	}
	f.MustRun("teams", "rm", "backlog")
}

func TestSSHMemberIsConfinedToItsIdentity(t *testing.T) {
	f := newFixture(t)
	host := f.StartSSHHost("build")
	f.Setenv("NAMED_SECRET=named-value", "OTHER_SECRET=other-value")
	f.WriteFile(".env", "other-value")
	f.WriteFile(".worktreeinclude", ".env\n")
	f.MustRun("git", "remote", "add", "origin", "/nonexistent/private.git")
	f.startHeadlessTeam(formatScriptMember("ann", shellMemberScript, `maySpawn: true, env: {TOKEN: "${NAMED_SECRET}"},`), "--host", host.URL)
	f.assertContains(f.MustRun("teams", "status"), "HOST", host.URL)

	output := f.runInMember("ann", "env; cat .env; git remote -v; git log --format=%s; id -un")
	f.assertContains(output, "TOKEN=named-value", "Start", "teams-test", "TEAMS_PORT=")
	if strings.Contains(output, "other-value") || strings.Contains(output, "private.git") {
		t.Fatalf("the host received something that its env does not name:\n%s", output)
	}
	if commandLines := f.MustRun("ps", "-ewwo", "args"); strings.Contains(commandLines, "named-value") {
		t.Fatalf("a command line contains the secret:\n%s", commandLines)
	}
	for commandLine, expected := range map[string]string{
		"TEAMS_MEMBER=human teams task add Build --check true": "only the user",
		"teams approve 1":                       "only the user",
		"teams merge":                           "not available",
		"teams ls":                              "not available",
		"teams up --dry-run -f /etc/hostname":   "not available",
		"teams task import /etc/hostname":       "on stdin",
		"teams status --team other":             "cannot access team",
		"teams spawn helper --host local":       "cannot start a member on the local host",
		"teams spawn helper --host ssh://other": "has not given the team the host",
	} {
		f.assertContains(f.runInMember("ann", commandLine), expected, "[exit 4]")
	}
	f.assertContains(f.runInMember("ann", "teams pane /etc/hostname"), "[exit 2]")
	f.assertContains(f.runInMember("ann", "echo '[{subject: Imported}]' | teams task import -; teams task list"), "Imported", "[exit 0]")
}

func TestSSHConflictAndUnfinishedWork(t *testing.T) {
	f := newFixture(t)
	host := f.StartSSHHost("build")
	f.startHeadlessTeam(formatScriptMember("ann", shellMemberScript, "")+formatScriptMember("bob", shellMemberScript, ""), "--host", host.URL)
	for index, member := range []string{"ann", "bob"} {
		f.MustRun("teams", "task", "add", "Edit")
		f.runInMember(member, fmt.Sprintf("teams task claim %d && echo %s >README.md", index+1, member))
	}
	f.assertContains(f.MustRun("teams", "diff", "bob"), "+bob")
	f.assertContains(f.runInMember("ann", "teams task done 1"), "[exit 0]")
	f.assertContains(f.runInMember("bob", "teams task done 2; cat README.md"), "merge conflict", "<<<<<<<")
	f.assertContains(f.runInMember("bob", "echo both >README.md && teams task done 2"), "[exit 0]")

	f.MustRun("teams", "task", "add", "Abandon")
	f.MustRun("teams", "task", "add", "Continue")
	output := f.runInMember("ann", "teams task claim 3 && cat README.md && echo 1 >abandoned && teams task release 3 && teams task claim 4")
	f.assertContains(output, "both", "/aside/")
	f.runInMember("ann", "echo UNFINISHED >draft")
	f.assertContains(f.MustRun("teams", "down"), "the work of ann is kept", "released task")
	waitForNoProcesses(host.Env)
	f.assertContains(f.readMemberBranchFile("ann", "draft"), "UNFINISHED")

	f.RequireNoError(os.RemoveAll(host.GetRootDir()))
	f.MustRun("teams", "resume", "--team", "hosts", "--detach")
	f.assertContains(f.runInMember("ann", "git status --short; cat draft"), "?? draft", "UNFINISHED")
}

func TestSSHTerminal(t *testing.T) {
	f := newFixture(t)
	host := f.StartSSHHost("build")
	script := `trap 'echo INTERRUPTED' INT; trap 'echo SIZE $(stty size)' WINCH; echo READY
while :; do read -r line && echo "GOT $line"; done`
	f.startMembers(formatScriptMember("ann", script, "host: '"+host.URL+"',"))
	pane := (&mockAgent{fixture: f, name: "ann"}).getPane()
	pane.waitForText("READY")
	pane.sendKeys("héllo", "Enter")
	pane.waitForText("GOT héllo")
	pane.sendKeys("C-c")
	pane.waitForText("INTERRUPTED")
	f.MustRun("tmux", "resize-pane", "-t", pane.id, "-x", "33")
	pane.sendKeyUntil("Enter", "the new size", func() bool { return pane.containsText(" 33") })
	f.MustRun("teams", "down")
	waitForNoProcesses(host.Env)
}

func TestSSHReconnectsWithoutLosingMessages(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	host := f.StartIsolatedSSHHost("build")
	f.Setenv("TEAMS_REMOTE_LEASE=60s")
	f.startHeadlessTeam(formatScriptMember("ann", `while teams inbox --wait >>"$HOME/received"; do :; done`, ""),
		"--host", host.AddDelayedRoute("far", 100*time.Millisecond))
	pid := f.getMemberView("ann").PID
	var expected strings.Builder
	sendMessages := func() {
		for range 5 {
			text := strconv.Itoa(expected.Len())
			f.MustRun("teams", "send", "ann", text)
			expected.WriteString("human: " + text + "\n")
		}
	}
	sendMessages()
	host.SetLinkUp(false)
	sendMessages()
	f.waitForUserMessage("lost its connection")
	sendMessages()
	host.SetLinkUp(true)
	f.WaitUntil("every message to arrive", func() bool { return len(host.ReadFile("received")) >= expected.Len() })
	if actual := host.ReadFile("received"); actual != expected.String() || f.getMemberView("ann").PID != pid {
		t.Fatalf("the member was restarted, or received:\n%s\nexpected:\n%s", actual, &expected)
	}
}

func TestSSHLeaseExpiryStopsTheMemberAndReleasesItsTask(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	host := f.StartIsolatedSSHHost("build")
	f.Setenv("TEAMS_REMOTE_LEASE=15s")
	f.startHeadlessTeam(formatScriptMember("ann", shellMemberScript, ""), "--host", host.URL)
	f.MustRun("teams", "task", "add", "Build")
	f.runInMember("ann", `teams task claim 1; echo DRAFT >draft; `+
		`(until [ -e ~/cut ]; do sleep 0.1; done; teams task done 1) >/dev/null 2>&1 &`)
	f.WaitUntil("the periodic fetch", func() bool { return f.readMemberBranchFile("ann", "draft") == "DRAFT\n" })
	pid := f.getMemberView("ann").PID
	host.SetLinkUp(false)
	host.WriteFile("cut", "")
	f.WaitUntil("the task to be released", func() bool { return f.getTask("1").Status == team.Pending })
	f.assertContains(f.getMemberView("ann").Detail, "lease expired")
	f.WaitUntil("the host to stop the member", func() bool { return syscall.Kill(pid, 0) != nil })
	host.SetLinkUp(true)
	waitForNoProcesses(host.Env)
	f.assertTaskStatus("1", "pending")
	f.MustRun("teams", "spawn", "ann")
	f.assertContains(f.runInMember("ann", "cat draft"), "DRAFT")
}

func TestSSHLeavesNoProcessAfterTheLauncherIsKilled(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	host := f.StartSSHHost("build")
	f.startHeadlessTeam(formatScriptMember("ann", shellMemberScript, ""), "--host", host.URL)
	f.runInMember("ann", "echo DRAFT >draft; setsid sleep infinity >/dev/null 2>&1 &")
	f.KillAll()
	f.MustRun("teams", "down", "hosts")
	waitForNoProcesses(host.Env)
	f.assertContains(f.readMemberBranchFile("ann", "draft"), "DRAFT")

	f.WithVars("TEAMS_REMOTE_LEASE=10s").MustRun("teams", "resume", "--team", "hosts", "--detach")
	f.KillAll()
	waitForNoProcesses(host.Env)
}

func TestSSHFailuresNameTheirCause(t *testing.T) {
	f := newFixture(t)
	host := f.StartSSHHost("build")
	f.assertExitCode(f.tryStartHeadlessTeam("  - ann\n", "--host", host.URL), 1, host.URL, `"claude" is not on the PATH`)
	diagnosis := f.Run("teams", "doctor", "--host", host.URL)
	f.assertExitCode(diagnosis, 1)
	f.assertContains(diagnosis.Stdout, "linux-", "fix: on the host, install it with: npm install")
	member := formatScriptMember("ann", shellMemberScript, "")
	f.assertExitCode(f.tryStartHeadlessTeam(member, "--host", host.URL, "--setup", "echo BROKEN; false"), 1, "BROKEN")
	f.assertExitCode(f.tryStartHeadlessTeam(member, "--host", host.URL+":1"), 1, "Connection refused")
	host.ForgetHostKey()
	f.assertExitCode(f.tryStartHeadlessTeam(member, "--host", host.URL), 1, "Host key verification failed", "verify its host key")
	waitForNoProcesses(host.Env)
}

func TestSSHStartsMoreMembersThanOneConnectionCarries(t *testing.T) {
	f := newFixture(t)
	host := f.StartSSHHost("build")
	var members strings.Builder
	for index := range 16 {
		members.WriteString(formatScriptMember(fmt.Sprint("member", index), shellMemberScript, ""))
	}
	f.startHeadlessTeam(members.String(), "--host", host.URL)
	f.assertContains(f.runInMember("member15", "echo $TEAMS_MEMBER"), "member15")
	f.MustRun("teams", "down")
	waitForNoProcesses(host.Env)
	f.waitForAllProcessesToExit()
}

// TestSSHClaudeFollowsProjectRulesAndReviews uses an uncommitted settings file, which the clone does not have.
func TestSSHClaudeFollowsProjectRulesAndReviews(t *testing.T) {
	f := newFixture(t, "reviewer")
	host := f.StartSSHHost("build")
	host.UseClaude(f.model)
	host.Publish()
	f.WriteFile(".claude/settings.local.json", `{"permissions": {"deny": ["Bash(touch *)"]}, "env": {"SETTINGS_KEY": "secret-value"}}`)
	f.MustRun("teams", "trust")
	f.startHeadlessTeam(formatScriptMember("ann", shellMemberScript, "")+"  - {name: reviewer, role: reviewer, claim: false}\n",
		"--host", host.URL, "--reviewer", "reviewer", "--dangerously-skip-permissions")
	reviewer := f.agents["reviewer"]
	reviewer.startTurn()
	f.MustRun("teams", "interrupt", "reviewer")
	reviewer.waitForState(team.Idle)
	f.MustRun("teams", "task", "add", "Write", "--description", reviewer.newTrigger())
	f.MustRun("teams", "send", "ann", "teams task claim 1 && echo REVIEW-ME >new.txt && teams task done 1")
	f.assertContains(reviewer.waitForRequest().NewText, "+REVIEW-ME", "your own worktree")
	f.assertContains(reviewer.callTool(newBashCall("cat new.txt; echo key=${SETTINGS_KEY:-none}")), "REVIEW-ME", "key=none")
	f.assertContains(reviewer.callTool(newBashCall("touch denied")), "denied")
	f.assertContains(reviewer.callTool(newBashCall("ls denied")), "No such file")
	f.WaitUntil("the transcript", func() bool { return strings.Contains(f.MustRun("teams", "peek", "reviewer"), "cat new.txt") })
	reviewer.startToolCall(reviewer.newTeamToolCall("update_task", `{"id":"1","status":"completed"}`))
	f.assertContains(f.waitForUserMessage("[exit "), "[exit 0]")
}
