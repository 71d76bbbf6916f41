package supervisor

import (
	"context"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"teams/backends"
	"teams/internal/agent"
	"teams/internal/identity"
	"teams/launcher/supervisor/runner"
	"teams/team"
	"teams/team/store"
)

// teamData is the state of a fakeTeam, for the supervised member "ann".
type teamData struct {
	contextData
	roster         team.Roster
	status         team.Status
	inbox          []team.Message
	pendingTaskIDs []string
	activeTaskID   string
	taskEndedAt    time.Time
	turnReport     team.TurnReport
	peers          []team.ObservedStatus
	// calls has one line for each write, such as "notice boss: TEXT".
	calls []string
	// failures maps the first word of a call to its error.
	failures map[string]error
}

// fakeTeam implements Store and Service in memory.
type fakeTeam struct {
	mutex            sync.Mutex
	data             teamData
	watchers         []chan struct{}
	messageCount     int
	idleHookFeedback chan string
	approvals        chan team.ApprovalResponse
}

// update changes the data, notifies every watcher, and waits until the supervisor has reacted.
func (f *fakeTeam) update(change func(*teamData)) {
	f.mutex.Lock()
	change(&f.data)
	for _, watcher := range f.watchers {
		trySignal(watcher)
	}
	f.mutex.Unlock()
	synctest.Wait()
}

func (f *fakeTeam) getData() teamData {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return f.data
}

func (f *fakeTeam) addMessage(message team.Message) {
	f.update(func(data *teamData) {
		f.messageCount++
		message.ID = strconv.Itoa(f.messageCount)
		data.inbox = append(data.inbox, message)
	})
}

// recordCall records call and applies change, which may be nil, unless the call is set to fail.
func (f *fakeTeam) recordCall(call string, change func(*teamData)) error {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	operation, _, _ := strings.Cut(call, " ")
	if err := f.data.failures[operation]; err != nil {
		return err
	}
	f.data.calls = append(f.data.calls, call)
	if change != nil {
		change(&f.data)
	}
	return nil
}

func (f *fakeTeam) ReadRoster() (*team.Roster, error) {
	data := f.getData()
	return &data.roster, data.failures["roster"]
}

func (f *fakeTeam) WorkDir(*team.Roster, team.Member) string { return os.TempDir() }

func (f *fakeTeam) ReadStatus(member string) team.Status {
	if member != "ann" {
		return f.getData().leadStatus
	}
	return f.getData().status
}

func (f *fakeTeam) WriteStatus(_ string, _, next team.Status) error {
	return f.recordCall("status "+string(next.State), func(data *teamData) { data.status = next })
}

func (f *fakeTeam) Watch(...store.Topic) (<-chan struct{}, func(), error) {
	changes := make(chan struct{}, 1)
	err := f.recordCall("watch", func(*teamData) { f.watchers = append(f.watchers, changes) })
	return changes, func() {}, err
}

func (f *fakeTeam) EndRun(_ context.Context, _ identity.Caller, outcome team.Outcome) error {
	return f.recordCall("end "+outcome.Reason, nil)
}

func (f *fakeTeam) PrepareWorktree(context.Context, identity.Caller, *team.Roster, team.Member) error {
	return f.recordCall("worktree", nil)
}

func (f *fakeTeam) ListPendingMessages(context.Context, identity.Caller) ([]team.Message, error) {
	data := f.getData()
	return slices.Clone(data.inbox), data.failures["list"]
}

func (f *fakeTeam) AckMessages(ctx context.Context, _ identity.Caller, messages []team.Message) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return f.recordCall("ack while "+string(f.getData().status.State), func(data *teamData) { data.inbox = data.inbox[len(messages):] })
}

func (f *fakeTeam) ConsumeTurnReport(context.Context, identity.Caller) team.TurnReport {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	report := f.data.turnReport
	f.data.turnReport = team.TurnReport{}
	return report
}

func (f *fakeTeam) SendMessage(_ context.Context, _ identity.Caller, to, text string) ([]team.Receipt, error) {
	return nil, f.recordCall("message "+to+": "+text, nil)
}

func (f *fakeTeam) SendDeferredMessage(_ context.Context, _ identity.Caller, to, text string) error {
	return f.recordCall("deferred "+to+": "+text, nil)
}

