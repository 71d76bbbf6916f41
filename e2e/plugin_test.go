package e2e_test

import (
	"strings"
	"testing"

	"teams/internal/mockmodel"
	"teams/team"
)

const pluginToolPrefix = "mcp__plugin_teams_teams__"

// pluginFixture is a Claude Code session that the user has started in a shell.
type pluginFixture struct {
	*fixture
	lead, ann *mockAgent
	session   pane
}

func newPluginFixture(t *testing.T) pluginFixture {
	f := newFixture(t, "team-lead", "ann")
	f.UseClaude(f.model)
	return pluginFixture{fixture: f, lead: f.agents["team-lead"], ann: f.agents["ann"]}
}

// startSession runs Claude Code through launcherCommand, which may be empty.
func (f *pluginFixture) startSession(launcherCommand string) {
	command := launcherCommand + "claude --permission-mode manual --append-system-prompt '" + f.lead.getRoleMarker() + "'"
	term := newTerminal(f.Env, "user", 50, command)
	term.runTmux("resize-window", "-x", "180")
	f.session = pane{f.fixture, term.expandFormat("#{pane_id}")}
	f.session.waitForText("Claude Code v")
}

// submitPrompt submits text with a trigger, and returns the model request.
func (f *pluginFixture) submitPrompt(text string) mockmodel.Request {
	f.T.Helper()
	f.session.submitLine(text+" "+f.lead.newTrigger(), func() bool { return len(f.lead.requests) > 0 })
	return f.lead.waitForRequest()
}

func (f *pluginFixture) spawnAnn() {
	f.T.Helper()
	call := newJSONCall(pluginToolPrefix+"spawn_teammates", `{"teammates":[{"name":"ann","role":"ann","brief":"Wait."}]}`)
	f.assertContains(f.lead.callTool(call), "Starting ann")
	f.lead.endTurnAndWait()
	f.ann.waitForState(team.Idle)
}

func (f *pluginFixture) hasRunningTeam() bool {
	return f.Run("teams", "send", "team-lead", "").ExitCode != 5
}

