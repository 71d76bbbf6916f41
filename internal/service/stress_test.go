package service_test

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/internal/logging"
	"teams/internal/service"
	"teams/internal/teamtest"
	"teams/team"
	"teams/team/store"
)

var fullStress = flag.Bool("stress.full", false, "use 100,000 messages and 10,000 tasks, instead of a fiftieth")

const (
	workerCount      = 32
	workerVar        = "TEAMS_TEST_STRESS_WORKER" // "INDEX MESSAGE_COUNT"
	maxHeapBytes     = 4 << 20
	messagesPerBurst = 10
)

func TestMain(m *testing.M) {
	var index, messageCount int
	logging.UseStderrIfRequested()
	if _, err := fmt.Sscan(os.Getenv(workerVar), &index, &messageCount); err != nil {
		os.Exit(m.Run())
	}
	if err := runStressWorker(context.Background(), index, messageCount); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func getWorkerName(index int) string { return fmt.Sprint("m", index%workerCount) }

// stressWorker is one process. It prints "KIND KEY NUMBER" for each message and task that it gets.
type stressWorker struct {
	*service.Service
	caller identity.Caller
}

// runStressWorker writes to two other workers, reads its own inbox and competes for tasks.
func runStressWorker(ctx context.Context, index, messageCount int) error {
	teamStore, err := store.Open(teamtest.TeamName)
	if err != nil {
		return err
	}
	worker := stressWorker{Service: service.New(teamStore), caller: identity.Member(getWorkerName(index))}
	for sentCount, tasksRemain := 0, true; sentCount < messageCount || tasksRemain; {
		for burstEnd := min(sentCount+messagesPerBurst, messageCount); sentCount < burstEnd; sentCount++ {
			_, err := worker.SendMessage(ctx, worker.caller, getWorkerName(index+1+sentCount%2), fmt.Sprint(sentCount/2))
			if errkind.KindOf(err) == errkind.Usage { // the inbox is full
				break
			}
			if err != nil {
				return err
			}
		}
		tasksRemain, err = worker.completeOneTask(ctx)
		if err := errors.Join(err, worker.printMessages(ctx)); err != nil {
			return err
		}
		if sentCount%500 == messagesPerBurst || sentCount == messageCount {
			var memory runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&memory)
			fmt.Println("heap", worker.caller.Name, memory.HeapAlloc)
		}
	}
	fmt.Fprintln(os.Stderr) // tells the test that this worker has sent everything
	return worker.printMessagesUntilEOF(ctx)
}

func (w stressWorker) completeOneTask(ctx context.Context) (found bool, err error) {
	assignment, err := w.ClaimTask(ctx, w.caller, "")
	if errors.Is(err, team.ErrNoOpenTask) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	fmt.Println("task", assignment.Task.ID, 0)
	return true, getError(w.UpdateTask(ctx, w.caller, assignment.Task.ID, team.TaskPatch{Status: "completed"}))
}

func (w stressWorker) printMessages(ctx context.Context) error {
	return getError(w.ReceiveMessages(ctx, w.caller, func(messages []team.Message) error {
		for _, message := range messages {
			fmt.Println("message", message.From+">"+w.caller.Name, message.Text)
		}
		return nil
	}))
}

func (w stressWorker) printMessagesUntilEOF(ctx context.Context) error {
	stdinClosed := make(chan error)
	go func() { stdinClosed <- getError(io.Copy(io.Discard, os.Stdin)) }()
	subscription, err := w.Store().Subscribe(store.InboxTopic(w.caller.Name))
	for err == nil {
		err = w.printMessages(ctx)
		select {
		case <-subscription.C:
		case stdinErr := <-stdinClosed:
			return errors.Join(err, stdinErr, w.printMessages(ctx))
		}
	}
	return err
}

func TestStress(t *testing.T) {
	messageCount, taskCount := 2048, team.MaxTasks/50
	if *fullStress {
		messageCount, taskCount = 100_000, team.MaxTasks
	}
	f := newFixture(t, func(roster *team.Roster) {
		for index := range workerCount {
			teamtest.RequireNoError(t, roster.AddMember(team.Member{Name: getWorkerName(index), Agent: team.Command}))
		}
	})
	f.addTasks(slices.Repeat([]team.TaskSpec{{Subject: "Compete"}}, taskCount)...)

	nextNumbers, lineCounts := map[string]int{}, map[string]int{}
	heapBytes := 0
	for line := range strings.Lines(runStressWorkers(t, messageCount/workerCount)) {
		var kind, key string
		var number int
		teamtest.RequireNoError(t, getError(fmt.Sscan(line, &kind, &key, &number)))
		lineCounts[kind]++
		if kind == "heap" {
			heapBytes = max(heapBytes, number)
			continue
		}
		if number != nextNumbers[key] {
			t.Fatalf("%s %s: got number %d, expected %d", kind, key, number, nextNumbers[key])
		}
		nextNumbers[key]++
	}
	counts, err := f.CountTasks(t.Context(), user)
	teamtest.RequireNoError(t, err)
	teamtest.RequireEqual(t, lineCounts["message"], messageCount)
	teamtest.RequireEqual(t, lineCounts["task"], taskCount)
	teamtest.RequireEqual(t, counts.Completed, taskCount)
	t.Logf("the largest live heap of any process: %d KB", heapBytes>>10)
	if heapBytes > maxHeapBytes {
		t.Errorf("the heap grew beyond %d bytes", maxHeapBytes)
	}
}

// runStressWorkers returns the output of all workers.
func runStressWorkers(t *testing.T, messagesPerWorker int) string {
	stdinReader, stdinWriter, err := os.Pipe()
	teamtest.RequireNoError(t, err)
	var sending, running sync.WaitGroup
	outputs := make([]string, workerCount)
	for index := range workerCount {
		var stdout strings.Builder
		command := exec.Command(os.Args[0])
		command.Env = append(os.Environ(), fmt.Sprint(workerVar, "=", index, " ", messagesPerWorker))
		command.Stdin = stdinReader
		command.Stdout = &stdout
		stderr, err := command.StderrPipe()
		teamtest.RequireNoError(t, err)
		teamtest.RequireNoError(t, command.Start())
		sending.Add(1)
		running.Go(func() {
			line, readErr := bufio.NewReader(stderr).ReadString('\n')
			sending.Done()
			if err := errors.Join(readErr, command.Wait()); err != nil {
				t.Errorf("worker %d: %v: %s", index, err, line)
			}
			outputs[index] = stdout.String()
		})
	}
	sending.Wait()
	teamtest.RequireNoError(t, stdinWriter.Close())
	running.Wait()
	return strings.Join(outputs, "")
}
