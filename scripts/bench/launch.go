package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"teams/internal/testenv"
)

// measureStartup takes enough samples to resolve a difference of a few percent.
func measureStartup(bench *runner) {
	bench.addNote("From process start to exit. Every command and command hook has this cost.")
	env := bench.newEnv()
	var samples series
	for range bench.rounds(600) {
		samples.addDuration(timeCommand(env, "teams", "--version"))
	}
	bench.addRow("`teams --version`", "no team", samples, "ms")
}

func measurePaneLaunch(bench *runner) {
	env := bench.newEnv()
	bench.addNote("From the command, with no tmux server running, until the last pane's program runs. The launchers are interleaved.")
	includePeers := !bench.quick && !bench.isBaseline
	if includePeers {
		bench.addNote("%s, %s.", env.MustRun("tmuxinator", "version"), env.MustRun("tmuxp", "--version"))
	}
	started := newEventPipe(env)
	script := "echo > " + started.file.Name() + "; exec sleep 600"
	for _, paneCount := range []int{5, 16} {
		timeLaunch := func(argv ...string) time.Duration {
			waitForLastPane := started.watchForText("\n", paneCount)
			startedAt := time.Now()
			timeCommand(env, argv[0], argv[1:]...)
			elapsed := waitForLastPane().Sub(startedAt)
			if argv[0] == "teams" {
				env.MustRun("teams", "down")
			} else {
				env.MustRun("tmux", "kill-server")
			}
			env.WaitUntil("every process to exit", func() bool { return len(env.ListProcesses()) == 0 })
			return elapsed
		}
		teamPath := newCommandTeam(paneCount, buildShellArgv(script)).writeFile(env)
		tmuxinatorPath, tmuxpPath := writePeerConfigs(env, paneCount, script)
		var up, resume, tmux, lowerBound, tmuxinator, tmuxp series
		for round := range bench.rounds(20) {
			tmux.addDuration(timeLaunch(buildChainedTmuxArgv(paneCount, script)...))
			lowerBound.addDuration(timeLaunch(buildChainedTmuxArgv(paneCount, "teams --version; "+script)...))
			up.addDuration(timeLaunch("teams", "up", "-f", teamPath, "--teammate-mode", "tmux", "--detach"))
			resume.addDuration(timeLaunch("teams", "resume", teamName, "--teammate-mode", "tmux", "--detach"))
			env.MustRun("teams", "rm", teamName)
			if includePeers && round%4 == 0 { // they are slow and have low variance
				tmuxinator.addDuration(timeLaunch("tmuxinator", "start", "-p", tmuxinatorPath, "--suppress-tmux-version-warning"))
				tmuxp.addDuration(timeLaunch("tmuxp", "load", "-d", tmuxpPath))
			}
		}
		measurement := fmt.Sprintf("%d panes", paneCount)
		bench.addRow(measurement, "one chained tmux call, without `teams`", tmux, "ms")
		bench.addRow(measurement, "lower bound: that call, with `teams --version` first in each pane", lowerBound, "ms")
		bench.addRow(measurement, "tmuxinator", tmuxinator, "ms")
		bench.addRow(measurement, "tmuxp", tmuxp, "ms")
		bench.addRow(measurement, "`teams up --detach`", up, "ms")
		bench.addRow(measurement, "`teams resume --detach`", resume, "ms")
	}
}

// buildChainedTmuxArgv returns the fastest known tmux command that opens paneCount panes:
// tmux starts no shell of its own, and applies one layout at the end.
func buildChainedTmuxArgv(paneCount int, script string) []string {
	argv := append([]string{"tmux", "new-session", "-d", "-x", "160", "-y", "48"}, buildShellArgv(script)...)
	for range paneCount - 1 {
		argv = slices.Concat(argv, []string{";", "split-window", "-d", "-fh"}, buildShellArgv(script))
	}
	return append(argv, ";", "select-layout", "tiled")
}

func writePeerConfigs(env *testenv.Env, paneCount int, script string) (tmuxinatorPath, tmuxpPath string) {
	panes := strings.Join(slices.Repeat([]string{fmt.Sprintf("%q", script)}, paneCount), ", ")
	tmuxinatorPath = env.Root + "/tmuxinator.yml"
	tmuxpPath = env.Root + "/tmuxp.yaml"
	env.WriteFile(tmuxinatorPath, fmt.Sprintf("{name: peer, attach: false, windows: [{team: {layout: tiled, panes: [%s]}}]}\n", panes))
	env.WriteFile(tmuxpPath, fmt.Sprintf("{session_name: peer, windows: [{window_name: team, layout: tiled, panes: [%s]}]}\n", panes))
	return tmuxinatorPath, tmuxpPath
}
