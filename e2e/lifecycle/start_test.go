package lifecycle_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"teams/internal/testenv"
	"teams/team"
)

func TestMembersStartWithoutUserShell(t *testing.T) {
	f := newFixture(t)
	f.WriteFile(f.BinDir+"/slow", "#!/bin/sh\necho ran >"+f.Root+"/shell-ran; sleep 1000\n")
	f.Setenv("SHELL=" + f.BinDir + "/slow")
	f.startTeam(sleepingTeamYAML)
	f.assertEqual("state of ann", f.getMember("ann").State, team.Working)
	f.assertExists(f.Root+"/shell-ran", false)
}

func TestFailedStartIsRolledBack(t *testing.T) {
	f := newFixture(t)
	assertStartFails := func(expectedCode int, expectedStderr, teamYAML string) {
		t.Helper()
		for _, modeArgs := range [][]string{{"tmux", "-d"}, {"headless", "-d"}, {"headless"}} {
			args := append([]string{"up", "-f", f.writeTeamFile(teamYAML), "--teammate-mode"}, modeArgs...)
			f.assertExitCode(expectedCode, expectedStderr, args...)
			f.assertCleanedUp()
			f.assertEqual("team list", f.runTeams("ls", "--all", "--json"), "[]")
			f.assertExists(f.Home+"/.claude/tasks/project", false)
		}
	}
	assertStartFails(2, "npm install", "members: [{name: ann}]")
	assertStartFails(2, "no-such-program", sleepingTeamYAML+"  - {name: cat, command: [no-such-program]}")
	f.WriteFile(f.BinDir+"/claude", "#!/bin/sh\necho 'the license has expired'; exit 7\n")
	assertStartFails(1, "the license has expired", sleepingTeamYAML+"  - {name: cat}\ntasks: [{subject: One}]")
	assertStartFails(1, "the license has expired", "members: [{name: ann, command: [sleep, 1000]}]")
}

func TestMembersInheritCallerEnvironmentWithoutLeakingIt(t *testing.T) {
	f := newFixture(t)
	f.WithVars("OLD=stale").MustRun("tmux", "new-session", "-d", "-s", "older", "sleep", "1000")
	f.withVars("API_KEY=s3cret-value").startTeam(`
lead: {command: [sleep, 1000]}
members: [{name: ann, env: {LEVEL: debug}, command: "env >env.tmp; mv env.tmp env.txt; sleep 1000"}]`)
	f.WaitUntil("the member to write env.txt", func() bool { return f.pathExists("env.txt") })
	environment := f.ReadFile("env.txt")
	paneID := string(f.getMember("ann").Pane)
	f.assertContains(environment, "API_KEY=s3cret-value", "LEVEL=debug", "TEAMS_TEAM=api", "TEAMS_MEMBER=ann", "TMUX_PANE="+paneID)
	f.assertEqual("the member inherited a variable of the tmux server", strings.Contains(environment, "OLD="), false)
	for _, pid := range f.ListProcesses() {
		f.assertEqual("a command line contains the secret", strings.Contains(readCommandLine(pid), "s3cret"), false)
	}
	// The team is running, so a temporary file can be removed during the walk. Such an entry is skipped.
	f.RequireNoError(filepath.WalkDir(f.Home, func(path string, entry fs.DirEntry, walkErr error) error {
		info, statErr := os.Lstat(path)
		if walkErr == nil && statErr == nil && info.Mode()&fs.ModeSymlink == 0 {
			f.assertEqual("group and other permissions of "+path, info.Mode().Perm()&0o077, 0)
			f.assertEqual(path+" contains the secret", entry.Type().IsRegular() && strings.Contains(f.ReadFile(path), "s3cret"), false)
		}
		return nil
	}))
}

func TestSpecialCharactersInProjectAndConfigPaths(t *testing.T) {
	f := newFixture(t)
	projectDir := f.Root + "/mön pro#ject $(x)"
	f.RequireNoError(os.Rename(f.Project, projectDir))
	f.Project = projectDir
	configDir := f.Root + "/my cönfig"
	teamFile := f.writeTeamFile(`lead: {command: "teams inbox --wait >received.tmp; mv received.tmp received; sleep 1000"}`)
	f.withVars("CLAUDE_CONFIG_DIR="+configDir).runTeams("up", "-f", teamFile, "--teammate-mode", "TMUX", "-d")
	teamName := f.getView().Name
	f.assertContains(f.ReadFile(configDir+"/teams/"+teamName+"/config.json"), `"leadAgentId":"team-lead@`+teamName)
	f.runTeams("send", "lead", "from a shell without the variable")
	f.WaitUntil("the lead to receive the message", func() bool { return strings.Contains(f.ReadFile("received"), "without the variable") })
	f.assertExists(f.Home+"/.claude/teams", false)
}

