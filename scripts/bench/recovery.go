package main

import (
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"teams/internal/mockmodel"
	"teams/internal/testenv"
)

const recoveryMemberCount = 3

// failingTeam is a headless team of Claude Code members whose API fails on request.
type failingTeam struct {
	env     *testenv.Env
	model   *mockmodel.Server
	members []string
	outage  atomic.Pointer[scheduledOutage]
}

// scheduledOutage is the reply to every request before endsAt.
type scheduledOutage struct {
	reply  mockmodel.Reply
	endsAt time.Time
}

func newFailingTeam(bench *runner) *failingTeam {
	failing := &failingTeam{env: bench.newEnv()}
	failing.model = bench.startModel(func(request mockmodel.Request) mockmodel.Reply {
		if outage := failing.outage.Load(); outage != nil && request.ReceivedAt.Before(outage.endsAt) {
			return outage.reply
		}
		return endTurn()
	})
	failing.env.UseClaude(failing.model)
	failing.env.UseClaudeSubscription()
	file := newSleepingTeam(1)
	for index := range recoveryMemberCount {
		name := fmt.Sprint("worker", index)
		failing.members = append(failing.members, name)
		file.Members = append(file.Members, memberSpec{Name: name, Agent: "claude"})
	}
	failing.env.MustRun("teams", "up", "-f", file.writeFile(failing.env), "--teammate-mode", "headless", "--detach")
	return failing
}

// startOutage has every member start a turn that fails. It returns a marker for each turn.
func (f *failingTeam) startOutage(outage scheduledOutage) (markers []string) {
	f.outage.Store(&outage)
	for _, member := range f.members {
		marker := newMarker()
		markers = append(markers, marker)
		f.env.MustRun("teams", "send", member, marker)
	}
	return markers
}

// measureResumption returns the time from endsAt until every turn in markers has reached the model again.
func (f *failingTeam) measureResumption(markers []string, endsAt time.Time) (slowest time.Duration) {
	for _, marker := range markers {
		request, found := f.model.WaitForRequest(time.Until(endsAt)+testenv.DefaultTimeout, func(request mockmodel.Request) bool {
			return !request.ReceivedAt.Before(endsAt) && strings.Contains(request.Text, marker)
		})
		if !found {
			f.env.T.Fatalf("timed out waiting for a member to resume")
		}
		slowest = max(slowest, request.ReceivedAt.Sub(endsAt))
	}
	return slowest
}

func (f *failingTeam) waitUntilIdle() {
	for _, member := range f.members {
		waitUntilIdle(f.env, member)
	}
}

func measureOutageRecovery(bench *runner) {
	maxSeconds := 58
	if bench.quick {
		maxSeconds = 9
	}
	bench.addNote("%d Claude Code members get HTTP 529 for 5 to %d s. The time is from the API's recovery to the last member's next request.",
		recoveryMemberCount, maxSeconds)
	failing := newFailingTeam(bench)
	random := bench.newRandom(0)
	var latencies, requestRates series
	for range bench.rounds(4) {
		failing.waitUntilIdle()
		duration := time.Duration(5000+random.IntN((maxSeconds-5)*1000)) * time.Millisecond
		initialCount := len(failing.model.Requests())
		outage := scheduledOutage{mockmodel.FailureReply(mockmodel.Overloaded), time.Now().Add(duration)}
		markers := failing.startOutage(outage)
		time.Sleep(time.Until(outage.endsAt))
		requestRates.addValue(float64(len(failing.model.Requests())-initialCount) / duration.Seconds())
		latencies.addDuration(failing.measureResumption(markers, outage.endsAt))
	}
	bench.addRow("Resumption after an outage", "Claude Code", latencies, "ms")
	bench.addRow("The team's requests during the outage", "Claude Code", requestRates, "per s")
}

func measureLimitRecovery(bench *runner) {
	const settlingTime = 7 * time.Second // for every turn to fail, and the supervisors to release memory
	interval := getIdleInterval(bench)
	bench.addNote("%d Claude Code members reach a usage limit. The time is from its reset to the last member's next request. "+
		"CPU usage is that of all supervisors over %v of the wait.", recoveryMemberCount, interval)
	failing := newFailingTeam(bench)
	sumCPUTime := func() (total time.Duration) {
		for _, pid := range listSupervisors(failing.env) {
			total += readCPUTime(failing.env, pid)
		}
		return total
	}
	var latencies, cpuRates series
	for range bench.rounds(2) {
		failing.waitUntilIdle()
		resetAt := time.Now().Add(settlingTime + interval + 2*time.Second).Truncate(time.Second)
		markers := failing.startOutage(scheduledOutage{mockmodel.FailureReplyUntil(mockmodel.UsageLimit, resetAt), resetAt})
		time.Sleep(settlingTime)
		initialCPUTime := sumCPUTime()
		time.Sleep(interval)
		cpuRates.addValue(computeCPURate(sumCPUTime()-initialCPUTime, interval))
		latencies.addDuration(failing.measureResumption(markers, resetAt))
	}
	bench.addRow("Resumption after a reset", "Claude Code", latencies, "ms")
	bench.addRow("CPU usage while waiting", "all supervisors", cpuRates, "ms/s")
}
