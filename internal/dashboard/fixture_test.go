package dashboard

import (
	"context"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"teams/backends"
	"teams/backends/inprocess/emulator"
	"teams/internal/identity"
	"teams/internal/logging"
	"teams/internal/service"
	"teams/internal/testenv"
	"teams/team"
	"teams/team/store"
)

// teamFixture is a team on disk. The test process holds the leases of its supervisors.
type teamFixture struct {
	*testenv.Env
	t       *testing.T
	service *service.Service
	leases  []*store.Lease
}

// newTeamFixture creates a team whose lead is the first of memberNames.
func newTeamFixture(t *testing.T, hooks team.Hooks, memberNames ...string) *teamFixture {
	fixture := &teamFixture{Env: testenv.New(t), t: t}
	fixture.ApplyToProcess()
	spec := &team.Spec{Name: "api", Roster: team.Roster{
		Project: fixture.Project, Goal: "Add rate limiting", Lead: memberNames[0], Hooks: hooks, Run: team.Run{Mode: backends.Tmux},
	}}
	for _, name := range memberNames {
		fixture.RequireNoError(spec.Roster.AddMember(team.Member{Name: name, Agent: team.Command}))
	}
	creation, err := service.CreateTeam(t.Context(), identity.User(), spec)
	fixture.RequireNoError(err)
	fixture.service = creation.Service
	fixture.leases = []*store.Lease{creation.Lease}
	t.Cleanup(fixture.releaseLeases)
	teamStore := fixture.service.Store()
	for _, name := range memberNames {
		lease, err := teamStore.Leases().AcquireMember(t.Context(), name)
		fixture.RequireNoError(err)
		fixture.leases = append(fixture.leases, lease)
		status := team.Status{Generation: 1, State: team.Working, PID: 1, Pane: backends.PaneID("%" + name)}
		fixture.RequireNoError(teamStore.Statuses().Write(name, team.Status{}, status))
	}
	return fixture
}

// releaseLeases publishes no notification, as when all of the team's processes are killed.
func (f *teamFixture) releaseLeases() {
	for _, lease := range f.leases {
		lease.Release()
	}
	f.leases = nil
}

func (f *teamFixture) createTasks(specs ...team.TaskSpec) {
	_, err := f.service.CreateTasks(f.t.Context(), identity.User(), specs)
	f.RequireNoError(err)
}

func (f *teamFixture) updateTask(caller identity.Caller, taskID string, patch team.TaskPatch) {
	_, err := f.service.UpdateTask(f.t.Context(), caller, taskID, patch)
	f.RequireNoError(err)
}

func (f *teamFixture) sendMessage(sender, recipient, text string) {
	_, err := f.service.SendMessage(f.t.Context(), identity.Member(sender), recipient, text)
	f.RequireNoError(err)
}

func (f *teamFixture) reportWarning(text string) {
	f.service.ReportWarning(f.t.Context(), identity.System(), text)
}

func (f *teamFixture) getView() *team.View {
	view, err := f.service.GetView(f.t.Context(), identity.User())
	f.RequireNoError(err)
	return view
}

// requestApproval returns once request is pending.
func (f *teamFixture) requestApproval(request team.ApprovalRequest) (waitForResponse func() team.ApprovalResponse) {
	waitForResponse = sync.OnceValue(func() team.ApprovalResponse {
		ctx, cancel := context.WithTimeout(f.t.Context(), testenv.DefaultTimeout)
		defer cancel()
		response, err := f.service.RequestApproval(ctx, identity.Member(request.Member), request)
		logging.DebugOnError(err, "request approval") // some tests leave the request unanswered
		return response
	})
	go waitForResponse()
	f.t.Cleanup(func() { waitForResponse() })
	f.WaitUntil("the request to be pending", func() bool {
		return slices.ContainsFunc(f.getView().Approvals, func(pending team.ApprovalRequest) bool { return pending.Text == request.Text })
	})
	return waitForResponse
}

// terminalFixture is an emulated terminal that displays a dashboard.
type terminalFixture struct {
	t           *testing.T
	input       io.Writer
	sizes       chan backends.Size
	waitForExit func() (selectedMember string)

	mutex    sync.Mutex
	emulator *emulator.Terminal
	output   strings.Builder
}

func newTerminalFixture(t *testing.T, input io.Writer) *terminalFixture {
	ignoreQueries := emulator.Events{Reply: func(string) {}}
	return &terminalFixture{t: t, input: input, emulator: emulator.New(80, 24, &emulator.Host{}, ignoreQueries)}
}

// startDashboard runs an embedded dashboard, and returns after its first frame.
func (f *teamFixture) startDashboard(caller identity.Caller) *terminalFixture {
	inputReader, inputWriter := io.Pipe()
	terminal := newTerminalFixture(f.t, inputWriter)
	terminal.sizes = make(chan backends.Size, 1)
	terminal.sizes <- backends.Size{Width: 80, Height: 24}
	f.t.Cleanup(func() { f.RequireNoError(inputWriter.Close()) })
	f.runDashboard(terminal, caller, Options{In: inputReader, Out: terminal, Size: terminal.sizes})
	return terminal
}

func (f *teamFixture) runDashboard(terminal *terminalFixture, caller identity.Caller, options Options) {
	terminal.waitForExit = sync.OnceValue(func() string {
		selectedMember, err := Run(f.t.Context(), f.service, caller, options)
		if err != nil {
			f.t.Error(err)
		}
		return selectedMember
	})
	go terminal.waitForExit()
	f.t.Cleanup(func() { terminal.waitForExit() })
	terminal.waitForText("q quit")
}

func (f *terminalFixture) Write(data []byte) (int, error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.output.Write(data)
	return f.emulator.Write(data)
}

func (f *terminalFixture) getContents() string {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return f.emulator.String()
}

func (f *terminalFixture) getOutput() string {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return f.output.String()
}

func (f *terminalFixture) resize(width, height int) {
	f.mutex.Lock()
	f.emulator.Resize(width, height)
	f.mutex.Unlock()
	f.sizes <- backends.Size{Width: width, Height: height}
}

func (f *terminalFixture) sendKeys(keys string) {
	f.t.Helper()
	if _, err := io.WriteString(f.input, keys); err != nil {
		f.t.Fatal(err)
	}
}

// waitForText waits until the terminal contains all of texts. A text with the prefix "not " must be absent.
func (f *terminalFixture) waitForText(texts ...string) {
	f.t.Helper()
	for deadline := time.Now().Add(testenv.DefaultTimeout); ; time.Sleep(5 * time.Millisecond) {
		contents := f.getContents()
		mismatchIndex := slices.IndexFunc(texts, func(text string) bool {
			text, mustBeAbsent := strings.CutPrefix(text, "not ")
			return strings.Contains(contents, text) == mustBeAbsent
		})
		if mismatchIndex < 0 {
			return
		}
		if time.Now().After(deadline) {
			f.t.Fatalf("expected %q in\n%s", texts[mismatchIndex], contents)
		}
	}
}
