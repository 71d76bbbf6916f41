package main

import (
	"fmt"
	"strconv"
	"time"

	"teams/internal/mockmodel"
)

// slowModelLatency is the model latency in the second scenario of a comparison.
const slowModelLatency = 2 * time.Second

var threeTeammates = []string{"ann", "bob", "cat"}

// scenario is a model latency, and the default round count for it.
type scenario struct {
	modelLatency time.Duration
	roundCount   int
}

func (s scenario) String() string { return fmt.Sprintf("model latency %g s", s.modelLatency.Seconds()) }

// seriesBySystem holds a series for each of allSystems.
type seriesBySystem [len(allSystems)]series

// addSystemRows adds a row for each system that has samples.
func (t *table) addSystemRows(measurement string, samples seriesBySystem, unit string) {
	for index, implementation := range allSystems {
		t.addRow(measurement, implementation.String(), samples[index], unit)
	}
}

// compareMessageLatency forwards a message around a ring, so that one round covers every direction.
func compareMessageLatency(bench *runner) {
	teams := startIdleTeams(bench, "ann", "bob")
	bench.addNote("Version %s. From the model sending the sender's tool call to the idle recipient's request that contains the text. "+
		"The interval contains no model turn, so model latency has no effect.", teams[0].env.MustRun("claude", "--version"))
	ring := []string{leadName, "ann", "bob", leadName}
	const hopCount = 3
	var latencies [hopCount]seriesBySystem
	var lowerBound series
	timeStandaloneDelivery := startStandaloneRecipient(bench)
	for range bench.rounds(20) {
		lowerBound.addDuration(timeStandaloneDelivery())
		for index, scripted := range teams {
			var markers [hopCount]string
			var sendCalls [hopCount]mockmodel.Call
			for hop := range hopCount {
				markers[hop] = newMarker()
				sendCalls[hop] = scripted.buildSendCall(ring[hop+1], markers[hop])
				if hop > 0 {
					scripted.addTrigger(ring[hop], markers[hop-1], scripted.delayReply(callTools(sendCalls[hop])))
				}
			}
			scripted.startTurn(leadName, scripted.delayReply(callTools(sendCalls[0])))
			for hop := range hopCount {
				request := scripted.waitForText(ring[hop+1], markers[hop])
				latencies[hop][index].addDuration(scripted.computeLatency(sendCalls[hop], request.ReceivedAt))
			}
			scripted.waitUntilIdle()
		}
	}
	for hop, measurement := range []string{"Lead to teammate", "Teammate to teammate", "Teammate to lead"} {
		bench.addSystemRows(measurement, latencies[hop], "ms")
	}
	bench.addRow("Lower bound: the recipient only", "standalone Claude Code, from a line on its message socket", lowerBound, "ms")
}

func compareHandoffLatency(bench *runner) {
	teams := startIdleTeams(bench, "ann", "bob")
	bench.addNote("From the model sending a task's completion to another teammate's request about the dependent task. " +
		"Native teams notify no member. Either the lead assigns the task when it is notified that the first teammate is idle or, " +
		"in the best case, the first teammate knows the next owner and assigns the task in the same reply. `teams` requires neither.")
	taskCounts := make([]int, len(teams))
	for _, current := range []scenario{{0, 12}, {slowModelLatency, 3}} {
		var typical, assignedDirectly seriesBySystem
		for range bench.rounds(current.roundCount) {
			for index, scripted := range teams {
				takeSample := func(assignThroughLead bool) time.Duration {
					firstTaskID := taskCounts[index] + 1
					taskCounts[index] += 2
					return timeHandoff(scripted, firstTaskID, current.modelLatency, assignThroughLead)
				}
				typical[index].addDuration(takeSample(scripted.isNative))
				if scripted.isNative && current.modelLatency == 0 { // the interval contains no model turn
					assignedDirectly[index].addDuration(takeSample(false))
				}
			}
		}
		bench.addSystemRows(fmt.Sprint("Handoff; ", current), typical, "ms")
		bench.addSystemRows(fmt.Sprint("Handoff, assigned by the first teammate; ", current), assignedDirectly, "ms")
	}
}