func TestPluginAdoptsSessionInTmux(t *testing.T) {
	t.Parallel()
	f := newPluginFixture(t)
	f.MustRun("teams", "plugin", "install")
	f.startSession("")
	lead, ann := f.lead, f.ann
	f.runSteps(t, step{"a session with no team has none of its text", func() {
		request := f.submitPrompt("The cause is in parser.go.")
		if text := request.System + request.Text; strings.Contains(text, pluginToolPrefix) || strings.Contains(text, "teams:up") {
			f.T.Fatalf("the request mentions the plugin:\n%s", text)
		}
		if processCount := len(f.ListProcesses()); processCount != 3 {
			f.T.Fatalf("%d processes are running, expected tmux, the shell and Claude Code", processCount)
		}
		lead.endTurn("Noted.")
		f.session.waitForText("Noted.")
	}}, step{"the session becomes the lead with its context", func() {
		f.assertContains(f.submitPrompt("/teams:up Fix it.").Text, "parser.go", "Fix it.", "# You lead a team", pluginToolPrefix+"send_message")
		lead.waitForState(team.Working)
		lead.callTool(mockmodel.NewCall("ToolSearch", stringMap{"query": "select:" + pluginToolPrefix + "spawn_teammates"}))
		lead.newTeamToolCall("spawn_teammates", "{}")
		f.spawnAnn()
		f.assertContains(f.MustRun("tmux", "list-panes", "-t", f.session.id, "-F", "#{pane_id}"), ann.getStatus().Pane)
	}}, step{"a teammate's request is a dialog, and the lead's shell cannot approve it", func() {
		ann.startTurn()
		request := ann.requestApproval(mockmodel.NewCall("Bash", stringMap{"command": "touch approved"}))
		dialog := dialogPane{f.session}
		dialog.waitForDialogText("touch approved")
		dialog.pressKey("Escape")
		lead.startTurn()
		command := "env -i HOME=$HOME PATH=$PATH XDG_STATE_HOME=$XDG_STATE_HOME teams approve " + request.ID
		f.MustRun("teams", "approve", lead.requestApproval(mockmodel.NewCall("Bash", stringMap{"command": command})).ID)
		f.assertContains(lead.waitForRequest().NewText, "only the user")
		lead.endTurnAndWait()
		f.MustRun("teams", "deny", request.ID)
		ann.waitForRequest()
		ann.requestApproval(mockmodel.NewCall("Bash", stringMap{"command": "touch second"}))
		dialog.waitForDialogText("touch second")
		dialog.submitOption("1")
		ann.waitForRequest()
		f.assertExists("second", true)
	}}, step{"the lead is woken after /clear", func() {
		f.session.submitLine("/clear", func() bool { return !f.session.containsText("parser.go") && !f.session.containsText("Fix it.") })
		ann.sendMessage("lead", lead.newTrigger())
		request := lead.waitForRequest()
		lead.waitForState(team.Working)
		f.assertContains(request.Text, "# You lead a team")
		if strings.Contains(request.Text, "parser.go") {
			f.T.Fatalf("the context was not cleared:\n%s", request.Text)
		}
		f.assertContains(request.NewText, "another Claude session") // through the message socket
		f.assertContains(lead.callTool(newJSONCall(pluginToolPrefix+"team_status", "{}")), "ann")
		lead.endTurnAndWait()
		ann.endTurnAndWait()
	}}, step{"the session outlives its team, and leads another", func() {
		f.MustRun("teams", "down")
		f.session.waitForText("no longer a member")
		if options := f.MustRun("tmux", "show-options", "-w", "-t", f.session.id); strings.Contains(options, "teams") {
			f.T.Fatalf("the window keeps the team's options:\n%s", options)
		}
		f.submitPrompt("/teams:up Again.")
		f.assertContains(lead.callTool(newJSONCall(pluginToolPrefix+"team_status", "{}")), "team-lead")
		lead.endTurnAndWait()
	}}, step{"the team ends when the session exits", func() {
		f.session.submitLine("/exit", func() bool { return !f.hasRunningTeam() })
		f.WaitUntil("all processes except tmux and the shell to exit", func() bool { return len(f.ListProcesses()) == 2 })
	}}, step{"uninstall", func() {
		f.MustRun("teams", "plugin", "uninstall")
		if plugins := f.MustRun("claude", "plugin", "list"); strings.Contains(plugins, "teams") {
			f.T.Fatalf("the plugin is still installed:\n%s", plugins)
		}
	}})
}

func TestPluginStartsInProcessTeam(t *testing.T) {
	t.Parallel()
	f := newPluginFixture(t)
	f.startSession("env -u TMUX -u TMUX_PANE ")
	f.MustRun("teams", "plugin", "install")
	f.session.submitLine("/reload-plugins", func() bool { return f.session.containsText("Reloaded") })
	f.submitPrompt("/teams:up Fix it.")
	f.session.waitForText("teams attach")
	f.spawnAnn()
	newTerminal(f.Env, "viewer", 40, "env -u TMUX -u TMUX_PANE teams attach ann").waitForText("ann", "Claude Code v")

	previousPID := f.lead.getStatus().PID
	f.session.sendKeyUntil("BTab", "the permission mode to change", func() bool { return f.session.containsText("accept edits on") })
	f.WaitUntil("the lead's new mode", func() bool { return strings.Contains(f.MustRun("teams", "status", "--json"), "acceptEdits") })
	f.MustRun("teams", "restart", "team-lead")
	f.session.submitLine("/clear", func() bool { return !f.session.containsText("Reloaded") })
	f.session.submitLine("/reload-plugins", func() bool { return f.session.containsText("Reloaded") })
	f.lead.startTurn()
	f.assertContains(f.lead.callTool(newJSONCall(pluginToolPrefix+"team_status", "{}")), "ann")
	request := f.lead.requestApproval(mockmodel.NewCall("Bash", stringMap{"command": "touch started; tail -f /dev/null"}))
	f.MustRun("teams", "approve", request.ID)
	f.WaitUntil("the command to start", func() bool { return f.pathExists("started") })
	f.MustRun("teams", "interrupt", "team-lead")
	f.lead.waitForState(team.Idle)
	if pid := f.lead.getStatus().PID; pid == 0 || pid != previousPID {
		t.Fatalf("the lead's PID is %d, expected %d", pid, previousPID)
	}
	f.session.submitLine("/exit", func() bool { return !f.hasRunningTeam() })
}
