package main

import (
	"os"
	"strings"
	"time"

	"teams/internal/mockmodel"
	"teams/internal/testenv"
)

func measureInterruptLatency(bench *runner) {
	bench.addNote("From the start of `teams send --interrupt` to the model request that contains the text, while the agent runs `sleep`.")
	for _, mode := range []string{"tmux", "headless"} {
		bench.runScoped(func(bench *runner) { measureInterruptInMode(bench, mode) })
	}
}

func measureInterruptInMode(bench *runner, mode string) {
	const member = "worker"
	env := bench.newEnv()
	startedPath := env.ResolvePath("started")
	model := bench.startModel(func(request mockmodel.Request) mockmodel.Reply {
		if !strings.Contains(request.NewText, "Run the command") {
			return endTurn()
		}
		return mockmodel.ToolCallReply(mockmodel.NewCall("Bash", stringFields{"command": "touch started; sh -c 'sleep 300'"}))
	})
	env.UseClaude(model)
	env.WriteFile(env.Home+"/.claude/settings.json", `{"permissions": {"allow": ["Bash"]}}`)
	file := newSleepingTeam(1)
	file.Members = []memberSpec{{Name: member, Agent: "claude"}}
	env.MustRun("teams", "up", "-f", file.writeFile(env), "--teammate-mode", mode, "--permission-mode", "default", "--detach")
	env.MustRun("teams", "send", member, "Run the command")
	var latencies series
	for range bench.rounds(12) {
		env.WaitUntil("the command to start", func() bool { return os.Remove(startedPath) == nil })
		time.Sleep(time.Second) // for the agent to finish drawing the call
		marker := newMarker()
		startedAt := time.Now()
		env.MustRun("teams", "send", "--interrupt", member, "Run the command "+marker)
		request, found := model.WaitForRequest(testenv.DefaultTimeout, func(request mockmodel.Request) bool {
			return strings.Contains(request.NewText, marker)
		})
		if !found {
			bench.Fatalf("timed out waiting for the model request after an interrupt")
		}
		latencies.addDuration(request.ReceivedAt.Sub(startedAt))
	}
	bench.addRow("An interrupt reaches the model", "Claude Code, "+mode, latencies, "ms")
}
