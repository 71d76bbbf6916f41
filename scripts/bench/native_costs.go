package main

import (
	"slices"
	"strings"
	"time"

	"teams/internal/mockmodel"
	"teams/internal/testenv"
)

// compareCosts measures only counts and sizes, so its teams run concurrently.
func compareCosts(bench *runner) {
	leadOnlyTeams := startIdleTeams(bench)
	teams := startIdleTeams(bench, threeTeammates...)
	bench.addNote("Memory and CPU are what each of three idle teammates adds to a lead with no teammates, over all processes. " +
		"RSS counts shared pages once for each process, and PSS divides them among the processes.")
	compareIdleResources(bench, leadOnlyTeams, teams)
	var callsBeforeDelivery, noticeCounts, noticeSizes, initialSchemas, loadedSchemas seriesBySystem
	runConcurrently(bench, teams, func(index int, scripted *scriptedTeam) {
		for range bench.scaleCount(3) {
			callsBeforeDelivery[index].addValue(float64(countCallsBeforeDelivery(scripted)))
		}
		for _, member := range threeTeammates {
			requests := listLeadRequestsAfterIdle(scripted, member)
			noticeCounts[index].addValue(float64(len(requests)))
			noticeSizes[index].addValue(sumBodyBytes(requests) / 1000)
		}
		request := scripted.waitForText("ann", "")
		initialSchemas[index].addValue(sumSchemaBytes(request))
		if scripted.isNative {
			searchCall := buildToolSearchCall()
			scripted.startTurn("ann", callTools(searchCall))
			request = scripted.waitForResult(searchCall)
		}
		loadedSchemas[index].addValue(sumSchemaBytes(request))
	})
	bench.addSystemRows("Tool calls, of six, that a busy teammate starts before it receives a message", callsBeforeDelivery, "")
	bench.addSystemRows("Lead requests when a teammate becomes idle", noticeCounts, "")
	bench.addSystemRows("Size of those requests", noticeSizes, "kB")
	bench.addSystemRows("Team tool schemas in a teammate's first request", initialSchemas, "bytes")
	bench.addSystemRows("Team tool schemas after all are loaded", loadedSchemas, "bytes")
}

func compareIdleResources(bench *runner, leadOnlyTeams, teams []*scriptedTeam) {
	const interval = 8 * time.Second
	time.Sleep(5 * time.Second) // Claude Code continues to load after its first turn
	measurePerTeammate := func(readTotal func(*testenv.Env) float64) (samples seriesBySystem) {
		for index, scripted := range teams {
			samples[index].addValue((readTotal(scripted.env) - readTotal(leadOnlyTeams[index].env)) / float64(len(threeTeammates)))
		}
		return samples
	}
	readCPUMilliseconds := func(env *testenv.Env) float64 { return readCPUTime(env, env.ListProcesses()...).Seconds() * 1000 }
	initial := measurePerTeammate(readCPUMilliseconds)
	time.Sleep(interval)
	var cpuRates seriesBySystem
	for index, final := range measurePerTeammate(readCPUMilliseconds) {
		cpuRates[index].addValue((final[0] - initial[index][0]) / interval.Seconds())
	}
	bench.addSystemRows("CPU of an idle teammate", cpuRates, "ms/s")
	for _, label := range []string{"Rss", "Pss"} {
		memory := measurePerTeammate(func(env *testenv.Env) float64 { return readMemoryMB(env, label, env.ListProcesses()...) })
		bench.addSystemRows(strings.ToUpper(label)+" of an idle teammate", memory, "MB")
	}
}

// countCallsBeforeDelivery sends a message from the lead to a teammate immediately before the
// teammate makes six slow tool calls. It returns the number of calls that precede the delivery.
func countCallsBeforeDelivery(scripted *scriptedTeam) int {
	messageSent := make(chan struct{})
	var calls []mockmodel.Call
	var replies []replyFunc
	for range 6 {
		call := buildSleepCall("0.5")
		calls = append(calls, call)
		replies = append(replies, func() mockmodel.Reply {
			<-messageSent
			return mockmodel.ToolCallReply(call)
		})
	}
	marker := newMarker()
	func() {
		defer close(messageSent)
		scripted.startTurn("ann", replies...)
		sendCall := scripted.buildSendCall("ann", marker)
		scripted.startTurn(leadName, callTools(sendCall))
		scripted.waitForResult(sendCall)
	}()
	delivery := scripted.waitForText("ann", marker)
	scripted.waitForResult(calls[len(calls)-1])
	scripted.waitUntilIdle()
	return len(slices.DeleteFunc(calls, func(call mockmodel.Call) bool { return !containsResult(delivery, call) }))
}

// listLeadRequestsAfterIdle returns the lead's requests after a turn in which member sends no message.
func listLeadRequestsAfterIdle(scripted *scriptedTeam, member string) []mockmodel.Request {
	turnEnded := make(chan time.Time, 1)
	scripted.startTurn(member, func() mockmodel.Reply {
		time.Sleep(time.Second) // for the lead's turn to end
		turnEnded <- time.Now()
		return endTurn()
	})
	endedAt := <-turnEnded
	scripted.waitForInactivity(2 * time.Second)
	return slices.DeleteFunc(scripted.model.Requests(), func(request mockmodel.Request) bool {
		return request.ReceivedAt.Before(endedAt) || identifyMember(request) != leadName
	})
}

func sumBodyBytes(requests []mockmodel.Request) (total float64) {
	for _, request := range requests {
		total += float64(len(request.Body))
	}
	return total
}

func sumSchemaBytes(request mockmodel.Request) (total float64) {
	for _, tool := range request.Tools {
		if strings.HasPrefix(tool.Name, mcpToolPrefix) || slices.Contains(nativeToolNames, tool.Name) {
			total += float64(len(tool.Schema))
		}
	}
	return total
}