func (f *fakeTeam) SendNotice(_ context.Context, _ identity.Caller, to, text string) error {
	return f.recordCall("notice "+to+": "+text, nil)
}

func (f *fakeTeam) ReportWarning(_ context.Context, _ identity.Caller, text string) {
	_ = f.recordCall("warning "+text, nil)
}

func newAssignment(taskID string) *team.Assignment {
	if taskID == "" {
		return nil
	}
	return &team.Assignment{Task: &team.Task{ID: taskID, Subject: "Subject " + taskID}}
}

func (f *fakeTeam) GetLastTaskEnd(context.Context, identity.Caller) (time.Time, error) {
	return f.getData().taskEndedAt, nil
}

func (f *fakeTeam) GetActiveTask(context.Context, identity.Caller) (*team.Assignment, error) {
	return newAssignment(f.getData().activeTaskID), nil
}

func (f *fakeTeam) GetOrClaimTask(context.Context, identity.Caller, *team.Roster) (*team.Assignment, bool, error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	claimed := f.data.activeTaskID == "" && len(f.data.pendingTaskIDs) > 0
	if claimed {
		f.data.activeTaskID = f.data.pendingTaskIDs[0]
		f.data.pendingTaskIDs = f.data.pendingTaskIDs[1:]
	}
	return newAssignment(f.data.activeTaskID), claimed, nil
}

func (f *fakeTeam) ReleaseMemberTasks(context.Context, identity.Caller, string) (taskIDs []string, err error) {
	err = f.recordCall("release", func(data *teamData) {
		taskIDs = strings.Fields(data.activeTaskID)
		data.pendingTaskIDs = append(data.pendingTaskIDs, taskIDs...)
		data.activeTaskID = ""
	})
	return taskIDs, err
}

func (f *fakeTeam) RunIdleHooks(ctx context.Context, _ identity.Caller, _ *team.Roster) string {
	select {
	case feedback := <-f.idleHookFeedback:
		return feedback
	case <-ctx.Done():
		_ = f.recordCall("hooks cancelled", nil)
		return ""
	}
}

func (f *fakeTeam) ResetIdleHooks(context.Context, identity.Caller) {
	_ = f.recordCall("hooks reset", nil)
}

func (f *fakeTeam) RequestApproval(ctx context.Context, _ identity.Caller, _ team.ApprovalRequest) (team.ApprovalResponse, error) {
	select {
	case response := <-f.approvals:
		return response, nil
	case <-ctx.Done():
		return team.ApprovalResponse{}, context.Cause(ctx)
	}
}

func (f *fakeTeam) RecordDenial(_ context.Context, _ identity.Caller, callKey string) error {
	return f.recordCall("denial "+callKey, nil)
}

func (f *fakeTeam) WasDenied(_ context.Context, _ identity.Caller, callKey string) bool {
	return slices.Contains(f.getData().calls, "denial "+callKey)
}

func (f *fakeTeam) AcquireFileLease(_ context.Context, _ identity.Caller, path string) error {
	return f.recordCall("lease "+path, nil)
}

func (f *fakeTeam) GetPostPlanMode(context.Context, identity.Caller) team.PermissionMode {
	return team.Bypass
}

// fixture runs a Supervisor on a fakeTeam, inside a synctest bubble. The test plays the agent side.
type fixture struct {
	*fakeTeam
	t           *testing.T
	session     runner.MemberSession
	memberCtx   context.Context
	deliveries  chan runner.Delivery
	stopPolling func()     // ends the pending NextDelivery, as the end of an attempt does
	isPolling   bool       // a NextDelivery call is in progress
	exit        chan error // a value is the member's exit
	done        chan struct{}
}

