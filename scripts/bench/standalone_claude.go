package main

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"time"
)

// newStandaloneClaude returns Claude Code with no team of either kind, which gives lower
// bounds for the other measurements. hookScripts maps hook events to shell scripts.
func newStandaloneClaude(bench *runner, hookScripts map[string]string) *scriptedTeam {
	type commandHook struct {
		Type    string   `json:"type"`
		Command string   `json:"command"`
		Args    []string `json:"args"`
	}
	type hookGroup struct {
		Hooks []commandHook `json:"hooks"`
	}
	hooks := map[string][]hookGroup{}
	for event, script := range hookScripts {
		hooks[event] = []hookGroup{{Hooks: []commandHook{{Type: "command", Command: "sh", Args: []string{"-c", script}}}}}
	}
	claude := newScriptedTeam(bench, nativeInTmux, 0)
	claude.env.Setenv("CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS=0", "CLAUDE_CODE_ENABLE_TODO_TOOLS=0")
	writeJSON(claude.env, ".claude/settings.local.json", map[string]map[string][]hookGroup{"hooks": hooks})
	return claude
}

// startStandaloneRecipient starts a standalone Claude Code. The returned function writes a
// message to its socket, and returns the time until its model request.
func startStandaloneRecipient(bench *runner) (timeDelivery func() time.Duration) {
	claude := newStandaloneClaude(bench, map[string]string{
		"SessionStart": `echo "$CLAUDE_CODE_MESSAGING_SOCKET $CLAUDE_CODE_MESSAGING_TOKEN" >inbox`,
	})
	claude.startMembers()
	claude.waitUntilIdle()
	socketPath, token, _ := strings.Cut(strings.TrimSpace(claude.env.ReadFile("inbox")), " ")
	return func() time.Duration {
		marker := newMarker()
		startedAt := time.Now()
		conn, err := net.Dial("unix", socketPath)
		claude.env.RequireNoError(err)
		defer conn.Close()
		_, err = fmt.Fprintf(conn, `{"type":"auth","token":%q}`+"\n"+`{"type":"user","message":{"role":"user","content":%q}}`+"\n", token, marker)
		claude.env.RequireNoError(err)
		defer claude.waitUntilIdle()
		return claude.waitForText(leadName, marker).ReceivedAt.Sub(startedAt)
	}
}

// timeStandaloneStart starts a lead and threeTeammates as standalone sessions in one tmux
// call, and returns the time until the last teammate's first request.
func timeStandaloneStart(bench *runner) time.Duration {
	claude := newStandaloneClaude(bench, nil)
	buildArgv := func(member string) []string {
		return []string{"claude", "--permission-mode", "manual", formatBrief(member)}
	}
	args := append([]string{"new-session", "-d", "-x", "200", "-y", "50"}, buildArgv(leadName)...)
	for _, member := range threeTeammates {
		args = slices.Concat(args, []string{";", "split-window"}, buildArgv(member))
	}
	startedAt := time.Now()
	claude.env.MustRun("tmux", args...)
	return claude.waitForFirstRequests(threeTeammates...).Sub(startedAt)
}
