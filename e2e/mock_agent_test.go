package e2e_test

import (
	"encoding/json/v2"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"teams/internal/mockmodel"
	"teams/internal/testenv"
	"teams/team"
)

// deferredCallNotice is in the prompt that Gemini CLI's model receives when a message preempts its tool call.
// A mockAgent follows the notice and repeats the call.
const deferredCallNotice = "Your last tool call was not run"

// mockAgent is the mock model behind one member's real agent process. It replies "ok" until a request contains
// a new trigger (see newTrigger). From then until endTurn, the test supplies each reply.
type mockAgent struct {
	*fixture
	name     string
	requests chan pendingRequest
	testDone <-chan struct{}
	pending  pendingRequest // the request that the test has received and not replied to

	failRequests       atomic.Bool // while set, every request gets HTTP 400
	failedRequestCount atomic.Int64
	triggerCount       int

	mutex          sync.Mutex
	seenTriggers   []string
	testControlled bool
}

type pendingRequest struct {
	mockmodel.Request
	reply chan mockmodel.Reply
}

// getRoleMarker returns the text of the member's role file, which identifies its requests.
func (a *mockAgent) getRoleMarker() string { return "Your role is ROLE-" + a.name + "." }

func (a *mockAgent) isSenderOf(request mockmodel.Request) bool {
	return strings.Contains(request.System+request.Text, a.getRoleMarker())
}

func (a *mockAgent) countRequests() int {
	return len(slices.DeleteFunc(a.model.Requests(), func(request mockmodel.Request) bool { return !a.isSenderOf(request) }))
}

// newTrigger returns a unique token. The test controls the turn in which the token reaches the model.
func (a *mockAgent) newTrigger() string {
	a.triggerCount++
	return fmt.Sprintf("TRG-%s-%03d", a.name, a.triggerCount)
}

// recordTriggers records the new triggers in request, and reports whether the test controls the turn.
func (a *mockAgent) recordTriggers(request mockmodel.Request) bool {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	for _, trigger := range regexp.MustCompile(`TRG-`+a.name+`-\d+`).FindAllString(request.NewText, -1) {
		if !slices.Contains(a.seenTriggers, trigger) {
			a.seenTriggers = append(a.seenTriggers, trigger)
			a.testControlled = true
		}
	}
	return a.testControlled
}

func (a *mockAgent) handleRequest(request mockmodel.Request) mockmodel.Reply {
	if a.failRequests.Load() {
		a.failedRequestCount.Add(1)
		return mockmodel.Reply{Status: http.StatusBadRequest}
	}
	if !a.recordTriggers(request) {
		return mockmodel.TextReply("ok")
	}
	pending := pendingRequest{request, make(chan mockmodel.Reply, 1)}
	a.requests <- pending
	select {
	case reply := <-pending.reply:
		return reply
	case <-a.testDone:
		return mockmodel.TextReply("ok")
	}
}

// waitForRequest waits for the member's next request and stores it in a.pending.
func (a *mockAgent) waitForRequest() mockmodel.Request {
	a.T.Helper()
	select {
	case a.pending = <-a.requests:
	case <-time.After(testenv.DefaultTimeout):
		a.T.Fatalf("timed out waiting for a request from %s\n%s\n%s\n%s",
			a.name, a.Run("teams", "status").Stdout, a.Run("teams", "log").Stdout, a.CapturePanes())
	}
	return a.pending.Request
}

// startTurn sends the member a trigger and returns the request that contains it.
func (a *mockAgent) startTurn() mockmodel.Request {
	a.T.Helper()
	a.MustRun("teams", "send", a.name, a.newTrigger())
	return a.waitForRequest()
}

// startToolCall replies to the pending request with call, and does not wait for the result.
func (a *mockAgent) startToolCall(call mockmodel.Call) {
	a.pending.reply <- mockmodel.ToolCallReply(call)
}

// callTool replies to the pending request with call, and returns the new text of the next request.
func (a *mockAgent) callTool(call mockmodel.Call) string {
	a.T.Helper()
	a.startToolCall(call)
	result := a.waitForRequest().NewText
	if strings.Contains(result, deferredCallNotice) {
		call.ID += "again"
		result += a.callTool(call)
	}
	return result
}

// replyWithText replies to the pending request with text. The test keeps control of the next request.
func (a *mockAgent) replyWithText(text string) {
	a.pending.reply <- mockmodel.TextReply(text)
}

