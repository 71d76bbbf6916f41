package main

import (
	"time"

	"teams/internal/proc"
	"teams/team"
)

// measureSuspension measures a Claude Code teammate in a pane while it is idle, while it is suspended, and as it resumes.
func measureSuspension(bench *runner) {
	const suspendAfter = 8 * time.Second
	bench.addNote("Memory is the PSS of a teammate's supervisor and its descendants. `--suspend-after` is %v. "+
		"A teammate of Claude Code's in-process teams is in `native/costs`.", suspendAfter)
	scripted := newScriptedTeam(bench, teamsInTmux, 0)
	env := scripted.env
	scripted.addTrigger(leadName, formatBrief(leadName), callTools(scripted.buildSpawnCalls("ann")...))
	scripted.launchLead("--suspend-after", suspendAfter.String())
	scripted.waitForFirstRequests("ann")
	readMemberMemory := func(label string) float64 {
		pid := readStatus(env, "ann").SupervisorPID
		return readMemoryMB(env, label, append(proc.ListDescendants(pid, nil), pid)...)
	}
	var idle, suspended, anonymous, resumeLatencies series
	for range bench.rounds(3) {
		waitUntilIdle(env, "ann")
		idle.addValue(readMemberMemory("Pss"))
		env.WaitUntil("ann to be suspended", func() bool { return readStatus(env, "ann").State == team.Suspended })
		time.Sleep(2 * time.Second) // the supervisor returns memory to the OS
		suspended.addValue(readMemberMemory("Pss"))
		anonymous.addValue(readMemberMemory("Anonymous"))
		marker := newMarker()
		sentAt := time.Now()
		env.MustRun("teams", "send", "ann", marker)
		resumeLatencies.addDuration(scripted.waitForText("ann", marker).ReceivedAt.Sub(sentAt))
	}
	bench.addRow("PSS of a teammate", "idle", idle, "MB")
	bench.addRow("PSS of a teammate", "suspended", suspended, "MB")
	bench.addRow("Anonymous memory, without the shared executable", "suspended", anonymous, "MB")
	bench.addRow("From `teams send` to the model request", "suspended", resumeLatencies, "ms")
}
