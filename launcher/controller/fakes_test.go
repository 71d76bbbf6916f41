package controller

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"teams/backends"
	"teams/internal/identity"
	"teams/team"
	"teams/team/store"
)

// teamData is the state of a fakeTeam.
type teamData struct {
	roster        team.Roster
	statuses      map[string]team.Status
	running       map[string]bool // the members whose supervisors hold their leases
	specTimes     map[string]time.Time
	activeTaskIDs map[string][]string
	tasks         []*team.Task
	quiescence    *team.Quiescence
	notifications team.NotificationState
	usedTokens    int64
	isTaskLocked  bool // makes GetView block
	// calls has one line for each write, such as "notice boss: TEXT".
	calls []string
	// failures maps the first word of a call to its error.
	failures map[string]error
}

func (d *teamData) setState(member string, state team.State, detail string) {
	status := d.statuses[member]
	status.State, status.Detail = state, detail
	d.statuses[member] = status
}

// exitMember simulates a supervisor that writes its final status and exits.
func (d *teamData) exitMember(member string, state team.State, detail string) {
	d.statuses[member] = team.Status{RunID: "run", Generation: 1, State: state, Detail: detail, Exited: true}
	d.running[member] = false
}

// fakeTeam implements Store, Service and Panes in memory, for use in a synctest bubble.
type fakeTeam struct {
	t        *testing.T
	mutex    sync.Mutex
	data     teamData
	watchers map[store.Topic][]chan struct{}
	changed  chan struct{} // closed and replaced by each update
	elected  chan struct{}

	done    chan struct{}
	outcome *team.Outcome
	runErr  error
}

// newFakeTeam returns a team of two running agents: the lead "boss", and "ann".
func newFakeTeam(t *testing.T, configure func(*teamData)) *fakeTeam {
	f := &fakeTeam{t: t, watchers: map[store.Topic][]chan struct{}{}, changed: make(chan struct{}), elected: make(chan struct{})}
	f.data = teamData{
		roster:        team.Roster{Lead: "boss", Run: team.Run{ID: "run", Mode: backends.Tmux, StartedAt: time.Now()}},
		statuses:      map[string]team.Status{},
		running:       map[string]bool{},
		specTimes:     map[string]time.Time{},
		activeTaskIDs: map[string][]string{},
		failures:      map[string]error{},
	}
	for _, name := range []string{"boss", "ann"} {
		f.data.roster.Members = append(f.data.roster.Members, team.Member{Name: name, Agent: team.Claude, Generation: 1})
		f.data.statuses[name] = team.Status{RunID: "run", Generation: 1, State: team.Idle, PID: 7, Pane: backends.PaneID(name)}
		f.data.running[name] = true
	}
	if configure != nil {
		configure(&f.data)
	}
	return f
}

func (f *fakeTeam) buildConfig() Config {
	roster := f.data.roster
	roster.Members = slices.Clone(roster.Members)
	notify := func(_ context.Context, _ *team.Roster, notification team.Notification) {
		if err := f.recordCall(fmt.Sprint("notify ", notification.Kind, " ", notification.Text), nil); err != nil {
			f.t.Error(err)
		}
	}
	return Config{Roster: &roster, Store: f, Service: f, Panes: f, Notify: notify}
}

// startController runs a controller until the test ends, and returns after its first evaluation.
func startController(t *testing.T, configure func(*teamData)) *fakeTeam {
	f := newFakeTeam(t, configure)
	f.done = make(chan struct{})
	config := f.buildConfig()
	go func() {
		defer close(f.done)
		f.outcome, f.runErr = Run(t.Context(), config)
	}()
	t.Cleanup(func() { <-f.done })
	advanceTime(startupDebounce)
	return f
}

func advanceTime(duration time.Duration) {
	time.Sleep(duration)
	synctest.Wait()
}

// update changes the data, publishes topic, and returns after the evaluation that follows.
func (f *fakeTeam) update(topic store.Topic, change func(*teamData)) {
	f.mutex.Lock()
	change(&f.data)
	f.publishLocked(topic)
	f.mutex.Unlock()
	advanceTime(evaluationDebounce)
}

func (f *fakeTeam) publishLocked(topic store.Topic) {
	close(f.changed)
	f.changed = make(chan struct{})
	for _, watcher := range f.watchers[topic] {
		select {
		case watcher <- struct{}{}:
		default:
		}
	}
}

