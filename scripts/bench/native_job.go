package main

import (
	"encoding/json/v2"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"teams/internal/mockmodel"
	"teams/internal/testenv"
	"teams/team"
)

const jobTaskCount = 20

var (
	jobTeammates          = []string{"ann", "bob", "cat", "dan"}
	taskAssignmentPattern = regexp.MustCompile(`<teams-task id="(\d+)"`)
)

func compareJob(bench *runner) {
	bench.addNote("From the command to the lead's request that contains every result. The lead spawns 4 teammates and creates %d tasks "+
		"in five layers. A task depends on one or two tasks of the previous layer, and consists of one tool call. "+
		"Native teams run their optimal script: a brief contains the first task; a teammate completes and lists tasks in one reply, "+
		"then claims, reads and starts a task in the next; no two teammates race for a task; and a teammate notifies idle teammates itself. "+
		"The last teammate sends the lead all results, without having to fetch them. Billed input is weighted as in native/tokens.", jobTaskCount)
	tasks := generateLayeredTasks(bench.newRandom(0))
	for _, current := range []scenario{{0, 5}, {slowModelLatency, 2}} {
		var results jobResults
		for range bench.rounds(current.roundCount) {
			for index := range allSystems {
				bench.runScoped(func(scoped *runner) { results.measureJob(scoped, index, tasks, current.modelLatency) })
			}
		}
		if slices.ContainsFunc(results.wallTime[:], func(samples series) bool { return len(samples) == 0 }) {
			bench.Fatalf("every run of one native mode stalled")
		}
		if results.stallCount > 0 {
			bench.addNote("With %v, %d run(s) of native teams stalled and are excluded.", current, results.stallCount)
		}
		bench.addSystemRows(fmt.Sprint("Billed input; ", current), results.billedKB, "kB")
		bench.addSystemRows(fmt.Sprint("Wall time; ", current), results.wallTime, "s")
		bench.addSystemRows(fmt.Sprint("Requests; ", current), results.requestCounts, "")
		if current.modelLatency == 0 {
			bench.addSystemRows("Teammates' coordination replies per task", results.repliesPerTask, "")
			bench.addSystemRows("Teammates' coordination tool calls per task", results.callsPerTask, "")
		}
	}
}

type jobResults struct {
	wallTime, billedKB, requestCounts, repliesPerTask, callsPerTask seriesBySystem
	stallCount                                                      int
}

func (r *jobResults) measureJob(bench *runner, systemIndex int, tasks []taskSpec, modelLatency time.Duration) {
	job := newJobScript(bench, systemIndex, tasks)
	job.setModelLatency(modelLatency)
	finishedAt, finished := job.runAndVerify()
	if !finished {
		r.stallCount++
		return
	}
	requests := slices.DeleteFunc(job.model.Requests(), func(request mockmodel.Request) bool { return request.ReceivedAt.After(finishedAt) })
	r.wallTime[systemIndex].addValue(finishedAt.Sub(job.launchedAt).Seconds())
	r.requestCounts[systemIndex].addValue(float64(len(requests)))
	r.billedKB[systemIndex].addValue(job.sumBilledKB(finishedAt))
	job.stateMu.Lock()
	defer job.stateMu.Unlock()
	r.repliesPerTask[systemIndex].addValue(float64(job.coordinationReplyCount) / jobTaskCount)
	r.callsPerTask[systemIndex].addValue(float64(job.coordinationCallCount) / jobTaskCount)
}

func generateLayeredTasks(random *rand.Rand) []taskSpec {
	layerWidth := len(jobTeammates)
	var tasks []taskSpec
	for index := range jobTaskCount {
		task := taskSpec{Key: strconv.Itoa(index + 1), Subject: fmt.Sprintf("Part-%02d", index+1), Description: generateText(random, 300)}
		if layer := index / layerWidth; layer > 0 {
			for _, offset := range random.Perm(layerWidth)[:1+random.IntN(2)] {
				task.After = append(task.After, tasks[(layer-1)*layerWidth+offset].Key)
			}
		}
		tasks = append(tasks, task)
	}
	return tasks
}

// jobScript is the model script of every member in one job.
type jobScript struct {
	*scriptedTeam
	tasks []taskSpec
	// buildWorkCalls returns the calls of a task, which its owner makes one per reply.
	buildWorkCalls func(taskID string) []mockmodel.Call

	stateMu                sync.Mutex
	taskStatuses           map[string]team.TaskStatus // of claimed tasks, by ID
	workers                map[string]*workerState    // by member
	coordinationReplyCount int
	coordinationCallCount  int
}