func TestConcurrentUpsGetDistinctNames(t *testing.T) {
	f := newFixture(t)
	teamFile := f.writeTeamFile(sleepingTeamYAML)
	runUpConcurrently := func(fixtures [2]fixture, flags ...string) [2]testenv.Result {
		var results [2]testenv.Result
		var waitGroup sync.WaitGroup
		for index, caller := range fixtures {
			waitGroup.Go(func() {
				results[index] = caller.Run("teams", append([]string{"up", "-f", teamFile, "--teammate-mode", "tmux", "-d"}, flags...)...)
			})
		}
		waitGroup.Wait()
		return results
	}
	results := runUpConcurrently([2]fixture{f, f}, "--name", "api")
	f.assertEqual("sum of the exit codes", results[0].ExitCode+results[1].ExitCode, 4)
	f.assertContains(results[0].Stderr+results[1].Stderr, "already running")

	var projects [2]fixture
	for index := range projects {
		projects[index] = f.withVars()
		projects[index].Project = fmt.Sprintf("%s/%d/app", f.Root, index)
		f.RequireNoError(os.MkdirAll(projects[index].Project, 0o700))
	}
	for _, result := range runUpConcurrently(projects) {
		f.assertSuccess(result)
	}
	firstName, secondName := projects[0].getView().Name, projects[1].getView().Name
	f.assertEqual("sorted team names", min(firstName, secondName)+" "+max(firstName, secondName), "app app-2")
}

func TestDownAffectsOnlyNamedTeam(t *testing.T) {
	f := newFixture(t)
	f.startTeam(sleepingTeamYAML)
	f.startTeam(sleepingTeamYAML, "--name", "api-v2")
	f.assertExitCode(2, "api, api-v2", "status")
	f.runTeams("down", "--team", "API")
	f.assertEqual("name of the remaining team", f.getView().Name, "api-v2")
	f.assertEqual("state of bob", f.getMember("bob").State, team.Working)
	f.assertEqual("pane count", strings.Count(f.MustRun("tmux", "list-panes", "-a"), "\n")+1, 3)
}

func TestUpInsideTmuxPreservesUserSession(t *testing.T) {
	f := newFixture(t)
	f.WriteFile(f.Home+"/.tmux.conf",
		"set -g base-index 1\nset -g pane-base-index 1\nset -g renumber-windows on\nset -g automatic-rename off\n")
	paneID := f.MustRun("tmux", "new-session", "-d", "-P", "-F", "#{pane_id}", "-x", "80", "-y", "24", "sh")
	f.MustRun("tmux", "split-window", "-d", "sh")
	readTmuxState := func() string {
		return f.MustRun("tmux", "list-windows", "-F", "#{window_id} #{window_name} #{window_layout}", ";", "show", "-g", ";", "show", "-gw")
	}
	initialState := readTmuxState()
	teamYAML := "lead: {command: [sleep, 1000]}\nmembers:\n"
	for index := range 11 {
		teamYAML += fmt.Sprintf("  - {name: m%d, command: [sleep, 1000]}\n", index)
	}
	f.MustRun("tmux", "send-keys", "-t", paneID, "teams up -f "+f.writeTeamFile(teamYAML)+" --teammate-mode auto; echo exited $?", "Enter")
	f.WaitUntil("`teams up` to exit", func() bool { return strings.Contains(f.CapturePane(paneID), "exited 0") })
	f.assertContains(f.CapturePane(paneID), "Using tmux, because")
	f.assertEqual("session count", strings.Count(f.MustRun("tmux", "ls"), "\n")+1, 1)
	f.WaitUntil("every pane border to display the working state", func() bool {
		return strings.Count(f.MustRun("tmux", "list-panes", "-a", "-F", "#{E:pane-border-format}"), "working") == 12
	})
	f.runTeams("down")
	f.assertEqual("tmux windows and options after down", readTmuxState(), initialState)
}

func TestAttachFromOutsideTmux(t *testing.T) {
	f := newFixture(t)
	f.startTeam(sleepingTeamYAML)
	// A second tmux server, on the socket "user", is the user's terminal.
	f.MustRun("tmux", "-L", "user", "new-session", "-d", "-x", "120", "-y", "40", "env", "-u", "TMUX", "-u", "TMUX_PANE", "teams", "attach")
	f.WaitUntil("the user's terminal to display the team", func() bool {
		contents := f.MustRun("tmux", "-L", "user", "capture-pane", "-p")
		return strings.Contains(contents, "ann") && strings.Contains(contents, "team-lead")
	})
}

