package main

import (
	"fmt"
	"os"
	"slices"
	"time"

	"teams/internal/proc"
	"teams/internal/testenv"
)

const (
	commandSupervisor = "Supervisor of a command"
	claudeSupervisor  = "Supervisor of Claude Code"
	controller        = "Supervisor with the controller"
)

// getIdleInterval returns the interval over which idle CPU usage is measured.
func getIdleInterval(bench *runner) time.Duration {
	if bench.quick {
		return time.Second
	}
	return 5 * time.Second
}

func measureIdleSupervisors(bench *runner) {
	interval := getIdleInterval(bench)
	bench.addNote("Each supervisor of an idle team, over %v. One supervisor also runs the team's controller. "+
		"Most of RSS is the executable's pages, which all supervisors share.", interval)
	var fixtures []*fixture
	for _, size := range listTeamSizes(bench.quick) {
		size.eventCount = 0
		idleTeam := newFixture(bench, size, nil)
		idleTeam.spawnClaude()
		fixtures = append(fixtures, idleTeam)
	}
	bench.switchBuild()
	// A supervisor returns memory to the OS after it starts.
	time.Sleep(3 * time.Second)
	kinds := map[int]string{}
	initialCPUTimes := map[int]time.Duration{}
	for _, idleTeam := range fixtures {
		for _, pid := range listSupervisors(idleTeam.Env) {
			kinds[pid] = classifySupervisor(idleTeam.Env, pid)
			initialCPUTimes[pid] = readCPUTime(idleTeam.Env, pid)
		}
	}
	time.Sleep(interval)
	for _, kind := range []string{commandSupervisor, claudeSupervisor, controller} {
		for _, idleTeam := range fixtures {
			var cpuRate, rss, anonymous series
			for _, pid := range slices.DeleteFunc(idleTeam.ListProcesses(), func(pid int) bool { return kinds[pid] != kind }) {
				cpuRate.addValue(computeCPURate(readCPUTime(idleTeam.Env, pid)-initialCPUTimes[pid], interval))
				rss.addValue(readMemoryMB(idleTeam.Env, "Rss", pid))
				anonymous.addValue(readMemoryMB(idleTeam.Env, "Anonymous", pid))
			}
			if len(cpuRate) == 0 {
				bench.Fatalf("found no process of kind %q", kind)
			}
			bench.addRow(kind+": CPU", idleTeam.name, cpuRate, "ms/s")
			bench.addRow(kind+": RSS", idleTeam.name, rss, "MB")
			bench.addRow(kind+": anonymous memory", idleTeam.name, anonymous, "MB")
		}
	}
}

// listSupervisors returns the processes that run `teams pane`.
func listSupervisors(env *testenv.Env) []int { return listSubcommandProcesses(env, "pane") }

func listSubcommandProcesses(env *testenv.Env, subcommand string) []int {
	return slices.DeleteFunc(env.ListProcesses(), func(pid int) bool {
		args := proc.ReadArgs(pid)
		return len(args) < 2 || args[1] != subcommand
	})
}

// classifySupervisor identifies the controller by its inotify watch on the inboxes.
func classifySupervisor(env *testenv.Env, pid int) string {
	if readStatus(env, claudeMemberName).SupervisorPID == pid {
		return claudeSupervisor
	}
	for _, descriptorPath := range globPaths(env, fmt.Sprintf("/proc/%d/fd/*", pid)) {
		if target, err := os.Readlink(descriptorPath); err == nil && target == "anon_inode:inotify" {
			return controller
		}
	}
	return commandSupervisor
}