// timeHandoff creates a task for ann and a dependent task for bob, and times the handoff.
func timeHandoff(scripted *scriptedTeam, firstTaskID int, modelLatency time.Duration, assignThroughLead bool) time.Duration {
	first := taskSpec{Key: strconv.Itoa(firstTaskID), Subject: newMarker(), Description: "The first.", Owner: "ann"}
	second := taskSpec{
		Key: strconv.Itoa(firstTaskID + 1), Subject: newMarker(), Description: "The second.", Owner: "bob", After: []string{first.Key},
	}
	completeCall := scripted.buildCompleteCall(first.Key, "It is done.")
	finalCalls := []mockmodel.Call{completeCall}
	if scripted.isNative && !assignThroughLead {
		finalCalls = append(finalCalls, buildNativeAssignCall(second.Key, "bob"))
	}
	scripted.addTrigger("ann", first.Subject, scripted.delayReply(func() mockmodel.Reply {
		scripted.setModelLatency(modelLatency)
		if assignThroughLead {
			scripted.addTrigger(leadName, `"from":"ann"`, callTools(buildNativeAssignCall(second.Key, "bob")))
		}
		return mockmodel.ToolCallReply(finalCalls...)
	}))
	scripted.addTrigger("bob", second.Subject, callTools(scripted.buildCompleteCall(second.Key, "It is done.")))
	leadCalls := scripted.buildCreateCalls(first, second)
	if scripted.isNative {
		leadCalls = append(leadCalls, buildNativeAssignCall(first.Key, "ann"))
	}
	scripted.startTurn(leadName, callTools(leadCalls...))
	elapsed := scripted.computeLatency(completeCall, scripted.waitForText("bob", second.Subject).ReceivedAt)
	scripted.setModelLatency(0)
	scripted.waitUntilIdle()
	return elapsed
}

func compareTeamStart(bench *runner) {
	bench.addNote("From the command, in a new home directory, to the first request of the last of three teammates. " +
		"With a preset, `teams` starts all members concurrently; otherwise the lead spawns the teammates in its first reply.")
	startByLead := func(scripted *scriptedTeam) time.Time { return scripted.startMembers(threeTeammates...) }
	startWithPreset := func(scripted *scriptedTeam) time.Time {
		scripted.launchLead("--preset", "review")
		return scripted.waitForFirstRequests("security", "performance", "tests")
	}
	for _, current := range []scenario{{0, 7}, {slowModelLatency, 5}} {
		timeStart := func(systemIndex int, start func(*scriptedTeam) time.Time) (elapsed time.Duration) {
			bench.runScoped(func(scoped *runner) {
				scripted := newScriptedTeam(scoped, allSystems[systemIndex], systemIndex)
				scripted.setModelLatency(current.modelLatency)
				lastRequestAt := start(scripted)
				elapsed = lastRequestAt.Sub(scripted.launchedAt)
			})
			return elapsed
		}
		var byLead, withPreset seriesBySystem
		var lowerBound series
		for range bench.rounds(current.roundCount) {
			bench.runScoped(func(scoped *runner) { lowerBound.addDuration(timeStandaloneStart(scoped)) })
			for index, implementation := range allSystems {
				byLead[index].addDuration(timeStart(index, startByLead))
				if !implementation.isNative {
					withPreset[index].addDuration(timeStart(index, startWithPreset))
				}
			}
		}
		bench.addSystemRows(fmt.Sprint("Start by the lead; ", current), byLead, "ms")
		bench.addSystemRows(fmt.Sprint("Start with a preset; ", current), withPreset, "ms")
		bench.addRow(fmt.Sprint("Lower bound; ", current), "four standalone Claude Code processes", lowerBound, "ms")
	}
}