// startSupervisor supervises "ann", a teammate of "boss" unless configure changes that.
func startSupervisor(t *testing.T, configure func(*teamData)) *fixture {
	f := &fixture{t: t, deliveries: make(chan runner.Delivery, 1), exit: make(chan error), done: make(chan struct{})}
	f.fakeTeam = &fakeTeam{idleHookFeedback: make(chan string), approvals: make(chan team.ApprovalResponse, 1)}
	f.data.failures = map[string]error{}
	f.data.roster = team.Roster{Lead: "boss", Goal: "the goal", Run: team.Run{ID: "run", Mode: backends.Tmux}, Members: []team.Member{
		{Name: "ann", Agent: team.Claude, Generation: 1}, {Name: "boss", Agent: team.Claude, Generation: 1},
	}}
	if configure != nil {
		configure(&f.data)
	}
	roster := f.data.roster
	supervisor, err := New(Config{
		TeamName: "api", Roster: &roster, Member: roster.Members[0], Store: f.fakeTeam, Service: f.fakeTeam,
		RunMember: func(ctx context.Context, session runner.MemberSession) error {
			f.memberCtx, f.session = ctx, session
			select {
			case err := <-f.exit:
				return err
			case <-ctx.Done():
				return ctx.Err()
			}
		},
		RunController: func(ctx context.Context) {
			<-ctx.Done()
			_ = f.recordCall("controller stopped", nil)
		},
		CaptureOutput: func(context.Context) string { return "last output" },
		RingBell:      func() { _ = f.recordCall("bell", nil) },
	})
	assertEqual(t, "error from New", err, nil)
	go func() {
		defer close(f.done)
		if err := supervisor.Run(t.Context()); err != nil {
			t.Errorf("Run: %v", err)
		}
	}()
	t.Cleanup(func() { <-f.done })
	synctest.Wait()
	return f
}

// startAgent begins an attempt and reports readiness. It returns the initial prompt, which is not acknowledged.
func (f *fixture) startAgent() string {
	config, err := f.session.BeginAttempt(f.memberCtx)
	assertEqual(f.t, "error from BeginAttempt", err, nil)
	f.report(runner.AgentEvent{Kind: runner.Ready})
	return config.InitialPrompt
}

func (f *fixture) report(event runner.AgentEvent) {
	assertEqual(f.t, "error from ReportEvent", f.session.ReportEvent(f.memberCtx, event), nil)
	synctest.Wait()
}

func (f *fixture) endTurn(end agent.TurnEnd) {
	f.report(runner.AgentEvent{Kind: runner.TurnEnded, TurnEnd: end})
}

// pollDelivery returns the next delivery, or a zero one if NextDelivery blocks.
func (f *fixture) pollDelivery() runner.Delivery {
	if !f.isPolling {
		f.isPolling = true
		ctx, cancel := context.WithCancel(f.memberCtx)
		done := make(chan struct{})
		f.stopPolling = func() {
			cancel()
			<-done
			f.isPolling = false
		}
		go func() {
			defer close(done)
			if delivery, err := f.session.NextDelivery(ctx); err == nil {
				f.deliveries <- delivery
			}
		}()
	}
	synctest.Wait()
	select {
	case delivery := <-f.deliveries:
		f.isPolling = false
		return delivery
	default:
		return runner.Delivery{}
	}
}

// acceptDelivery requires a delivery that contains parts, starts a turn and acknowledges it. It returns the text.
func (f *fixture) acceptDelivery(parts ...string) string {
	f.t.Helper()
	delivery := f.pollDelivery()
	assertContains(f.t, delivery.Text, parts...)
	f.report(runner.AgentEvent{Kind: runner.TurnStarted})
	assertEqual(f.t, "error from AckDelivery", f.session.AckDelivery(f.memberCtx, delivery.ID), nil)
	return delivery.Text
}

func (f *fixture) assertNoDelivery(expected team.State) {
	f.t.Helper()
	assertEqual(f.t, "delivery", f.pollDelivery().Text, "")
	assertEqual(f.t, "state", f.getData().status.State, expected)
}

func (f *fixture) assertCalls(parts ...string) {
	f.t.Helper()
	synctest.Wait()
	assertContains(f.t, strings.Join(f.getData().calls, "\n"), parts...)
}

func (f *fixture) countCalls(part string) int {
	return strings.Count(strings.Join(f.getData().calls, "\n"), part)
}

// assertContains requires that text contains parts, in order.
func assertContains(t *testing.T, text string, parts ...string) {
	t.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		_, rest, found = strings.Cut(rest, part)
		if !found {
			t.Fatalf("expected %q, in the order %q, in:\n%s", part, parts, text)
		}
	}
}

func (f *fakeTeam) AnswerUser(ctx context.Context, caller identity.Caller, _ []team.Message, answer team.Answer) error {
	if answer.Text == "" || answer.Text == "ok" {
		return nil
	}
	_, err := f.SendMessage(ctx, caller, team.User, answer.Text)
	return err
}
