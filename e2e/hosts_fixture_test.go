//go:build hosts

package e2e_test

import (
	"encoding/json/v2"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"teams/internal/testenv"
	"teams/team"
)

// shellMemberScript makes a command member run each message as a shell command, and reply with its output and exit code.
const shellMemberScript = `while message=$(teams inbox --wait); do
  { (eval "${message#*: }") 2>&1; echo "[exit $?]"; } | teams send human -
done`

// taskWorkerScript makes a command member write one file for each task.
const taskWorkerScript = `while id=$(teams task claim --wait --json | sed -n 's/.*"id":"\([0-9]*\)".*/\1/p') && [ -n "$id" ]; do
  echo "$TEAMS_MEMBER $(id -u) $(cat installed)" >"task-$id.txt"
  teams task done "$id" || exit
done`

// formatScriptMember returns an item of members. keys are further keys, each followed by a comma.
func formatScriptMember(name, script, keys string) string {
	return fmt.Sprintf("  - {name: %s, %s command: [sh, -c, %q]}\n", name, keys, script)
}

// startHeadlessTeam starts membersYAML with a lead that only sleeps.
func (f *fixture) startHeadlessTeam(membersYAML string, flags ...string) {
	f.T.Helper()
	f.assertExitCode(f.tryStartHeadlessTeam(membersYAML, flags...), 0)
}

func (f *fixture) tryStartHeadlessTeam(membersYAML string, flags ...string) testenv.Result {
	teamFile := f.writeTeamFile("name: hosts\nlead: {command: [sleep, infinity]}\nmembers:\n" + membersYAML)
	return f.Run("teams", append([]string{"up", "-f", teamFile, "--teammate-mode", "headless", "--detach"}, flags...)...)
}

// runInMember runs commandLine in a member of shellMemberScript.
func (f *fixture) runInMember(member, commandLine string) string {
	f.T.Helper()
	f.MustRun("teams", "send", member, commandLine)
	return f.waitForUserMessage("[exit ")
}

// waitForUserMessage drains the user's inbox until it has received text, and returns all that it read.
func (f *fixture) waitForUserMessage(text string) (received string) {
	f.T.Helper()
	f.WaitUntil("the user to receive "+text, func() bool {
		received += f.Run("teams", "inbox", "--wait", "--timeout", "5s").Stdout
		return strings.Contains(received, text)
	})
	return received
}

func (f *fixture) getMemberView(name string) team.MemberView {
	f.T.Helper()
	var view team.View
	f.RequireNoError(json.Unmarshal([]byte(f.MustRun("teams", "status", "--json")), &view))
	return view.Members[slices.IndexFunc(view.Members, func(member team.MemberView) bool { return member.Name == name })]
}

// readMemberBranchFile returns the content of path on the local branch of member, or "".
func (f *fixture) readMemberBranchFile(member, path string) string {
	branch := f.MustRun("git", "for-each-ref", "--format=%(refname)", "refs/heads/teams/*/member/"+member)
	return f.Run("git", "show", branch+":"+path).Stdout
}

// runBacklog has two workers complete four tasks with a setup, a check and hooks, merges their work, and returns its text.
func (f *fixture) runBacklog(flags ...string) string {
	f.T.Helper()
	const requireRemoteUser = `test "$(id -u)" != 0`
	f.WriteFile(".git/hooks/pre-commit", "#!/bin/sh\n"+requireRemoteUser+"\n")
	f.WriteFile("scripts/gate.sh", "#!/bin/sh\n"+requireRemoteUser+" || exit 2\n")
	f.WriteFile(f.Home+"/gate.sh", f.ReadFile("scripts/gate.sh"))
	var tasks strings.Builder
	for id := 1; id <= 4; id++ {
		fmt.Fprintf(&tasks, "  - {subject: Task %d, check: '%s && test -s task-%[1]d.txt && test -s installed'}\n", id, requireRemoteUser)
	}
	teamFile := f.writeTeamFile("name: backlog\nsetup: echo SETUP >installed\n" +
		"hooks: {TaskCompleted: [./scripts/gate.sh, ~/gate.sh]}\nmembers:\n" +
		formatScriptMember("ann", taskWorkerScript, "") + formatScriptMember("bob", taskWorkerScript, "") + "tasks:\n" + tasks.String())
	f.assertExitCode(f.Run("teams", append([]string{"run", "-f", teamFile}, flags...)...), 0)
	f.MustRun("teams", "merge", "--team", "backlog")
	paths, err := filepath.Glob(f.ResolvePath("task-*.txt"))
	f.RequireNoError(err)
	if len(paths) != 4 {
		f.T.Fatalf("got the files %q, expected one for each of 4 tasks", paths)
	}
	f.assertExists("installed", false)
	return f.MustRun("cat", paths...)
}

func waitForNoProcesses(env *testenv.Env) {
	env.T.Helper()
	env.WaitUntil("all processes of "+env.Root+" to exit", func() bool { return len(env.ListProcesses()) == 0 })
}