// endTurn replies to the pending request with finalMessage, and returns the model to its default reply.
func (a *mockAgent) endTurn(finalMessage string) {
	a.mutex.Lock()
	a.testControlled = false
	a.mutex.Unlock()
	a.replyWithText(finalMessage)
}

// endTurnAndWait ends the turn and waits until the member is idle.
func (a *mockAgent) endTurnAndWait() {
	a.T.Helper()
	a.endTurn("ok")
	a.waitForState(team.Idle)
}

// newTeamToolCall returns a call to the teams MCP tool toolName, under the name that this agent gives it.
// It fails the test if the pending request does not offer the tool.
func (a *mockAgent) newTeamToolCall(toolName, inputJSON string) mockmodel.Call {
	a.T.Helper()
	index := slices.IndexFunc(a.pending.Tools, func(tool mockmodel.Tool) bool {
		return strings.Contains(tool.Name, "teams") && strings.HasSuffix(tool.Name, toolName)
	})
	if index < 0 {
		a.T.Fatalf("the request from %s does not offer the tool %s", a.name, toolName)
	}
	return newJSONCall(a.pending.Tools[index].Name, inputJSON)
}

// callTeamTool is callTool for the teams MCP tool toolName.
func (a *mockAgent) callTeamTool(toolName, inputJSON string) string {
	a.T.Helper()
	return a.callTool(a.newTeamToolCall(toolName, inputJSON))
}

// sendMessage calls the send_message tool.
func (a *mockAgent) sendMessage(recipient, text string) {
	a.T.Helper()
	a.callTeamTool("send_message", fmt.Sprintf(`{"to":%q,"text":%q}`, recipient, text))
}

// memberStatus is one member's part of `teams status --json`. It declares the documented keys itself,
// so that a changed JSON tag in team.MemberView fails the tests.
type memberStatus struct {
	Name     string               `json:"name"`
	State    team.State           `json:"state"`
	PID      int                  `json:"pid"`
	Pane     string               `json:"pane"`
	TaskID   string               `json:"task"`
	Usage    team.Usage           `json:"tokens"`
	approval team.ApprovalRequest // the member's open request, or the zero value
}

func (a *mockAgent) getStatus() memberStatus {
	a.T.Helper()
	var view struct {
		Members   []memberStatus         `json:"members"`
		Approvals []team.ApprovalRequest `json:"approvals"`
	}
	a.RequireNoError(json.Unmarshal([]byte(a.MustRun("teams", "status", "--json")), &view))
	var status memberStatus
	for _, member := range view.Members {
		if member.Name == a.name {
			status = member
		}
	}
	for _, approval := range view.Approvals {
		if approval.Member == a.name {
			status.approval = approval
		}
	}
	return status
}

func (a *mockAgent) waitForState(state team.State) {
	a.T.Helper()
	a.WaitUntil(a.name+" to be "+string(state), func() bool { return a.getStatus().State == state })
}

// waitForRestart waits until the member is in state with a process other than previousPID.
func (a *mockAgent) waitForRestart(previousPID int, state team.State) {
	a.T.Helper()
	a.WaitUntil(a.name+" to be "+string(state)+" in a new process", func() bool {
		status := a.getStatus()
		return status.PID != previousPID && status.State == state
	})
}

// requestApproval starts call, which must block on the user's approval, and returns the approval request.
func (a *mockAgent) requestApproval(call mockmodel.Call) team.ApprovalRequest {
	a.T.Helper()
	a.startToolCall(call)
	var status memberStatus
	a.WaitUntil("an approval request from "+a.name, func() bool {
		if len(a.requests) > 0 {
			if result := a.waitForRequest().NewText; !strings.Contains(result, deferredCallNotice) {
				a.T.Fatalf("the call %s returned without an approval request: %s", call.Input, result)
			}
			call.ID += "again"
			a.startToolCall(call)
		}
		status = a.getStatus()
		return status.approval.ID != "" && status.State == team.Waiting
	})
	return status.approval
}

// callAndApprove starts call, approves it with `teams approve`, and waits for the next request.
func (a *mockAgent) callAndApprove(call mockmodel.Call) {
	a.T.Helper()
	a.MustRun("teams", "approve", a.requestApproval(call).ID)
	a.waitForRequest()
}

// callAndDeny starts call, denies it with `teams deny`, and waits for the next request.
func (a *mockAgent) callAndDeny(call mockmodel.Call) {
	a.T.Helper()
	a.MustRun("teams", "deny", a.requestApproval(call).ID)
	a.waitForRequest()
}
