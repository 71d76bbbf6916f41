package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"teams/internal/mockmodel"
	"teams/internal/testenv"
)

const (
	readsPerTask    = 8
	taskInputBytes  = 40_000
	reviewFileCount = 3
)

// compareBilledInput measures only sizes, so the load of the machine does not affect it.
func compareBilledInput(bench *runner) {
	bench.addNote("Input of all members, the lead included, until the lead's request that contains every result. Bytes stand for tokens, " +
		"and are weighted by the mock's model of the documented prompt cache: a read costs 0.1 and a write 1.25. No live model was run. " +
		"The lead forms the team, with default settings. Native teams run the script of native/job.")
	independentTasks := generateLayeredTasks(bench.newRandom(0))
	for index := range independentTasks {
		independentTasks[index].After = nil
	}
	addBilledRows(bench, "4 teammates, 20 tasks of one call", func(scoped *runner, systemIndex int) (float64, bool) {
		return newJobScript(scoped, systemIndex, generateLayeredTasks(scoped.newRandom(0))).measureBilledInput()
	})
	addBilledRows(bench, "4 teammates, 20 independent tasks of 40 KB in 8 calls", func(scoped *runner, systemIndex int) (float64, bool) {
		job := newJobScript(scoped, systemIndex, independentTasks)
		job.buildWorkCalls = func(taskID string) []mockmodel.Call {
			return job.writeInputFiles("task"+taskID, readsPerTask, taskInputBytes/readsPerTask)
		}
		return job.measureBilledInput()
	})
}

// compareBilledReview is the job of compareBilledInput in which teammates need what the lead has read.
func compareBilledReview(bench *runner) {
	bench.addNote("Weighted as in native/tokens. `teams` forks the lead; native teammates read the files in their first reply.")
	const review = "The lead reads 120 KB, then 3 reviewers need the same files"
	addBilledRows(bench, review, func(scoped *runner, systemIndex int) (float64, bool) {
		return measureReview(newBilledTeam(scoped, systemIndex), !allSystems[systemIndex].isNative), true
	})
	var forkedSubagents series
	bench.runScoped(func(scoped *runner) {
		forkedSubagents.addValue(measureReview(newBilledTeam(scoped, nativeInProcessIndex), true))
	})
	bench.addRow(review, "no team: Claude Code's fork subagents", forkedSubagents, "kB")
}

// addBilledRows adds a row for each system, and the ratio of the cheaper native mode to the dearer mode of teams.
func addBilledRows(bench *runner, job string, measure func(scoped *runner, systemIndex int) (weightedKB float64, finished bool)) {
	var billed seriesBySystem
	for range bench.rounds(2) {
		for index := range allSystems {
			bench.runScoped(func(scoped *runner) {
				if weightedKB, finished := measure(scoped, index); finished {
					billed[index].addValue(weightedKB)
				}
			})
		}
	}
	var nativeMedians, teamsMedians []float64
	for index, samples := range billed {
		switch {
		case len(samples) == 0:
			bench.Fatalf("%v: every run stalled", allSystems[index])
		case allSystems[index].isNative:
			nativeMedians = append(nativeMedians, samples.median())
		default:
			teamsMedians = append(teamsMedians, samples.median())
		}
	}
	bench.addSystemRows(job, billed, "kB")
	bench.addNote("%s: `teams` is %.2fx cheaper.", job, slices.Min(nativeMedians)/slices.Max(teamsMedians))
}

func newBilledTeam(bench *runner, systemIndex int) *scriptedTeam {
	scripted := newScriptedTeam(bench, allSystems[systemIndex], systemIndex)
	scripted.model.EnablePromptCache()
	return scripted
}

// sumBilledKB returns the weighted input of the requests up to finishedAt.
func (t *scriptedTeam) sumBilledKB(finishedAt time.Time) (total float64) {
	t.waitForInactivity(0) // a request is billed with its response
	for _, bill := range t.model.ListBills() {
		if !bill.ReceivedAt.After(finishedAt) {
			total += bill.WeightedBytes / 1000
		}
	}
	return total
}

