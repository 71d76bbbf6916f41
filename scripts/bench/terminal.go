package main

import (
	"fmt"
	"os"
	"time"

	"teams/launcher/pane"
)

const (
	terminalMemberCount = 8

	shiftUpKey   = "\x1b[1;2A"
	shiftDownKey = "\x1b[1;2B"
	detachKeys   = "\x1dd"
	leaveScreen  = "\x1b[?1049l"
	frameEnd     = "\x1b[?2026l"
)

type terminalResults struct{ directEcho, echo, switches, attaches, peakRSS, pss, idleCPURate series }

// measureInProcessTerminal runs `teams up` on a pty, with output generators as members. Each round
// starts a new team, so that one build's flood does not compete with the other build for CPU.
func measureInProcessTerminal(bench *runner) {
	bench.addNote("In-process mode at %dx%d with %d members. Every scrollback is full, and one member prints continuously. "+
		"The outer terminal's rendering is not included.", terminalWidth, terminalHeight, terminalMemberCount)
	var results terminalResults
	for range bench.rounds(3) {
		bench.runScoped(func(scoped *runner) { results.measureSession(scoped) })
	}
	bench.addRow("From a key to its echo", "the program without `teams`", results.directEcho, "ms")
	bench.addRow("From a key to its echo", "`teams up`", results.echo, "ms")
	bench.addRow("Switching members", "`teams up`", results.switches, "ms")
	bench.addRow("From the command to the first frame", "`teams attach`", results.attaches, "ms")
	bench.addRow("Peak RSS", "the process that owns the ptys", results.peakRSS, "MB")
	bench.addRow("PSS", "every process of `teams`", results.pss, "MB")
	bench.addRow("Idle CPU", "the process that owns the ptys", results.idleCPURate, "ms/s")
}

// formatReadyTitle returns the sequence that is printed when the member at index is ready and selected.
func formatReadyTitle(index int) string {
	index %= terminalMemberCount
	if index == 0 {
		return formatTitleSequence(readyTitle + " " + leadName)
	}
	return formatTitleSequence(fmt.Sprintf("%s m%d", readyTitle, index))
}

func (r *terminalResults) measureSession(bench *runner) {
	env := bench.newEnv()
	random := bench.newRandom(0)
	executable, err := os.Executable()
	env.RequireNoError(err)
	// The count is a multiple of the member count, so that switching ends at the lead.
	collectSamples := func(samples *series, takeSample func(index int) time.Duration) {
		for index := range bench.scaleCount(16) * terminalMemberCount {
			// The jitter prevents synchronization with the frame rate.
			time.Sleep(time.Duration(5000+random.IntN(15000)) * time.Microsecond)
			samples.addDuration(takeSample(index))
		}
	}
	direct := startPTYSession(env, executable, "-generate", echoMode)
	direct.sendAndWait("", readyTitle)
	collectSamples(&r.directEcho, direct.timeEcho)

	file := newCommandTeam(terminalMemberCount, []string{executable, "-generate", echoMode})
	file.Members[len(file.Members)-1].Command = []string{executable, "-generate", floodMode}
	session := startPTYSession(env, "teams", "up", "-f", file.writeFile(env))
	session.sendAndWait("", readyTitle)
	for index := range terminalMemberCount {
		session.sendAndWait(shiftDownKey, formatReadyTitle(index+1))
	}
	collectSamples(&r.echo, session.timeEcho)
	collectSamples(&r.switches, func(index int) time.Duration {
		return session.sendAndWait(shiftDownKey, formatReadyTitle(index+1), frameEnd)
	})

	serverPIDs := listSubcommandProcesses(env, pane.ServerCommand) // a baseline may have none
	pids := append(serverPIDs, session.cmd.Process.Pid)
	pid := pids[0]
	r.peakRSS.addValue(readProcNumber(env, fmt.Sprintf("/proc/%d/status", pid), "VmHWM") * 1024 / 1e6)
	r.pss.addValue(readMemoryMB(env, "Pss", append(listSupervisors(env), pids...)...))
	for range len(serverPIDs) * bench.scaleCount(8) {
		startedAt := time.Now()
		attached := startPTYSession(env, "teams", "attach")
		attached.sendAndWait("", "ctrl+] panel", frameEnd)
		r.attaches.addDuration(time.Since(startedAt))
		attached.sendAndWait(detachKeys, leaveScreen)
	}

	session.sendAndWait(shiftUpKey, formatReadyTitle(terminalMemberCount-1))
	session.sendAndWait("q", formatTitleSequence(floodStoppedTitle))
	time.Sleep(time.Second) // for the remaining output to be rendered
	initialCPUTime := readCPUTime(env, pid)
	interval := getIdleInterval(bench)
	time.Sleep(interval)
	r.idleCPURate.addValue(computeCPURate(readCPUTime(env, pid)-initialCPUTime, interval))
}