func TestModeSelectionAndValidationWriteNoState(t *testing.T) {
	f := newFixture(t)
	teamFile := f.writeTeamFile(sleepingTeamYAML)
	type dryRunPlan struct {
		Mode    string `json:"mode"`
		Members []struct {
			Name string `json:"name"`
		} `json:"members"`
	}
	resolveMode := func(caller fixture, flags ...string) string {
		return caller.runTeamsJSON[dryRunPlan](append([]string{"up", "-f", teamFile, "--dry-run"}, flags...)...).Mode
	}
	f.assertEqual("default mode", resolveMode(f), "in-process")
	settingsPath := f.Home + "/.claude/settings.json"
	f.WriteFile(settingsPath, "\ufeff{\r\n\"teammateMode\": \"Split-Pane\"\r\n}\r\n")
	f.assertEqual("mode from settings", resolveMode(f), "tmux")
	withModeVariable := f.withVars("TEAMS_TEAMMATE_MODE=headless")
	f.assertEqual("mode from the variable", resolveMode(withModeVariable), "headless")
	f.assertEqual("mode from the flag", resolveMode(withModeVariable, "--teammate-mode", "auto"), "in-process")
	f.withVars("TERM_PROGRAM=vscode").assertExitCode(3, "VS Code", "up", "-f", teamFile, "--dry-run")
	f.assertExitCode(3, "iTerm2", "up", "-f", teamFile, "--teammate-mode", "iterm2")
	f.assertExitCode(3, "terminal", "up", "-f", teamFile, "--teammate-mode", "in-process")
	f.assertExitCode(2, "in-process", "up", "-f", teamFile, "--teammate-mode", "panes")
	f.assertExitCode(2, "did you mean --preset", "up", "--prest", "review")
	f.withVars("CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS=0").assertExitCode(4, "CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS", "up", "-f", teamFile)
	const cyclicTasksYAML = "tasks: [{key: a, subject: A, after: b}, {key: b, subject: B, after: a}]"
	f.assertExitCode(2, "a -> b -> a", "up", "--dry-run", "-f", f.writeTeamFile(sleepingTeamYAML+cyclicTasksYAML))
	f.WriteFile(settingsPath, "{\n\"teammateMode\": tmux\n}")
	f.assertExitCode(2, "settings.json:2", "up", "-f", teamFile)
	f.assertExists(f.getStateDir(), false)
}

func TestITerm2SessionLifecycle(t *testing.T) {
	f := newFixture(t)
	iterm := f.UseITerm2()
	f.startTeam(sleepingTeamYAML, "--teammate-mode", "split-pane")
	f.assertEqual("mode", f.getView().Mode, "iterm2")
	f.assertEqual("session count", len(iterm.Sessions()), 4)
	f.runTeams("spawn", "cat", "--", "sleep", "1000")
	f.runTeams("attach", "cat")
	f.assertEqual("focused session", iterm.Focused(), string(f.getMember("cat").Pane))
	f.runTeams("stop", "ann")
	f.assertEqual("session count after spawn and stop", len(iterm.Sessions()), 4)
	f.runTeams("down")
	f.assertEqual("session count after down", len(iterm.Sessions()), 1)
}

func TestNameConflictsWithEndedAndUnmanagedTeams(t *testing.T) {
	f := newFixture(t)
	f.startTeam(sleepingTeamYAML + "tasks: [{subject: Unfinished}]")
	f.runTeams("down")
	upArgs := []string{"up", "-f", f.writeTeamFile(sleepingTeamYAML), "--teammate-mode", "tmux", "-d", "--name"}
	f.assertExitCode(4, "teams resume", append(upArgs, "api")...)
	f.runTeams("resume", "--team", "api", "-d")
	f.runTeams("task", "done", "1")
	f.runTeams("down")
	f.startTeam(sleepingTeamYAML)
	f.assertEqual("task count of the new team", len(f.listTasks()), 0)
	f.assertEqual("task subject of the archived team", f.listTasks("--team", "api-1")[0].Subject, "Unfinished")

	unmanagedConfigPath := f.Home + "/.claude/teams/unmanaged/config.json"
	f.WriteFile(unmanagedConfigPath, "{}")
	f.assertExitCode(4, "another program created", append(upArgs, "unmanaged")...)
	f.assertExitCode(5, "no team", "down", "--team", "unmanaged")
	f.assertExitCode(2, "path separator", append(upArgs, "../x")...)
	f.assertEqual("config.json of the unmanaged team", f.ReadFile(unmanagedConfigPath), "{}")
}

func TestTeamFileErrorsHaveLineNumbers(t *testing.T) {
	f := newFixture(t)
	const leadYAML = "lead: {command: [sleep, 1]}\n"
	for invalidYAML, expectedStderr := range map[string]string{
		"tasks:\n- One\n- {subject: Two, owner: nobody}":                 `team.yaml:4: task "Two"`,
		"tasks:\n- One\n- {key: a, subject: Two, after: a}":              "team.yaml:4: the task dependencies would form a cycle",
		"members:\n- {name: ann, command: [sleep, 1], dir: nowhere}":     "team.yaml:3: member ann: there is no directory",
		"goal: Use C# and #tags":                                         "team.yaml:2: YAML truncates goal",
		"tasks:\n- subject: Fix issue # 142\n  description: Soon # note": "team.yaml:3: YAML truncates subject",
	} {
		f.assertExitCode(2, expectedStderr, "up", "-f", f.writeTeamFile(leadYAML+invalidYAML), "--dry-run")
	}
}

func TestDiscoveredTeamFileCommandsRunInItsDirectory(t *testing.T) {
	f := newFixture(t)
	f.WriteFile("teams.yaml", "lead: {command: 'cat ./sibling'}")
	f.WriteFile("sibling", "FOUND")
	f.WriteFile("sub/keep", "")
	f.runTeams("trust")
	f.assertEqual("stdout", f.MustRun("sh", "-c", "cd sub && teams run </dev/null"), "FOUND")
}
