package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"teams/internal/testenv"
	"teams/team"
)

// The remote suite needs root: scripts/with-host-user go run ./scripts/bench remote

const simulatedRoundTripTime = 40 * time.Millisecond

// timedWorkerScript waits for a message with a count. It then claims, sends and completes that many times, and
// reports the microseconds of each. Bash reads the clock without a process, on the member's own host.
const timedWorkerScript = `message=$(teams inbox --wait) || exit
for ((index = 0; index < ${message##* }; index++)); do
  start=${EPOCHREALTIME/./}; id=$(teams task claim); claimed=${EPOCHREALTIME/./}
  teams send team-lead hello >/dev/null; sent=${EPOCHREALTIME/./}
  teams task done "$id" >/dev/null
  samples+=" $((claimed - start)) $((sent - claimed))"
done
teams send human "SAMPLES$samples"; sleep 3600`

// route is one way to reach the member under test.
type route struct {
	label string
	flags []string
}

func listRoutes(env *testenv.Env) []route {
	host := env.StartSSHHost("build")
	return []route{
		{"local", nil},
		{"local, in a worktree", []string{"--worktrees"}},
		{"ssh on loopback", []string{"--host", host.URL}},
		{fmt.Sprintf("ssh, %s round trip", simulatedRoundTripTime), []string{"--host", host.AddDelayedRoute("far", simulatedRoundTripTime)}},
	}
}

// startTimedTeam starts a lead, m1 with timedWorkerScript, and sleeping teammates up to memberCount members.
func startTimedTeam(env *testenv.Env, memberCount, taskCount int, flags ...string) {
	file := newSleepingTeam(memberCount)
	file.Members[0].Command = []string{"bash", "-c", timedWorkerScript}
	for index := range taskCount {
		file.Tasks = append(file.Tasks, taskSpec{Subject: fmt.Sprint("Part ", index+1)})
	}
	env.MustRun("teams", append([]string{"up", "-f", file.writeFile(env), "--teammate-mode", "headless", "--detach"}, flags...)...)
}

func collectWorkerSamples(env *testenv.Env, sampleCount int) (claims, messages series) {
	env.MustRun("teams", "send", "m1", strconv.Itoa(sampleCount))
	var report string
	for found := false; !found; {
		_, report, found = strings.Cut(env.MustRun("teams", "inbox", "--wait"), "SAMPLES")
	}
	for index, field := range strings.Fields(report)[:2*sampleCount] {
		samples := []*series{&claims, &messages}[index%2]
		samples.addValue(parseLeadingNumber(env, field) / 1000)
	}
	return claims, messages
}

func removeTeam(env *testenv.Env) {
	env.MustRun("teams", "down")
	env.MustRun("teams", "rm", teamName)
}

func measureRemoteLatency(bench *runner) {
	env := bench.newEnv()
	sampleCount := bench.scaleCount(20)
	for _, current := range listRoutes(env) {
		startTimedTeam(env, 2, sampleCount, current.flags...)
		claims, messages := collectWorkerSamples(env, sampleCount)
		bench.addRow("`teams task claim`", current.label, claims, "ms")
		bench.addRow("`teams send`", current.label, messages, "ms")
		removeTeam(env)
		bench.addRow("From a key to its echo", current.label, measureRemoteEcho(bench, env, current), "ms")
	}
}

// measureRemoteEcho times the echo of the member's terminal, in in-process mode.
func measureRemoteEcho(bench *runner, env *testenv.Env, current route) (echoes series) {
	file := newSleepingTeam(2)
	file.Members[0].Command = buildShellArgv("echo " + readyTitle + "; exec cat >/dev/null")
	session := startPTYSession(env, "teams", append([]string{"up", "-f", file.writeFile(env)}, current.flags...)...)
	env.WaitUntil("m1 to start", func() bool { return strings.Count(env.Run("teams", "status").Stdout, string(team.Working)) == 2 })
	session.sendAndWait(shiftDownKey, readyTitle)
	for index := range bench.scaleCount(32) {
		time.Sleep(20 * time.Millisecond) // longer than a frame
		echoes.addDuration(session.timeEcho(index))
	}
	removeTeam(env)
	return echoes
}

func measureRemoteStart(bench *runner) {
	bench.addNote("The host has the executable and the commit already. It shares this machine's processors.")
	env := bench.newEnv()
	host := env.StartSSHHost("build")
	timeStart := func(teammateCount int) time.Duration {
		path := newSleepingTeam(teammateCount + 1).writeFile(env)
		defer removeTeam(env)
		return timeCommand(env, "teams", "up", "-f", path, "--teammate-mode", "headless", "--detach", "--host", host.URL)
	}
	var first, one, sixteen series
	first.addDuration(timeStart(1))
	for range bench.rounds(4) {
		one.addDuration(timeStart(1))
		sixteen.addDuration(timeStart(16))
	}
	bench.addRow("`teams up` over ssh", "1 teammate, with the upload", first, "ms")
	bench.addRow("`teams up` over ssh", "1 teammate", one, "ms")
	bench.addRow("`teams up` over ssh", "16 teammates", sixteen, "ms")
}

func measureRemoteScale(bench *runner) {
	memberCounts := []int{5, team.MaxMembers}
	taskCount := team.MaxTasks
	if bench.quick {
		taskCount /= 10
		memberCounts[1] = 32
	}
	env := bench.newEnv()
	host := env.StartSSHHost("build")
	for _, memberCount := range memberCounts {
		label := fmt.Sprintf("%d members, %d tasks", memberCount, taskCount)
		startedAt := time.Now()
		startTimedTeam(env, memberCount, taskCount, "--host", host.URL)
		bench.addRow("`teams up`", label, series{time.Since(startedAt).Seconds()}, "s")
		claims, _ := collectWorkerSamples(env, bench.scaleCount(20))
		bench.addRow("`teams task claim`", label, claims, "ms")
		pids := env.ListProcesses() // the supervisors and their ssh clients
		memberPSS := readMemoryMB(env, "Pss", pids...) / float64(memberCount)
		bench.addRow("PSS on the launching machine, for each member", label, series{memberPSS}, "MB")
		initialCPUTime := readCPUTime(env, pids...)
		interval := getIdleInterval(bench)
		time.Sleep(interval)
		idleCPURate := computeCPURate(readCPUTime(env, pids...)-initialCPUTime, interval)
		bench.addRow("Idle CPU on the launching machine", label, series{idleCPURate}, "ms/s")
		startedAt = time.Now()
		removeTeam(env)
		bench.addRow("`teams down` and `teams rm`", label, series{time.Since(startedAt).Seconds()}, "s")
	}
}

// canRunRemoteSuite reports whether this process runs under scripts/with-host-user.
func canRunRemoteSuite() bool { return os.Getenv(testenv.NamespacesVar) != "" }
