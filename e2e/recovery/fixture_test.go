// Package recovery_test runs real agents against a mock model whose API fails.
package recovery_test

import (
	"encoding/json/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"teams/internal/mockmodel"
	"teams/internal/testenv"
	"teams/team"
)

const finalMessage = "FINAL-MESSAGE"

// taskTimeout is how long a team may go without completing a task. It includes the restart of an agent on a loaded machine.
const taskTimeout = 4 * time.Minute

// faultFunc returns the reply to request, or false to let the model answer.
type faultFunc func(request mockmodel.Request) (mockmodel.Reply, bool)

// fixture is an isolated environment whose model completes every task, unless a fault is set.
type fixture struct {
	*testenv.Env
	model *mockmodel.Server

	mutex sync.Mutex
	fault faultFunc
}

func newFixture(t *testing.T, installers ...func(*testenv.Env, *mockmodel.Server)) *fixture {
	f := &fixture{Env: testenv.New(t)}
	f.model = mockmodel.NewServer(f.handleRequest)
	t.Cleanup(f.model.Close)
	f.UseTeams()
	for _, install := range installers {
		install(f.Env, f.model)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(f.Run("teams", "log", "--team", "project").Stdout, f.Run("teams", "status").Stdout)
		}
	})
	return f
}

func useClaudeSubscription(env *testenv.Env, model *mockmodel.Server) {
	env.UseClaude(model)
	env.UseClaudeSubscription()
}

// setFault replaces the fault. nil removes it.
func (f *fixture) setFault(fault faultFunc) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.fault = fault
}

// failRequests answers every request with reply.
func (f *fixture) failRequests(reply mockmodel.Reply) {
	f.setFault(func(mockmodel.Request) (mockmodel.Reply, bool) { return reply, true })
}

func (f *fixture) handleRequest(request mockmodel.Request) mockmodel.Reply {
	f.mutex.Lock()
	fault := f.fault
	f.mutex.Unlock()
	if fault != nil {
		if reply, isFault := fault(request); isFault {
			return reply
		}
	}
	taskID := findOpenTaskID(request)
	toolIndex := slices.IndexFunc(request.Tools, func(tool mockmodel.Tool) bool { return strings.HasSuffix(tool.Name, "update_task") })
	if taskID == "" || toolIndex < 0 {
		return mockmodel.TextReply(finalMessage)
	}
	input := map[string]string{"id": taskID, "status": "completed", "result": "RESULT-" + taskID}
	return mockmodel.ToolCallReply(mockmodel.NewCall(request.Tools[toolIndex].Name, input))
}

// findOpenTaskID returns the last task in the conversation, or "" if a later tool result confirms its completion.
func findOpenTaskID(request mockmodel.Request) string {
	_, rest, found := strings.CutLast(strings.ReplaceAll(request.Text, `\"`, `"`), `<teams-task id="`)
	taskID, _, _ := strings.Cut(rest, `"`)
	if !found || regexp.MustCompile(`(?i)task #?`+regexp.QuoteMeta(taskID)+` (is )?(already )?completed`).MatchString(rest) {
		return ""
	}
	return taskID
}

// findMemberName returns the name of the member that sent request.
func findMemberName(request mockmodel.Request) string {
	if match := regexp.MustCompile(`You are ([\w-]+), of team`).FindStringSubmatch(request.FirstText + request.System); match != nil {
		return match[1]
	}
	return ""
}

// startTeam starts teamYAML in mode, detached.
func (f *fixture) startTeam(mode, teamYAML string, flags ...string) {
	f.T.Helper()
	path := f.Root + "/team.yaml"
	f.WriteFile(path, teamYAML)
	f.MustRun("teams", append([]string{"up", "-f", path, "--teammate-mode", mode, "--detach", "--permission-mode", "default"}, flags...)...)
}

func (f *fixture) getView() (view team.View) {
	f.T.Helper()
	f.RequireNoError(json.Unmarshal([]byte(f.MustRun("teams", "status", "--json")), &view))
	return view
}

// waitForMember returns the member name once it satisfies condition.
func (f *fixture) waitForMember(name, description string, condition func(team.MemberView) bool) (member team.MemberView) {
	f.T.Helper()
	f.WaitUntil(name+" "+description, func() bool {
		members := f.getView().Members
		member = members[slices.IndexFunc(members, func(member team.MemberView) bool { return member.Name == name })]
		return condition(member)
	})
	return member
}

func (f *fixture) waitForState(name string, state team.State) team.MemberView {
	f.T.Helper()
	return f.waitForMember(name, "to be "+string(state), func(member team.MemberView) bool { return member.State == state })
}

func (f *fixture) waitForCompletedCount(count int) {
	f.T.Helper()
	for deadline := time.Now().Add(taskTimeout); f.getView().Tasks.Completed < count; time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.T.Fatalf("timed out waiting for %d completed tasks", count)
		}
	}
}

func (f *fixture) listEvents(kind team.EventKind) (events []team.Event) {
	f.T.Helper()
	for line := range strings.Lines(f.MustRun("teams", "log", "--json", "--team", "project")) {
		var event team.Event
		f.RequireNoError(json.Unmarshal([]byte(line), &event))
		if event.Kind == kind {
			events = append(events, event)
		}
	}
	return events
}

func (f *fixture) assertEqual[T comparable](description string, actual, expected T) {
	f.T.Helper()
	if actual != expected {
		f.T.Fatalf("%s: got %v, expected %v", description, actual, expected)
	}
}

func (f *fixture) assertContains(text string, substrings ...string) {
	f.T.Helper()
	for _, substring := range substrings {
		if !strings.Contains(text, substring) {
			f.T.Fatalf("expected %q in:\n%s", substring, text)
		}
	}
}