func newJobScript(bench *runner, systemIndex int, tasks []taskSpec) *jobScript {
	return &jobScript{
		scriptedTeam: newBilledTeam(bench, systemIndex),
		tasks:        tasks, taskStatuses: map[string]team.TaskStatus{}, workers: map[string]*workerState{},
		buildWorkCalls: func(string) []mockmodel.Call { return []mockmodel.Call{buildSleepCall("0.1")} },
	}
}

type workerState struct {
	task           *taskSpec
	phase          workerPhase
	remainingCalls []mockmodel.Call // of task
}

type workerPhase int

const (
	phaseIdle workerPhase = iota
	phaseAssigned
	phaseWorking
	phaseCompleting
)

func formatResultPrefix(taskID string) string { return "RESULT-" + taskID + ":" }

func formatResult(taskID string) string {
	return formatResultPrefix(taskID) + " " + strings.Repeat("What was done, and where. ", 10)
}

// startWork returns the first call of worker's task, and queues the others.
func (j *jobScript) startWork(worker *workerState) mockmodel.Call {
	calls := j.buildWorkCalls(worker.task.Key)
	worker.remainingCalls = calls[1:]
	return calls[0]
}

// runAndVerify is runToCompletion that fails if the work is incomplete. It returns false only if
// a native team stalls. The cause can be the script, which cannot recover from a lost notification.
func (j *jobScript) runAndVerify() (finishedAt time.Time, finished bool) {
	finishedAt, finished = j.runToCompletion()
	if !finished && !j.isNative {
		j.env.T.Fatalf("%v: timed out waiting for the lead to receive every result\n%s", j.system, j.env.CapturePanes())
	}
	j.stateMu.Lock()
	defer j.stateMu.Unlock()
	if finished {
		j.verifyCompletion()
	}
	return finishedAt, finished
}

// waitForResults returns the lead's first request that contains the results of tasks 1 to taskCount.
func (t *scriptedTeam) waitForResults(taskCount int, timeout time.Duration) (mockmodel.Request, bool) {
	return t.model.WaitForRequest(timeout, func(request mockmodel.Request) bool {
		for index := range taskCount {
			if !strings.Contains(request.Text, formatResultPrefix(strconv.Itoa(index+1))) {
				return false
			}
		}
		return identifyMember(request) == leadName
	})
}

// runToCompletion returns the time of the lead's first request that contains every result,
// or false after a timeout.
func (j *jobScript) runToCompletion() (finishedAt time.Time, finished bool) {
	for _, member := range jobTeammates {
		j.workers[member] = new(workerState)
	}
	j.fallbackScript = j.replyAsTeammate
	leadCalls := j.buildCreateCalls(j.tasks...)
	if j.isNative {
		for _, member := range jobTeammates {
			worker := j.workers[member]
			j.assignNextTask(worker)
			firstTask := fmt.Sprintf(" Start with task %s: %s", worker.task.Key, worker.task.Description)
			leadCalls = append(leadCalls, buildNativeSpawnCall(member, firstTask))
		}
		j.addTrigger(leadName, formatBrief(leadName), callTools(buildToolSearchCall()), callTools(leadCalls...))
	} else {
		leadCalls = append(leadCalls, j.buildSpawnCalls(jobTeammates...)...)
		j.addTrigger(leadName, formatBrief(leadName), callTools(leadCalls...))
	}
	j.launchLead()
	finalRequest, finished := j.waitForResults(len(j.tasks), 4*testenv.DefaultTimeout)
	return finalRequest.ReceivedAt, finished
}

// verifyCompletion checks that every task was claimed and that no task file is incomplete.
// The caller must hold stateMu.
func (j *jobScript) verifyCompletion() {
	if len(j.taskStatuses) != jobTaskCount {
		j.env.T.Fatalf("%v: the teammates claimed %d of %d tasks", j.system, len(j.taskStatuses), jobTaskCount)
	}
	for _, path := range globPaths(j.env, j.env.Home+"/.claude/tasks/*/[0-9]*.json") {
		var task team.Task
		// A native team can delete its task files once all are completed.
		if json.Unmarshal([]byte(j.env.ReadFile(path)), &task) == nil && task.Status != team.Completed {
			j.env.T.Fatalf("%v: task %s is %s after the job", j.system, task.ID, task.Status)
		}
	}
}

