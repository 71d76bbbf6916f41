package main

import (
	"time"

	"teams/internal/mockmodel"
	"teams/internal/shell"
	"teams/team"
)

// measureHookOverhead makes the same fast tool calls in Claude Code with no hook, with a
// no-op hook, and as a member.
func measureHookOverhead(bench *runner) {
	const callsPerTurn = 10
	bench.addNote("From the model sending a `Read` call to the request with its result. The variants alternate every %d calls.", callsPerTurn)
	variants := []string{"standalone Claude Code", "lower bound: a no-op hook", "Claude Code as a member"}
	sessions := []*scriptedTeam{
		newStandaloneClaude(bench, nil),
		newStandaloneClaude(bench, map[string]string{"PreToolUse": "true"}),
		newScriptedTeam(bench, teamsInTmux, 0),
	}
	runConcurrently(bench, sessions, func(_ int, session *scriptedTeam) {
		session.startMembers()
		session.waitForInactivity(3 * time.Second)
	})
	latencies := make([]series, len(sessions))
	for range bench.rounds(10) {
		for index, session := range sessions {
			var calls []mockmodel.Call
			var replies []replyFunc
			for range callsPerTurn {
				path := session.env.ResolvePath(newMarker())
				session.env.WriteFile(path, "A line.\n")
				call := mockmodel.NewCall("Read", stringFields{"file_path": path})
				calls = append(calls, call)
				replies = append(replies, callTools(call))
			}
			session.startTurn(leadName, replies...)
			session.waitForResult(calls[len(calls)-1])
			for _, call := range calls {
				latencies[index].addDuration(session.computeLatency(call, session.waitForResult(call).ReceivedAt))
			}
			session.waitForInactivity(200 * time.Millisecond)
		}
	}
	for index, variant := range variants {
		bench.addRow("A tool call", variant, latencies[index], "ms")
	}
}

// measureApprovalLatency has a real teammate request a permission, and the user approve it.
func measureApprovalLatency(bench *runner) {
	scripted := newScriptedTeam(bench, teamsInTmux, 0)
	env := scripted.env
	scripted.startMembers("ann")
	scripted.waitForInactivity(2 * time.Second)
	leadOutput := newEventPipe(env)
	env.MustRun("tmux", "pipe-pane", "-t", string(readStatus(env, leadName).Pane), "cat > "+shell.Quote(leadOutput.file.Name()))
	var stored, displayed, approved series
	for range bench.rounds(15) {
		// No message contains fileName, so only the approval request can display it in the lead's pane.
		fileName := newMarker()
		call := mockmodel.NewCall("Bash", stringFields{"command": "touch " + fileName})
		triggerText := newMarker()
		scripted.addTrigger("ann", triggerText, scripted.delayReply(callTools(call)))
		waitForDisplay := leadOutput.watchForText(fileName, 1)
		env.MustRun("teams", "send", "ann", triggerText)
		displayed.addDuration(scripted.computeLatency(call, waitForDisplay()))
		requests := readView(env).Approvals
		if len(requests) != 1 || requests[0].Kind != team.PermissionApproval {
			bench.Fatalf("expected one permission request, got %+v", requests)
		}
		stored.addDuration(scripted.computeLatency(call, requests[0].RequestedAt))
		time.Sleep(200 * time.Millisecond) // for both panes to render
		startedAt := time.Now()
		env.MustRun("teams", "approve")
		approved.addDuration(scripted.waitForResult(call).ReceivedAt.Sub(startedAt))
		scripted.waitUntilIdle()
	}
	const variant = "Claude Code in tmux"
	bench.addRow("From the tool call to the approval request in `status`", variant, stored, "ms")
	bench.addRow("From the tool call to the approval request in the lead's pane", variant, displayed, "ms")
	bench.addRow("From `teams approve` to the model request with the command's result", variant, approved, "ms")
}
