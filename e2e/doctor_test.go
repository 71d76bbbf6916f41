package e2e_test

import (
	"encoding/json/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"teams/internal/doctor"
	"teams/internal/testenv"
)

// runDoctor runs `teams doctor --json` with only f.BinDir on PATH, and asserts the invariants of every report.
func runDoctor(f *fixture, args ...string) doctor.Report {
	f.T.Helper()
	result := f.WithVars("PATH="+f.BinDir).Run("teams", append([]string{"doctor", "--json"}, args...)...)
	var report doctor.Report
	f.RequireNoError(json.Unmarshal([]byte(result.Stdout), &report))
	problemCount := report.CountProblems()
	if report.OK != (problemCount == 0) || result.ExitCode != min(problemCount, 1) {
		f.T.Fatalf("ok or the exit code is inconsistent with %d problems: %+v", problemCount, result)
	}
	for _, check := range report.Checks {
		if (check.Fix == "") != (check.Status == doctor.OK) {
			f.T.Fatalf("a check must have a fix if and only if its status is not ok, got %+v", check)
		}
	}
	return report
}

// assertDoctorCheck requires a check with name and status whose detail or fix contains each of substrings.
// The report must be OK unless status is doctor.Problem.
func assertDoctorCheck(f *fixture, report doctor.Report, name string, status doctor.Status, substrings ...string) {
	f.T.Helper()
	index := slices.IndexFunc(report.Checks, func(check doctor.Check) bool { return check.Name == name && check.Status == status })
	if index < 0 || report.OK == (status == doctor.Problem) {
		f.T.Fatalf("expected check %q with status %s and no other problem, got %+v", name, status, report)
	}
	f.assertContains(report.Checks[index].Detail+"\n"+report.Checks[index].Fix, substrings...)
}

func TestDoctorReportsInstalledAgentVersions(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	assertDoctorCheck(f, runDoctor(f), "claude", doctor.Problem, "npm install -g @anthropic-ai/claude-code")
	f.UseCodex(f.model)
	assertDoctorCheck(f, runDoctor(f), "claude", doctor.Warning, "--agent codex")

	f.UseClaude(f.model)
	f.writeUserSettings("\ufeff{\r\n\"teammateMode\": \"TMUX\"\r\n}\r\n")
	report := runDoctor(f)
	installScript := f.ReadFile(testenv.FindSourceRoot() + "/scripts/install-agents")
	packageNames := stringMap{"claude": "claude-code", "codex": "codex"}
	for _, check := range report.Checks {
		if packageName, found := packageNames[check.Name]; found {
			f.assertContains(installScript, packageName+"@"+check.Detail)
		}
	}
	assertDoctorCheck(f, report, "gemini", doctor.Absent, "npm install")
	assertDoctorCheck(f, report, "mode", doctor.OK, "tmux, because")
	f.assertContains(f.MustRun("teams", "doctor"), "teammateMode", f.Home+"/.claude/settings.json:2", "No problems found.")
	f.assertExists(f.Home+"/.local/state/teams", false)
}

func TestDoctorFindings(t *testing.T) {
	t.Parallel()
	const echoScript = "#!/bin/sh\necho "
	for _, testCase := range []struct {
		name, path, content, envVar, mode string
		check                             string
		status                            doctor.Status
		expectedText                      string
	}{
		{name: "invalid settings", path: ".claude/settings.json", content: "{\n,}",
			check: "settings", status: doctor.Problem, expectedText: "settings.json:2"},
		{name: "teams disabled", envVar: "CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS=0",
			check: "settings", status: doctor.Problem, expectedText: "set it to 1"},
		{name: "terminal without split panes", envVar: "TERM_PROGRAM=vscode", mode: "tmux",
			check: "mode", status: doctor.Problem, expectedText: "start tmux first"},
		{name: "missing it2", envVar: "ITERM_SESSION_ID=w0t0p0:1",
			check: "it2", status: doctor.Warning, expectedText: "install it2"},
		{name: "outdated tmux, unused", path: "../bin/tmux", content: echoScript + "tmux 2.9a",
			check: "tmux", status: doctor.Warning, expectedText: "too old"},
		{name: "outdated tmux, used", path: "../bin/tmux", content: echoScript + "tmux 2.9a", mode: "tmux",
			check: "tmux", status: doctor.Problem, expectedText: "too old"},
		{name: "outdated Claude Code", path: "../bin/claude", content: echoScript + "1.0.3",
			check: "claude", status: doctor.Problem, expectedText: "too old"},
		{name: "broken Codex, unused", path: "../bin/codex", content: echoScript + "oops >&2; exit 1",
			check: "codex", status: doctor.Warning, expectedText: "oops"},
		{name: "missing agent", path: "teams.yaml", content: "members: [{name: a, agent: gemini}]",
			check: "gemini", status: doctor.Problem, expectedText: "npm install"},
		{name: "misspelled key", path: "teams.yaml", content: "membrs: []",
			check: "team file", status: doctor.Problem, expectedText: "members"},
		{name: "unknown owner", path: "teams.yaml", content: "tasks: [{subject: s, owner: zed}]",
			check: "teams up", status: doctor.Problem, expectedText: "zed"},
		{name: "untrusted project", path: "teams.yaml", content: "members: [{name: a, command: [/bin/touch, ran]}]",
			check: "trust", status: doctor.Warning, expectedText: "/bin/touch"},
		{name: "unusable state directory", path: "~/.local", content: "a file",
			check: "state", status: doctor.Problem, expectedText: "XDG_STATE_HOME"},
	} {
		t.Run(testCase.name, func(t *testing.T) {
			f := newFixture(t)
			f.UseClaude(f.model)
			if testCase.path != "" {
				path := f.ResolvePath(strings.Replace(testCase.path, "~", f.Home, 1))
				// The path may be a symlink to a real program, which WriteFile would overwrite.
				f.RequireNoError(os.RemoveAll(path))
				f.WriteFile(path, testCase.content)
			}
			if testCase.envVar != "" {
				f.Setenv(testCase.envVar)
			}
			assertDoctorCheck(f, runDoctor(f, "--teammate-mode="+testCase.mode), testCase.check, testCase.status, testCase.expectedText)
			f.assertExists("ran", false)
		})
	}
}

func TestDoctorReportsKilledTeamUntilDown(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.WriteFile("teams.yaml", "name: crashed\nlead: {command: [/bin/sleep, '3600']}\n")
	f.MustRun("teams", "trust")
	f.MustRun("teams", "up", "--teammate-mode", "headless", "--detach")
	assertDoctorCheck(f, runDoctor(f), "teams", doctor.OK, "1 running")
	f.KillAll()
	f.WaitUntil("no team to be live", func() bool { return f.MustRun("teams", "ls", "--json") == "[]" })
	assertDoctorCheck(f, runDoctor(f), "crashed", doctor.Warning, "`teams down crashed`")
	f.MustRun("teams", "down", "crashed")
	if output := f.MustRun("teams", "doctor"); strings.Contains(output, "exited without cleanup") || strings.Contains(output, "teams down") {
		t.Errorf("the finding remains after `teams down crashed`:\n%s", output)
	}
}