func (j *jobScript) measureBilledInput() (weightedKB float64, finished bool) {
	finishedAt, finished := j.runAndVerify()
	return j.sumBilledKB(finishedAt), finished
}

// writeInputFiles writes fileCount files of fileBytes each, and returns a Read call for each.
func (t *scriptedTeam) writeInputFiles(name string, fileCount, fileBytes int) (calls []mockmodel.Call) {
	const lineBytes = 80
	for fileIndex := range fileCount {
		path := t.env.ResolvePath(fmt.Sprintf("input/%s-%d.txt", name, fileIndex))
		line := fmt.Sprintf("%-*s\n", lineBytes-1, formatInputMarker(name, fileIndex)+strings.Repeat(" some text", 5))
		t.env.WriteFile(path, strings.Repeat(strings.ReplaceAll(line, " ", "."), fileBytes/lineBytes))
		calls = append(calls, mockmodel.NewCall("Read", stringFields{"file_path": path}))
	}
	return calls
}

func formatInputMarker(name string, fileIndex int) string {
	return fmt.Sprintf("INPUT-%s-%d", name, fileIndex)
}

// measureReview has the lead read files and start three reviewers, which read them again unless they
// are forks. Each reports in its next reply.
func measureReview(scripted *scriptedTeam, isFork bool) (weightedKB float64) {
	buildReadCalls := func() []mockmodel.Call { return scripted.writeInputFiles("review", reviewFileCount, taskInputBytes) }
	leadCalls := scripted.buildReviewerCalls(isFork)
	scripted.addTrigger(leadName, formatBrief(leadName), callTools(buildReadCalls()...), callTools(leadCalls...))
	for index, member := range threeTeammates {
		taskID := strconv.Itoa(index + 1)
		report := func() mockmodel.Reply { return mockmodel.TextReply(formatResult(taskID)) } // a final message reaches the lead
		if !scripted.isNative {
			report = callTools(scripted.buildCompleteCall(taskID, formatResult(taskID)))
		}
		replies := []replyFunc{report}
		if !isFork {
			replies = []replyFunc{callTools(buildReadCalls()...), report}
		}
		scripted.addTrigger(member, formatBrief(member), replies...)
	}
	scripted.launchLead()
	for _, member := range threeTeammates {
		scripted.waitForRequest("from "+member+" that contains the files", func(request mockmodel.Request) bool {
			return identifyMember(request) == member && strings.Contains(request.Text, formatInputMarker("review", reviewFileCount-1))
		})
	}
	finalRequest, finished := scripted.waitForResults(len(threeTeammates), testenv.DefaultTimeout)
	if !finished {
		scripted.env.T.Fatalf("%v: timed out waiting for the lead to receive every review\n%s", scripted.system, scripted.env.CapturePanes())
	}
	return scripted.sumBilledKB(finalRequest.ReceivedAt)
}

// buildReviewerCalls returns the lead's calls that start threeTeammates on a review each.
func (s system) buildReviewerCalls(isFork bool) (calls []mockmodel.Call) {
	const instruction = "Review the files in input/."
	type teammateSpec struct {
		Name  string `json:"name"`
		Brief string `json:"brief"`
		Fork  bool   `json:"fork"`
	}
	var teammates []teammateSpec
	var tasks []taskSpec
	for _, member := range threeTeammates {
		teammates = append(teammates, teammateSpec{member, formatBrief(member), isFork})
		tasks = append(tasks, taskSpec{Subject: instruction, Owner: member})
		call := buildNativeSpawnCall(member, " "+instruction)
		if isFork {
			call = mockmodel.NewCall("Agent",
				stringFields{"subagent_type": "fork", "description": member, "prompt": formatBrief(member) + " " + instruction})
		}
		calls = append(calls, call)
	}
	if s.isNative {
		return calls
	}
	spawnCall := mockmodel.NewCall(mcpToolPrefix+"spawn_teammates", map[string][]teammateSpec{"teammates": teammates})
	return append([]mockmodel.Call{spawnCall}, s.buildCreateCalls(tasks...)...)
}