// replyAsTeammate returns member's next reply, and counts its coordination calls.
func (j *jobScript) replyAsTeammate(member string, request mockmodel.Request) mockmodel.Reply {
	j.stateMu.Lock()
	defer j.stateMu.Unlock()
	if worker := j.workers[member]; len(worker.remainingCalls) > 0 {
		call := worker.remainingCalls[0]
		worker.remainingCalls = worker.remainingCalls[1:]
		return mockmodel.ToolCallReply(call)
	}
	buildCalls := j.buildTeamsWorkerCalls
	if j.isNative {
		buildCalls = j.buildNativeWorkerCalls
	}
	calls := buildCalls(j.workers[member], request)
	if len(calls) == 0 {
		return endTurn()
	}
	coordinationCalls := slices.DeleteFunc(slices.Clone(calls), func(call mockmodel.Call) bool {
		return call.Name == "Bash" || call.Name == "Read"
	})
	if len(coordinationCalls) > 0 {
		j.coordinationCallCount += len(coordinationCalls)
		j.coordinationReplyCount++
	}
	return mockmodel.ToolCallReply(calls...)
}

// buildTeamsWorkerCalls executes the task that teams has delivered.
func (j *jobScript) buildTeamsWorkerCalls(worker *workerState, request mockmodel.Request) []mockmodel.Call {
	if worker.phase == phaseWorking {
		worker.phase = phaseIdle
		return []mockmodel.Call{j.buildCompleteCall(worker.task.Key, formatResult(worker.task.Key))}
	}
	match := taskAssignmentPattern.FindStringSubmatch(request.NewText)
	if match == nil {
		return nil
	}
	worker.task = &taskSpec{Key: match[1]}
	worker.phase = phaseWorking
	j.taskStatuses[worker.task.Key] = team.InProgress
	return []mockmodel.Call{j.startWork(worker)}
}

// buildNativeWorkerCalls uses state that all teammates share, so it makes no redundant call.
func (j *jobScript) buildNativeWorkerCalls(worker *workerState, request mockmodel.Request) []mockmodel.Call {
	switch {
	case request.ReplyCount == 0:
		worker.phase = phaseWorking
		return []mockmodel.Call{buildToolSearchCall(), j.startWork(worker)}
	case worker.phase == phaseWorking:
		worker.phase = phaseCompleting
		completeCall := j.buildCompleteCall(worker.task.Key, formatResult(worker.task.Key))
		return []mockmodel.Call{completeCall, mockmodel.NewCall("TaskList", stringFields{})}
	case worker.phase == phaseCompleting:
		j.taskStatuses[worker.task.Key] = team.Completed
		worker.phase = phaseIdle
		if !slices.ContainsFunc(j.tasks, func(task taskSpec) bool { return j.isIncomplete(task.Key) }) {
			var report strings.Builder
			for _, task := range j.tasks {
				report.WriteString(formatResult(task.Key) + "\n")
			}
			return []mockmodel.Call{j.buildSendCall(leadName, report.String())}
		}
	}
	if worker.phase == phaseIdle && !j.assignNextTask(worker) {
		return nil
	}
	worker.phase = phaseWorking
	var calls []mockmodel.Call
	for _, member := range jobTeammates {
		other := j.workers[member]
		if other.phase == phaseIdle && j.assignNextTask(other) {
			calls = append(calls, j.buildSendCall(member, "Take task "+other.task.Key+"."))
		}
	}
	for _, taskID := range append([]string{worker.task.Key}, worker.task.After...) {
		calls = append(calls, mockmodel.NewCall("TaskGet", stringFields{"taskId": taskID}))
	}
	return append(calls, mockmodel.NewCall("TaskUpdate", stringFields{"taskId": worker.task.Key, "status": "in_progress"}),
		j.startWork(worker))
}

func (j *jobScript) isIncomplete(taskID string) bool { return j.taskStatuses[taskID] != team.Completed }

// assignNextTask assigns the available task with the lowest ID to worker, and reports whether there was one.
func (j *jobScript) assignNextTask(worker *workerState) bool {
	index := slices.IndexFunc(j.tasks, func(task taskSpec) bool {
		return j.taskStatuses[task.Key] == "" && !slices.ContainsFunc(task.After, j.isIncomplete)
	})
	if index < 0 {
		return false
	}
	worker.task = &j.tasks[index]
	worker.phase = phaseAssigned
	j.taskStatuses[worker.task.Key] = team.InProgress
	return true
}
