package recovery_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"teams/internal/mockmodel"
	"teams/internal/proc"
	"teams/team"
)

var (
	soakDuration = flag.Duration("soak.duration", 0, "add task graphs until this duration has passed; 0 runs one")
	soakSeed     = flag.Uint64("soak.seed", 1, "the seed of the task graphs and the faults")
	soakMode     = flag.String("soak.mode", "headless", "the team's mode: headless or tmux")
)

// soakFault is injected at the first model request about its task.
type soakFault string

// A fault is one of these, or a mockmodel.FailureKind.
const (
	killAgent      soakFault = "kill-agent"
	killSupervisor soakFault = "kill-supervisor"
	stopAgent      soakFault = "stop-agent"
)

// signalRequest asks the test's goroutine to signal a process of member.
type signalRequest struct {
	member string
	fault  soakFault
	done   chan struct{}
}

type soakRun struct {
	*fixture
	random         *rand.Rand
	signalRequests chan signalRequest
	testDone       <-chan struct{}
	taskCount      int

	faultMutex sync.Mutex
	faults     map[string]soakFault // by task ID
	durations  map[string]time.Duration
	outage     mockmodel.Failure // it lasts until its RetryAt
}

// TestSoak has Claude Code members work through random task graphs under API failures and signals.
func TestSoak(t *testing.T) {
	run := &soakRun{
		fixture: newFixture(t, useClaudeSubscription), random: rand.New(rand.NewPCG(*soakSeed, 0)), testDone: t.Context().Done(),
		signalRequests: make(chan signalRequest), faults: map[string]soakFault{}, durations: map[string]time.Duration{},
	}
	run.setFault(run.injectFault)
	run.startTeam(*soakMode, "lead: {}\nmembers: [ann, bob, eve]", "--stall-timeout", "15s")
	for deadline := time.Now().Add(*soakDuration); run.taskCount == 0 || time.Now().Before(deadline); {
		run.addTaskGraph()
		run.serveSignalsUntilDone()
	}
	run.verifyJournal()
	t.Logf("seed %d: %d tasks, each with one fault", *soakSeed, run.taskCount)
}

// addTaskGraph adds one task for each kind of fault, in random order and with random prerequisites.
func (r *soakRun) addTaskGraph() {
	faults := []soakFault{
		killAgent, killSupervisor, stopAgent, soakFault(mockmodel.Overloaded), soakFault(mockmodel.RateLimit),
		soakFault(mockmodel.ServerError), soakFault(mockmodel.UsageLimit),
		soakFault(mockmodel.DroppedConnection), soakFault(mockmodel.DroppedStream),
	}
	r.random.Shuffle(len(faults), func(first, second int) { faults[first], faults[second] = faults[second], faults[first] })
	maxSeconds := 5
	if *soakDuration > 0 {
		maxSeconds = 20
	}
	for index, fault := range faults {
		r.taskCount++
		taskID := strconv.Itoa(r.taskCount)
		r.faultMutex.Lock()
		r.faults[taskID] = fault
		r.durations[taskID] = time.Duration(1+r.random.IntN(maxSeconds)) * time.Second
		r.faultMutex.Unlock()
		args := []string{"task", "add", string(fault)}
		if index > 0 && r.random.IntN(3) > 0 {
			args = append(args, "--after", strconv.Itoa(r.taskCount-1-r.random.IntN(index)))
		}
		r.MustRun("teams", args...)
	}
}

func (r *soakRun) injectFault(request mockmodel.Request) (mockmodel.Reply, bool) {
	fault, outage := r.takeFault(findOpenTaskID(request))
	if fault != "" {
		signal := signalRequest{member: findMemberName(request), fault: fault, done: make(chan struct{})}
		select {
		case r.signalRequests <- signal:
			<-signal.done
		case <-r.testDone:
		}
	}
	return mockmodel.Reply{Failure: outage}, outage.Kind != ""
}

// takeFault starts the fault of taskID, once. It returns it if it is a signal, and otherwise any outage in progress.
func (r *soakRun) takeFault(taskID string) (soakFault, mockmodel.Failure) {
	r.faultMutex.Lock()
	defer r.faultMutex.Unlock()
	if time.Now().Before(r.outage.RetryAt) {
		return "", describeOutage(r.outage)
	}
	fault := r.faults[taskID]
	delete(r.faults, taskID)
	switch fault {
	case "", killAgent, killSupervisor, stopAgent:
		return fault, mockmodel.Failure{}
	}
	r.outage = mockmodel.Failure{Kind: mockmodel.FailureKind(fault), RetryAt: time.Now().Add(r.durations[taskID])}
	return "", describeOutage(r.outage)
}

// describeOutage returns outage as the API reports it. Only a limit names its end.
func describeOutage(outage mockmodel.Failure) mockmodel.Failure {
	if outage.Kind == mockmodel.UsageLimit || outage.Kind == mockmodel.RateLimit {
		return outage
	}
	return mockmodel.Failure{Kind: outage.Kind}
}

func (r *soakRun) serveSignalsUntilDone() {
	completedCount := 0
	progressAt := time.Now()
	for completedCount < r.taskCount {
		select {
		case request := <-r.signalRequests:
			r.sendSignal(request)
		case <-time.After(500 * time.Millisecond):
		}
		if count := r.getView().Tasks.Completed; count > completedCount {
			completedCount = count
			progressAt = time.Now()
		}
		r.assertEqual(fmt.Sprint("a task was completed within ", taskTimeout), time.Since(progressAt) < taskTimeout, true)
	}
}

func (r *soakRun) sendSignal(request signalRequest) {
	defer close(request.done)
	pid := r.waitForMember(request.member, "to have a process", func(member team.MemberView) bool { return member.PID != 0 }).PID
	switch request.fault {
	case killSupervisor:
		r.Signal(proc.ListAncestors(pid)[0], syscall.SIGKILL)
	case stopAgent:
		r.Signal(pid, syscall.SIGSTOP)
	default:
		r.Signal(pid, syscall.SIGKILL)
	}
}

// verifyJournal checks that each task was claimed and completed once, and that no notice was false.
func (r *soakRun) verifyJournal() {
	for _, kind := range []team.EventKind{team.TaskClaimed, team.TaskCompleted} {
		counts := map[string]int{}
		for _, event := range r.listEvents(kind) {
			counts[event.Task.ID]++
		}
		for number := 1; number <= r.taskCount; number++ {
			r.assertEqual(fmt.Sprintf("%s events of task %d", kind, number), counts[strconv.Itoa(number)], 1)
		}
	}
	for _, event := range r.listEvents(team.StateChanged) {
		r.assertEqual(event.String()+" is a running state", event.State.IsRunning(), true)
	}
	falseNotice := regexp.MustCompile(`is stuck|Deadlock|has failed|has stopped|cannot be reached`)
	for _, event := range append(r.listEvents(team.MessageSent), r.listEvents(team.Warning)...) {
		r.assertEqual(event.String()+" is a false notice", falseNotice.MatchString(event.String()), false)
	}
}