func (f *fakeTeam) read[T any](get func(*teamData) T) T {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return get(&f.data)
}

func (f *fakeTeam) waitUntil(ctx context.Context, condition func(*teamData) bool) error {
	for {
		changed := f.read(func(*teamData) chan struct{} { return f.changed })
		if f.read(condition) {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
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

func (f *fakeTeam) assertCallCount(part string, expected int) {
	f.t.Helper()
	calls := f.read(func(data *teamData) string { return strings.Join(data.calls, "\n") })
	if actual := strings.Count(calls, part); actual != expected {
		f.t.Fatalf("%d calls contain %q, expected %d:\n%s", actual, part, expected, calls)
	}
}

// assertOutcome requires that Run has returned an outcome whose "CODE REASON" starts with expected, or for "" that it is running.
func (f *fakeTeam) assertOutcome(expected string) {
	f.t.Helper()
	actual := ""
	select {
	case <-f.done:
		actual = fmt.Sprint("error ", f.runErr)
		if f.outcome != nil {
			actual = fmt.Sprintf("%d %s", int(f.outcome.Code), f.outcome.Reason)
		}
	default:
	}
	if !strings.HasPrefix(actual, expected) || expected == "" && actual != "" {
		f.t.Fatalf("outcome = %q, expected %q", actual, expected)
	}
}

func (f *fakeTeam) ReadRoster() (*team.Roster, error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	roster := f.data.roster
	roster.Members = slices.Clone(roster.Members)
	return &roster, f.data.failures["roster"]
}

func (f *fakeTeam) ReadStatus(member string) team.Status {
	return f.read(func(data *teamData) team.Status { return data.statuses[member] })
}

func (f *fakeTeam) WriteStatus(member string, _, next team.Status) error {
	return f.recordCall(fmt.Sprintf("status %s %s: %s", member, next.State, next.Detail), func(data *teamData) {
		data.statuses[member] = next
		f.publishLocked(store.TopicStatus)
	})
}

func (f *fakeTeam) ObserveStatuses(roster *team.Roster) (observed []team.ObservedStatus) {
	for _, member := range roster.Members {
		status := f.ReadStatus(member.Name)
		observed = append(observed, team.ObservedStatus{
			Status:            status,
			SupervisorRunning: f.IsSupervisorRunning(member.Name),
			StartPending:      status.Generation < member.Generation && !member.StopRequested,
		})
	}
	return observed
}

func (f *fakeTeam) ReadNotificationState() team.NotificationState {
	return f.read(func(data *teamData) team.NotificationState { return data.notifications })
}

func (f *fakeTeam) WriteNotificationState(state team.NotificationState) error {
	return f.recordCall("notifications", func(data *teamData) { data.notifications = state })
}

func (f *fakeTeam) AcquireControllerLease(ctx context.Context) (func(), error) {
	select {
	case <-f.elected:
		return func() { _ = f.recordCall("lease released", nil) }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (f *fakeTeam) IsSupervisorRunning(member string) bool {
	return f.read(func(data *teamData) bool { return data.running[member] })
}

func (f *fakeTeam) WaitForSupervisorExit(ctx context.Context, member string) error {
	return f.waitUntil(ctx, func(data *teamData) bool { return !data.running[member] })
}

func (f *fakeTeam) Watch(topics ...store.Topic) (<-chan struct{}, func(), error) {
	changes := make(chan struct{}, 1)
	return changes, func() {}, f.recordCall("watch", func(*teamData) {
		for _, topic := range topics {
			f.watchers[topic] = append(f.watchers[topic], changes)
		}
	})
}

func (f *fakeTeam) WatchInboxFiles(_ context.Context, onChange func()) { onChange() }

func (f *fakeTeam) EndRun(_ context.Context, _ identity.Caller, outcome team.Outcome) error {
	return f.recordCall("end "+outcome.Reason, func(data *teamData) {
		data.roster.Run.Outcome = &outcome
		f.publishLocked(store.TopicRoster)
	})
}

func (f *fakeTeam) GetView(ctx context.Context, _ identity.Caller) (*team.View, error) {
	if err := f.waitUntil(ctx, func(data *teamData) bool { return !data.isTaskLocked }); err != nil {
		return nil, err
	}
	view := &team.View{}
	return view, f.recordCall("view", func(data *teamData) {
		if data.quiescence != nil {
			view.Tasks = data.quiescence.Counts
		}
		for _, member := range data.roster.Members {
			status := data.statuses[member.Name]
			view.Members = append(view.Members, team.MemberView{
				Name: member.Name, Agent: member.Agent, State: status.State, Detail: status.Detail, PID: status.PID, Pane: status.Pane,
			})
		}
	})
}

func (f *fakeTeam) GetTotalUsage(context.Context, identity.Caller, *team.Roster) team.Usage {
	return f.read(func(data *teamData) team.Usage { return team.Usage{Input: data.usedTokens} })
}

func (f *fakeTeam) DetectQuiescence(context.Context, identity.Caller, *team.Roster) (*team.Quiescence, error) {
	return f.read(func(data *teamData) *team.Quiescence { return data.quiescence }), nil
}

func (f *fakeTeam) WriteClaudeConfig(context.Context, identity.Caller) error { return nil }

func (f *fakeTeam) RequestStop(_ context.Context, _ identity.Caller, member string) ([]string, error) {
	return nil, f.recordCall("stop "+member, nil)
}

func (f *fakeTeam) RequestRestart(_ context.Context, _ identity.Caller, member string, _ int) error {
	return f.recordCall("restart "+member, func(data *teamData) {
		data.roster.FindMember(member).Generation++
		f.publishLocked(store.TopicRoster)
	})
}

func (f *fakeTeam) CancelApprovals(_ context.Context, _ identity.Caller, member string) {
	_ = f.recordCall("approvals "+member, nil)
}

func (f *fakeTeam) ReleaseMemberTasks(_ context.Context, _ identity.Caller, member string) (taskIDs []string, err error) {
	err = f.recordCall("release "+member, func(data *teamData) {
		taskIDs = data.activeTaskIDs[member]
		delete(data.activeTaskIDs, member)
	})
	return taskIDs, err
}

func (f *fakeTeam) ListTasks(context.Context, identity.Caller) ([]*team.Task, error) {
	return f.read(func(data *teamData) []*team.Task { return data.tasks }), nil
}

// SendNotice wakes the lead, as an unread notice does.
func (f *fakeTeam) SendNotice(_ context.Context, _ identity.Caller, to, text string) error {
	return f.recordCall("notice "+to+": "+text, func(data *teamData) {
		if to == data.roster.Lead && data.quiescence != nil {
			quiescence := *data.quiescence
			quiescence.LeadIdle = false
			quiescence.HasDeferredReports = false
			data.quiescence = &quiescence
		}
	})
}

func (f *fakeTeam) SendDeferredNotice(_ context.Context, _ identity.Caller, to, text string) error {
	return f.recordCall("deferred "+to+": "+text, nil)
}

func (f *fakeTeam) ReportWarning(_ context.Context, _ identity.Caller, text string) {
	_ = f.recordCall("warning "+text, nil)
}

func (f *fakeTeam) IsConnected() bool                    { return true }
func (f *fakeTeam) SaveSessionRef(context.Context) error { return nil }
func (f *fakeTeam) CompleteExecutablePin() error         { return f.recordCall("pin", nil) }
func (f *fakeTeam) KillMemberProcesses(member string)    { _ = f.recordCall("kill "+member, nil) }
func (f *fakeTeam) StopSupervisors([]team.Member)        { _ = f.recordCall("signal supervisors", nil) }

func (f *fakeTeam) Open(_ context.Context, _ *team.Roster, members []team.Member) error {
	for _, member := range members {
		if err := f.recordCall("open "+member.Name, func(data *teamData) { data.specTimes[member.Name] = time.Now() }); err != nil {
			return err
		}
	}
	return nil
}

func (f *fakeTeam) SetLabel(_ context.Context, id backends.PaneID, label backends.Label) error {
	return f.recordCall(fmt.Sprintf("label %s %s", id, label.State), nil)
}

func (f *fakeTeam) GetSpecTime(member string) (time.Time, bool) {
	writtenAt := f.read(func(data *teamData) time.Time { return data.specTimes[member] })
	return writtenAt, !writtenAt.IsZero()
}

func (f *fakeTeam) RemoveSpec(member string) {
	_ = f.recordCall("remove "+member, func(data *teamData) { delete(data.specTimes, member) })
}

func (f *fakeTeam) ShowView(context.Context, *team.View) bool { return false }
